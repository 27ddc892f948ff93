#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>

#include "model/warning.hpp"
#include "record/records.hpp"

namespace gpuwhy::record {

// Appends records to a .gpuwhy file. Whatever was flushed stays readable, however the writing ends.
// Any thread may call it. A recording of telemetry alone takes:
//
//   Writer writer(path);
//   writer.add(start_record());
//   writer.add(Device{0, info});
//   writer.add(telemetry_of(0, reading));  writer.flush();  // repeatedly
//   writer.add(End{{now}});
class Writer {
 public:
  enum class Earlier : std::uint8_t { replace, spare };

  // Replaces an earlier recording, but no other kind of file and none that is being written. One that is spared stays
  // as it is, and records wait in memory, until `replace_earlier`. Throws Error.
  explicit Writer(std::string path, Earlier earlier = Earlier::replace);
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  template <typename Record>
  void add(const Record& record) {
    const std::scoped_lock lock(mutex_);
    Encoder::append(pending_, record);
    if (pending_.size() >= kFrameBytes) write_pending();
  }
  // Adds a Note, unless the same one was added before.
  void note(WarningId id, const std::string& text);
  void flush();
  void replace_earlier();

  const std::string& path() const { return path_; }
  // Why writing stopped, such as a full disk; empty while all is well. Later records are discarded.
  std::string failure() const;

 private:
  static constexpr std::size_t kFrameBytes = std::size_t{1} << 20;

  void write_pending();
  void write(std::string_view bytes);

  std::string path_;
  int file_;
  bool holds_earlier_ = false;
  mutable std::mutex mutex_;
  std::string pending_;
  std::string failure_;
  std::set<std::string> notes_;
};

// The first record, for this host and this moment.
Start start_record();

}  // namespace gpuwhy::record
