#include "import/formats/jax/graphs.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy::jax {
namespace {

using Kind = Command::Kind;

constexpr std::uint64_t kLibrary = 0;
constexpr std::uint64_t kBarrier = 1;

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string text = lower(name);
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
}

// Of a node that is not one of XLA's kernels. A graph does small copies with kernels such as "memcpy128".
Kind kind_of_node(const Node& node) {
  if (node.kind == EventKind::memset) return Kind::library;
  if (node.kind != EventKind::kernel || node.name.starts_with("memcpy") || contains(node.name, "rocclr_copy")) {
    return Kind::copy;
  }
  return has_word(node.name, {"nccl", "rccl"}) ? Kind::collective : Kind::library;
}

// A library's call has one kernel that does the math, and may have others before and after it.
bool is_memset(const Node& node) {
  return node.kind == EventKind::memset || has_word(node.name, {"memset", "rocclr_fill"});
}
bool prepares(const Node& node) {
  return is_memset(node) || has_word(node.name, {"dot_do_o", "init_device", "nchwtonhwc", "addpadding"});
}
bool finishes(const Node& node) {
  return has_word(node.name, {"splitkreduce", "split_k_kernel", "postgsu",
                              "epilogue::", "cudnn::fusion::", "nhwctonchw", "fmha_reduce"});
}

}  // namespace

GraphMatcher::GraphMatcher(Program& program, const std::set<std::string_view>& outside)
    : commands_(program.schedule()), tokens_{{kBarrier}} {
  for (std::size_t i = 0; i < commands_.size(); ++i) {
    Command& command = commands_[i];
    if (!command.kernel.empty()) by_kernel_.emplace(command.kernel, i);
    if (outside.contains(command.name) || outside.contains(command.start)) command.kind = Kind::barrier;
    if (command.kind == Kind::own) {
      tokens_.push_back({command.signature, {i}});
    } else if (command.kind == Kind::library || command.kind == Kind::barrier) {
      const std::uint64_t signature = command.kind == Kind::library ? kLibrary : kBarrier;
      if (tokens_.back().signature != signature) tokens_.push_back({signature});
      tokens_.back().members.push_back(i);
    }
  }
}

// Like fusions share one kernel, so its name tells the cost, but not yet which of them ran.
std::vector<GraphMatcher::Token> GraphMatcher::tokens_of(std::span<const Node> nodes,
                                                         std::vector<Match>& matches) const {
  std::vector<Token> tokens;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (const auto own = by_kernel_.find(nodes[i].name); own != by_kernel_.end()) {
      const Command& command = commands_[own->second];
      matches[i] = {command.name, i};
      tokens.push_back({command.signature, {i}});
    } else if (kind_of_node(nodes[i]) == Kind::library) {
      if (tokens.empty() || tokens.back().signature != kLibrary) tokens.push_back({kLibrary});
      tokens.back().members.push_back(i);
    }
  }
  std::erase_if(tokens, [&](const Token& token) {
    return token.signature == kLibrary &&
           std::ranges::all_of(token.members, [&](std::size_t i) { return is_memset(nodes[i]); });
  });
  return tokens;
}

// Of equals, one between two barriers, and then the first after the last stretch.
GraphMatcher::Stretch GraphMatcher::longest_stretch(std::span<const Token> wanted) {
  Stretch best;
  bool best_is_whole = false;
  for (std::size_t step = 0; step < tokens_.size() && budget_ > 0; ++step) {
    const std::size_t place = (next_ + step) % tokens_.size();
    const std::span<const Token> from = std::span(tokens_).subspan(place);
    const auto end = std::ranges::mismatch(from, wanted, {}, &Token::signature, &Token::signature).in1;
    const auto length = static_cast<std::size_t>(end - from.begin());
    budget_ -= std::min(budget_, length + 1);
    if (length == 0) continue;
    const bool whole = tokens_[place - 1].signature == kBarrier && end != from.end() && end->signature == kBarrier;
    if (std::pair(length, whole) <= std::pair(best.length, best_is_whole)) continue;
    best = {place, length};
    best_is_whole = whole;
  }
  constexpr std::size_t kFewestTelling = 3;
  return best.length >= kFewestTelling || (best_is_whole && best.length == wanted.size()) ? best : Stretch{};
}

void GraphMatcher::match_library(const Token& seen, const Token& scheduled, std::span<const Node> nodes,
                                 std::vector<Match>& matches) const {
  const auto is_main = [&](std::size_t i) { return !prepares(nodes[i]) && !finishes(nodes[i]); };
  const std::size_t calls = scheduled.members.size();
  if (calls > 1 && std::ranges::count_if(seen.members, is_main) != std::ssize(scheduled.members)) return;
  std::size_t call = 0;
  std::size_t first = seen.members.front();
  bool has_main = false;
  for (const std::size_t i : seen.members) {
    if (has_main && call + 1 < calls && (is_main(i) || prepares(nodes[i]))) {
      ++call;
      first = i;
      has_main = false;
    }
    has_main = has_main || is_main(i);
    matches[i] = {commands_[scheduled.members[call]].name, first};
  }
}

// Those of a kind keep their order among themselves, so it is enough that they are as many as were scheduled.
void GraphMatcher::match_beside(Kind kind, Stretch whole, std::span<const Node> nodes,
                                std::vector<Match>& matches) const {
  const std::vector<std::size_t>& before = tokens_[whole.place - 1].members;
  const std::size_t end = tokens_[whole.place + whole.length].members.front();  // the schedule ends with a barrier
  std::vector<std::size_t> scheduled;
  for (std::size_t i = before.empty() ? 0 : before.back() + 1; i < end; ++i) {
    if (commands_[i].kind == kind) scheduled.push_back(i);
  }
  std::vector<std::size_t> seen;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!by_kernel_.contains(nodes[i].name) && kind_of_node(nodes[i]) == kind) seen.push_back(i);
  }
  if (seen.size() != scheduled.size()) return;
  for (std::size_t i = 0; i < seen.size(); ++i) matches[seen[i]] = {commands_[scheduled[i]].name, seen[i]};
}

std::vector<GraphMatcher::Match> GraphMatcher::match(std::span<const Node> nodes) {
  std::vector<Match> matches(nodes.size());
  const std::vector<Token> seen = tokens_of(nodes, matches);
  for (std::size_t at = 0; at < seen.size();) {
    const Stretch stretch = longest_stretch(std::span(seen).subspan(at));
    for (std::size_t i = 0; i < stretch.length; ++i) {
      const Token& token = seen[at + i];
      const Token& scheduled = tokens_[stretch.place + i];
      // At the edge of a stretch that is only part of a graph, the calls may be others.
      const bool sure = (i > 0 || at == 0) && (i + 1 < stretch.length || at + i + 1 == seen.size());
      if (token.signature != kLibrary) {
        matches[token.members[0]].instruction = commands_[scheduled.members[0]].name;
      } else if (sure) {
        match_library(token, scheduled, nodes, matches);
      }
    }
    if (stretch.length == seen.size()) {
      for (const Kind kind : {Kind::copy, Kind::collective}) match_beside(kind, stretch, nodes, matches);
    }
    if (stretch.length != 0) next_ = stretch.place + stretch.length;
    at += std::max<std::size_t>(stretch.length, 1);
  }
  return matches;
}

}  // namespace gpuwhy::jax
