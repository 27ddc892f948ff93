#pragma once

#include <string>
#include <string_view>

#include "import/core/source/byte_source.hpp"

namespace gpuwhy::pytorch {

// A run of whole events from the trace's array.
struct Chunk {
  std::string buffer;  // "[", the text, "]" and padding; kept between uses
  std::size_t size = 0;
  bool last = false;  // runs to the end of the file, so it also holds whatever follows the array

  std::string_view text() const { return std::string_view(buffer).substr(1, size); }
  std::string_view as_array() const { return std::string_view(buffer).substr(0, size + 2); }
};

// Cuts a trace into chunks that can be parsed apart. It looks only at the bytes near each cut, whatever the layout.
// Throws LimitExceeded.
class ChunkReader {
 public:
  // Reads up to the first event.
  ChunkReader(ReadBytes source, std::size_t chunk_bytes);

  bool has_events() const { return has_events_; }
  bool is_bare_array() const { return has_events_ && header_.empty(); }
  const std::string& header() const { return header_; }  // the text before the array

  // It stopped before the end of the file, having found no event to cut at within the size limit.
  bool gave_up() const { return done_ && !source_ended_; }

  bool next(Chunk& chunk);

 private:
  std::size_t read(char* into, std::size_t size);

  ReadBytes source_;
  std::size_t chunk_bytes_;
  std::string header_;
  std::string carried_;  // read, but in no chunk yet
  bool has_events_ = false;
  bool source_ended_ = false;
  bool done_ = false;
};

}  // namespace gpuwhy::pytorch
