#include "import/formats/pytorch/chunk_reader.hpp"

#include <algorithm>

#include "import/formats/pytorch/json_cursor.hpp"
#include "import/formats/pytorch/json_text.hpp"

namespace gpuwhy::pytorch {
namespace {

constexpr std::size_t kFirstLookBack = 4096;

// Just past the "[" of the events, or kNowhere.
std::size_t find_array(std::string_view text) {
  const std::size_t first = skip_blanks(text, 0);
  const std::size_t open = text.substr(first).starts_with('[') ? first : find_member(text, "traceEvents");
  return open < text.size() && text[open] == '[' ? open + 1 : kNowhere;
}

// An object in an event's arguments or in the device list may start like an event, but it has no phase.
bool is_whole_event(std::string_view text, std::size_t start, std::size_t limit) {
  const std::optional<Mended> event = mend_object(text.substr(start, limit - start));
  return event && find_member(event->json, "ph") != kNowhere;
}

// The start of an event near the end of the text, but not of the first; or kNowhere.
std::size_t find_cut(std::string_view text) {
  const std::size_t earliest = skip_blanks(text, 0) + 1;
  for (std::size_t look_back = kFirstLookBack;; look_back *= 8) {
    const std::size_t from = std::max(earliest, text.size() - std::min(look_back, text.size()));
    for (std::size_t start = find_event(text, from); start != kNowhere;) {
      const std::size_t next = find_event(text, start + 1);
      if (is_whole_event(text, start, next)) return start;
      start = next;
    }
    if (from == earliest) return kNowhere;
  }
}

std::size_t size_without_separator(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text.size() - (text.ends_with(',') ? 1 : 0);
}

}  // namespace

ChunkReader::ChunkReader(ReadBytes source, std::size_t chunk_bytes)
    : source_(std::move(source)), chunk_bytes_(chunk_bytes) {
  std::size_t events = kNowhere;
  while ((events = find_array(header_)) == kNowhere && !source_ended_ && header_.size() <= kMaxEventBytes) {
    const std::size_t held = header_.size();
    const std::size_t more = std::clamp(held, kFirstLookBack, kMaxEventBytes / 8);
    header_.resize(held + more);
    header_.resize(held + read(header_.data() + held, more));
  }
  has_events_ = events != kNowhere;
  done_ = !has_events_;
  if (has_events_) {
    carried_ = header_.substr(events);
    header_.resize(events - 1);
  }
  header_.erase(0, skip_blanks(header_, 0));
  container_length(header_);  // refuses deep nesting
}

std::size_t ChunkReader::read(char* into, std::size_t size) {
  const std::size_t got = read_fully(source_, into, size);
  source_ended_ = got < size;
  return got;
}

bool ChunkReader::next(Chunk& chunk) {
  if (done_) return false;
  const auto make_room = [&](std::size_t size) {
    chunk.buffer.resize(std::max(chunk.buffer.size(), size + 2 + kPadding));
  };
  make_room(carried_.size());
  chunk.size = carried_.copy(chunk.buffer.data() + 1, carried_.size());
  std::size_t cut = kNowhere;
  // Past the size limit, a chunk goes out uncut: whether it is one event or what follows the array shows later.
  while (cut == kNowhere && !source_ended_ && chunk.size <= kMaxEventBytes + chunk_bytes_) {
    const std::size_t more = std::max(chunk_bytes_, chunk.size / 2);
    make_room(chunk.size + more);
    chunk.size += read(chunk.buffer.data() + 1 + chunk.size, more);
    cut = find_cut(chunk.text());
  }
  done_ = chunk.last = cut == kNowhere;
  if (!chunk.last) {
    carried_ = chunk.text().substr(cut);
    chunk.size = size_without_separator(chunk.text().substr(0, cut));
  }
  chunk.buffer[0] = '[';
  chunk.buffer[chunk.size + 1] = ']';
  return true;
}

}  // namespace gpuwhy::pytorch
