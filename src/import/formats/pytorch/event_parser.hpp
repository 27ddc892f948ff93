#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "import/formats/pytorch/event.hpp"
#include "import/formats/pytorch/json_cursor.hpp"

namespace gpuwhy::pytorch {

class EventParser {
 public:
  // Parses a JSON array of events, which kPadding readable bytes must follow. False if any of it is damaged.
  // Throws LimitExceeded.
  bool parse(std::string_view array);

  // Those that are not Category::ignored. Valid while the text is, and until the next parse.
  std::span<const Event> events() const { return events_; }

 private:
  JsonIndexer indexer_;
  std::vector<Event> events_;
};

}  // namespace gpuwhy::pytorch
