#include "inject/nvtx/module_index.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::string_view kCalls = " calls=";

// The name of an instruction or a computation that the text starts with.
std::string_view hlo_name(std::string_view text) { return text.substr(0, text.find_first_of(" \n,(){}*/")); }

std::size_t hash_of_name(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

void ModuleIndex::read(Shelf& shelf, Shelf::BookId book) {
  const std::size_t size_before = text_.size();
  text_ = shelf.book(book);
  if (book == book_ && text_.size() == size_before) return;
  book_ = 0;
  starts_.clear();
  for (std::size_t start = 0; start < text_.size(); start = text_.find('\0', start) + 1) {
    start += text_[start] == '\n' ? 1 : 0;
    const std::string_view string = text_.data() + start;
    const std::string_view name = hlo_name(string), rest = string.substr(name.size());
    if (rest.starts_with(" = ") || rest.starts_with(" {")) starts_.emplace_back(hash_of_name(name), start);
  }
  std::ranges::sort(starts_);
  book_ = book;
}

std::string_view ModuleIndex::find(std::string_view name, std::string_view after) const {
  const std::size_t hash = hash_of_name(name);
  auto each = std::ranges::lower_bound(starts_, std::pair(hash, std::uint32_t{0}));
  for (; each != starts_.end() && each->first == hash; ++each) {
    const std::string_view string = text_.data() + each->second;
    if (string.starts_with(name) && string.substr(name.size()).starts_with(after)) return string;
  }
  return {};
}

std::string ModuleIndex::operands_of(std::string_view hlo) const {
  // A shape has no letter before a bracket, as in "f32[8]{0} add(", but for a layout's capitals.
  const auto opening = [](std::string_view text) {
    std::size_t at = text.find('(', 1);
    while (at != kNowhere && (text[at - 1] < 'a' || text[at - 1] > 'z')) at = text.find('(', at + 1);
    return at;
  };
  const std::size_t first = opening(hlo);
  if (first == kNowhere) return {};
  std::string lines;
  for (std::string_view rest = hlo.substr(first, hlo.find(')', first) - first); !rest.empty();) {
    const std::string_view name = hlo_name(rest);
    rest.remove_prefix(std::max<std::size_t>(name.size(), 1));
    const std::string_view maker = name.empty() ? name : find(name, " = ");
    if (!maker.empty() && lines.size() < kMostBytes) lines.append(maker.substr(0, opening(maker))).append("()\n");
  }
  return lines;
}

std::string ModuleIndex::called_by(std::string_view hlo, std::string called) const {
  if (!contains(hlo, kCalls)) return {};
  std::set<std::string> seen{std::string(hlo_name(std::string_view(called).substr(called.starts_with('\n') ? 1 : 0)))};
  const auto add = [&](std::string name) {
    const std::string_view computation = find(name, " {");
    if (seen.insert(std::move(name)).second && called.size() < kMostBytes) called.append("\n").append(computation);
  };
  const auto name_at = [](std::string_view text, std::size_t at) {
    return std::string(hlo_name(text.substr(at + kCalls.size())));
  };
  add(name_at(hlo, hlo.find(kCalls)));
  for (std::size_t at = called.find(kCalls); at != kNowhere; at = called.find(kCalls, at + 1)) add(name_at(called, at));
  return called;
}

}  // namespace gpuwhy::inject
