#include "import/formats/pytorch/json_cursor.hpp"

#include <simdjson.h>

#include <deque>
#include <new>
#include <string>

namespace gpuwhy::pytorch {

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

struct JsonIndexer::State {
  simdjson::dom::parser chunks;
  simdjson::dom::parser strings;
  std::deque<std::string> unescaped;
};

JsonIndexer::JsonIndexer() : state_(std::make_unique<State>()) {}
JsonIndexer::~JsonIndexer() = default;

JsonCursor JsonIndexer::index(std::string_view text) {
  state_->unescaped.clear();
  simdjson::dom::parser& parser = state_->chunks;
  // Chunks differ a little in size, so this leaves room for the next.
  if (parser.capacity() < text.size() && parser.allocate(text.size() + text.size() / 4) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
  auto& stages = *parser.implementation;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  if (stages.stage1(bytes, text.size(), simdjson::stage1_mode::regular) != simdjson::SUCCESS) throw NotJson();
  return {text.data(), stages.structural_indexes.get(), stages.n_structural_indexes};
}

std::string_view JsonIndexer::unescape(std::string_view token) {
  std::string_view text;
  if (state_->strings.parse(token.data(), token.size()).get(text) != simdjson::SUCCESS) throw NotJson();
  return state_->unescaped.emplace_back(text);
}

}  // namespace gpuwhy::pytorch
