#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace gpuwhy {

using NameId = std::uint32_t;  // 0 is the empty string

// Stores each distinct name once. Views stay valid for the pool's life, across moves too.
class StringPool {
 public:
  StringPool() { intern(""); }
  StringPool(StringPool&&) = default;
  StringPool& operator=(StringPool&&) = default;

  NameId intern(std::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    return ids_.emplace(texts_.emplace_back(text), ids_.size()).first->second;
  }
  std::string_view operator[](NameId id) const { return texts_[id]; }
  std::size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, NameId> ids_;
};

}  // namespace gpuwhy
