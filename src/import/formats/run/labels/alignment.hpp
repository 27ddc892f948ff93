// Finds, for each launch of a sequence, the labelled launch that stood at the same place in the program.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "model/units.hpp"

namespace gpuwhy::run_import {

// Launches with the same `exact` are the same kernel with the same grid. Those with the same `loose` may be the same
// operator on other shapes.
struct Token {
  static constexpr std::uint32_t kBreak = 0;  // as both: what follows was not launched next
  static constexpr std::uint32_t kAny = 1;    // as `loose`: a kernel that was never labelled

  std::uint32_t exact = kBreak;
  std::uint32_t loose = kBreak;
  auto operator<=>(const Token&) const = default;
};

struct Loan {
  // By how long a stretch around it is the same, token for token.
  enum class Likeness : std::uint8_t { similar, same_nearby, same };

  Index source = kNone;
  Likeness likeness = Likeness::similar;
};

class Alignment {
 public:
  explicit Alignment(std::vector<Token> labelled);

  // One for each token.
  std::vector<Loan> align(std::span<const Token> tokens) const;

 private:
  using Positions = std::vector<Index>;
  struct Match {
    Index source = kNone;
    std::size_t length = 0;
  };

  void find_latest(Index first, Index end);
  Match longest_match(std::span<const Token> tokens, std::size_t least) const;
  Match match_at_rarest(std::span<const Token> tokens, std::size_t least, std::size_t reach) const;
  Index most_similar(std::span<const Token> tokens, std::size_t at, Index previous) const;
  double similarity(std::span<const Token> tokens, std::size_t at, Index source) const;

  std::vector<Token> labelled_;
  std::unordered_map<std::uint32_t, Positions> by_exact_;
  std::unordered_map<std::uint64_t, Positions> by_context_;  // the loose tokens of it and its neighbours
  Positions latest_;  // for each, the same launch of the last step that was labelled
  std::size_t longest_run_ = 0;
};

}  // namespace gpuwhy::run_import
