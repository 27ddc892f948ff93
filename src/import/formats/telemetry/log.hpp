#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/core/sense/readings.hpp"
#include "import/core/text/timestamp.hpp"
#include "import/core/xid_collector.hpp"
#include "import/formats/telemetry/polls.hpp"
#include "import/formats/telemetry/row.hpp"
#include "import/formats/telemetry/xid_signs.hpp"
#include "model/recording.hpp"

namespace gpuwhy::telemetry {

// Sorts the rows of any monitoring log into its GPUs, in memory that does not grow with their number.
class Log {
 public:
  static constexpr std::size_t kMostGpus = 4096;
  static constexpr std::size_t kMostInstances = 64;

  Log(std::string name, Source source) : name_(std::move(name)), source_(source) {}

  const std::string& name() const { return name_; }
  Source source() const { return source_; }
  void set_source(Source source) { source_ = source; }
  std::int64_t rows() const { return rows_; }

  // Fills the reading's time from the row's text, if it has none yet.
  void stamp(Row& row, DecimalMark mark = DecimalMark::point);
  std::optional<Nanoseconds> read_time(std::string_view text, DecimalMark mark = DecimalMark::point);
  void add(Row& row);
  // Takes the line that nvidia-smi prints in place of a GPU that it cannot reach. False for any other line.
  bool add_complaint(std::string_view line);
  // For a failure on a row that does not say which GPU it is of.
  void add_unplaced_failure(const Row& row) { ++complaints_[{std::nullopt, "", row.failure}]; }
  // Says that no more MIG instances belong with the rows so far. Without it, a poll ends where an instance repeats.
  void end_poll();
  Warnings& warnings() { return recording_.warnings; }

  // Throws Error if nothing was measured.
  Recording finish();

 private:
  struct Board {
    Gpu gpu;
    MigPoll poll;
    bool has_own_rows = false;
    bool is_polling = false;  // listed in `polling_`
    ReadingCheck check;
    XidSigns xids;
    std::uint32_t clock_events = 0;
  };

  struct Complaint {
    std::optional<int> index;
    std::string pci;
    std::string_view failure;
    auto operator<=>(const Complaint&) const = default;
  };

  void add_to_board(Row& row);
  void close_partitions();
  Board& board_for(const Identity& who);
  Board& failed_board_for(const Row& row);
  void place(const Complaint& complaint, std::int64_t polls);
  void add_to_instance(Board& board, const Row& row);
  void close_poll(Board& board);
  void note_xids(Board& board, const Row& row);
  void name_board(Board& board, const std::string& name);
  void share_out_tracks();
  void describe(Gpu& gpu) const;
  void take_gpus();

  std::string name_;
  Source source_;
  std::deque<Board> boards_;
  std::unordered_map<std::string, Board*> by_key_;
  std::string key_;
  Board* previous_ = nullptr;
  std::array<Board*, 16> recent_{};  // by index, which spares most rows the hashing
  std::vector<Board*> polling_;
  PartitionPoll partitions_;
  bool names_partitions_ = false;
  std::map<Complaint, std::int64_t> complaints_;
  std::unordered_map<std::string, std::optional<double>> usual_limits_;  // by name
  XidCollector xids_;
  std::size_t track_limit_ = TelemetrySeries::kTrackLimit;

  TimestampReader times_;
  Clock clock_ = Clock::utc;
  std::int64_t rows_ = 0;
  std::int64_t unreadable_ = 0;
  std::string first_unreadable_;
  bool measured_ = false;
  Recording recording_;
};

}  // namespace gpuwhy::telemetry
