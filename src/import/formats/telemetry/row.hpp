#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "import/core/text/number.hpp"
#include "import/formats/telemetry/columns.hpp"
#include "model/reading.hpp"
#include "model/xid.hpp"

namespace gpuwhy::telemetry {

// A GPU or one of its MIG instances, as a log names it. Any part may be missing.
struct Identity {
  std::string host;
  std::optional<int> index;
  std::string uuid;
  std::string pci;
  std::string name;
  std::string mig_id;
  std::string mig_profile;
  std::string tenant;

  // Equal for rows of the same board.
  void write_board_key(std::string& key) const;
};

struct XidCount {
  int code = 0;
  bool in_window = false;  // of the last minutes, and not since the exporter started
  double count = 0;
};

constexpr std::size_t text_place(Role role) {
  return static_cast<std::size_t>(role) - static_cast<std::size_t>(Role::time);
}

// One poll of one GPU, gathered a cell at a time.
class Row {
 public:
  Identity who;
  Reading reading;
  std::optional<int> xid;  // the latest so far; 0 if there was none
  std::vector<XidCount> xid_counts;
  std::optional<int> partition;  // of an AMD board, from 0
  std::string date_text;
  std::string time_text;
  std::optional<Nanoseconds> elapsed;
  bool foreign = false;  // of a switch, a CPU or a compute instance
  bool remap_failed = false;
  std::optional<Recovery> recovery;  // that the driver demands; never `none`
  std::uint32_t clock_events = 0;    // throttle reasons that held at some time in the last minutes
  std::string_view failure;          // what the tool printed in place of values, if that says that the GPU is down

  int unreadable = 0;  // cells that were neither a possible value nor a known way to say "none"
  std::string first_unreadable;

  void set(const Column& column, std::string_view cell, DecimalMark mark = DecimalMark::point);
  void set(const Column& column, double number);
  // Sets every cell in one pass, which is twice as fast as splitting first. False unless the line has one cell for each
  // column, as a program writes them: no quotes, and at most one blank after a separator.
  bool set_line(std::span<const std::optional<Column>> columns, std::string_view line, char separator);
  // True if the cell, of any column, says that the GPU is down.
  bool note_failure(std::string_view cell);
  // Works out what follows from the cells together, such as the size of memory.
  void complete();
  bool has_values() const { return has_values_; }
  void clear();

 private:
  void keep(const Column& column, double value);
  bool take_plain(const Column& column, std::string_view& line, char separator);
  void set_text(const Column& column, std::string_view cell, DecimalMark mark);
  void set_index(std::string_view cell);
  bool set_word(const Column& column, std::string_view cell);
  bool store(const Column& column, double number, std::optional<double> stated_scale);
  bool set_sign(const Column& column, std::string_view cell);
  bool note_unknown_error(std::string_view cell);
  void weigh_unknown_errors();
  bool store_sign(const Column& column, double value);
  void raise_flag(const Column& column, bool active);
  bool outranks(const Column& column);
  void note_unreadable(std::string_view cell);

  std::optional<double> free_memory_;
  std::optional<double> reserved_memory_;
  bool has_values_ = false;
  int unknown_errors_ = 0;  // cells with those words
  std::array<int, kMetricCount> metric_ranks_{};
  std::array<int, text_place(Role::process) + 1> text_ranks_{};
};

}  // namespace gpuwhy::telemetry
