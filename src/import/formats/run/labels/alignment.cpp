// Steps repeat, so most launches lie in a long stretch that the labelled ones have too. The others, whose shapes depend
// on the data, take the labelled launch whose neighbours are most like theirs.
#include "import/formats/run/labels/alignment.hpp"

#include <algorithm>
#include <numeric>

namespace gpuwhy::run_import {
namespace {

constexpr std::size_t kShortestMatch = 24, kSureMatch = 512;
// These bound the work for each launch.
constexpr std::size_t kMostMatchesTried = 128, kMostSimilarTried = 16, kFurthestNeighbour = 12, kFurthestAnchor = 8192;

std::uint64_t context_at(std::span<const Token> tokens, std::size_t at) {
  const auto loose = [&](std::size_t i) -> std::uint64_t { return i < tokens.size() ? tokens[i].loose : 0; };
  return loose(at - 1) << 42 ^ loose(at) << 21 ^ loose(at + 1);
}

bool agree(Token a, Token labelled) {
  return labelled.loose != Token::kBreak && (a.loose == labelled.loose || a.loose == Token::kAny);
}

}  // namespace

Alignment::Alignment(std::vector<Token> labelled) : labelled_(std::move(labelled)) {
  latest_.resize(labelled_.size());
  std::iota(latest_.begin(), latest_.end(), 0);
  std::size_t run = 0;
  for (Index i = 0; i < labelled_.size(); ++i) {
    run = labelled_[i].exact == Token::kBreak ? 0 : run + 1;
    longest_run_ = std::max(longest_run_, run);
    if (run == 0) continue;
    by_exact_[labelled_[i].exact].push_back(i);
    by_context_[context_at(labelled_, i)].push_back(i);
    if (i + 1 == labelled_.size() || labelled_[i + 1].exact == Token::kBreak) find_latest(i + 1 - run, i + 1);
  }
}

// Earlier steps may run the same kernels from a warm-up loop, with other lines. The step is the shift at which a run's
// end matches itself for longest; Gusfield's Z algorithm gives that length for every shift.
void Alignment::find_latest(Index first, Index end) {
  const std::size_t size = end - first;
  const auto from_end = [&](std::size_t i) { return labelled_[end - 1 - i].exact; };
  std::vector<std::size_t> same(size);
  for (std::size_t shift = 1, left = 0, right = 0; shift < size; ++shift) {
    std::size_t& length = same[shift];
    if (shift < right) length = std::min(right - shift, same[shift - left]);
    while (shift + length < size && from_end(length) == from_end(shift + length)) ++length;
    if (shift + length <= right) continue;
    left = shift;
    right = shift + length;
  }
  const std::size_t step = std::ranges::max_element(same) - same.begin();
  if (same[step] < std::min(step, kShortestMatch)) return;
  for (std::size_t i = 0; i < same[step]; ++i) latest_[end - 1 - step - i] = latest_[end - 1 - i];
}

// Of those that begin with the first token and are at least that long. Only some are tried, so among many identical
// layers the first match may be of another layer. A rare kernel further on then tells which.
Alignment::Match Alignment::longest_match(std::span<const Token> tokens, std::size_t least) const {
  const Match near = match_at_rarest(tokens, least, least);
  if (near.length == 0) return near;
  const Match far = match_at_rarest(tokens, near.length + 1, kFurthestAnchor);
  return far.length > 0 ? far : near;
}

// Tries the places of the rarest of the first `reach` tokens. Later steps win a tie, since the first ones warm up.
Alignment::Match Alignment::match_at_rarest(std::span<const Token> tokens, std::size_t least, std::size_t reach) const {
  if (tokens.size() < least) return {};
  const Positions* rarest = nullptr;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < std::min(reach, tokens.size()); ++i) {
    const auto found = by_exact_.find(tokens[i].exact);
    if (found == by_exact_.end() && i < least) return {};
    if (found == by_exact_.end()) break;
    if (rarest != nullptr && found->second.size() >= rarest->size()) continue;
    rarest = &found->second;
    offset = i;
    if (i >= least && rarest->size() <= kMostMatchesTried) break;
  }
  // The latest are tried, and the earliest, which have the most after them.
  Match best;
  for (std::size_t tried = 0; tried < std::min(rarest->size(), kMostMatchesTried); ++tried) {
    const bool all = rarest->size() <= kMostMatchesTried || tried < kMostMatchesTried / 2;
    const Index position = all ? (*rarest)[rarest->size() - 1 - tried] : (*rarest)[kMostMatchesTried - 1 - tried];
    if (position < offset) continue;
    const std::span<const Token> source = std::span(labelled_).subspan(position - offset);
    const auto end = std::ranges::mismatch(tokens, source, {}, &Token::exact, &Token::exact).in1;
    if (const std::size_t length = end - tokens.begin(); length >= least && length > best.length) {
      best = {static_cast<Index>(position - offset), length};
    }
  }
  return best;
}

// Negative if too little speaks for it.
double Alignment::similarity(std::span<const Token> tokens, std::size_t at, Index source) const {
  constexpr double kSameKernel = 3, kSameNeighbour = 0.25;
  if (source >= labelled_.size() || !agree(tokens[at], labelled_[source])) return -1;
  const bool same = tokens[at].exact == labelled_[source].exact;
  double score = same ? kSameKernel : 0;
  std::size_t agreeing[2] = {};
  for (const std::size_t side : {0, 1}) {
    for (std::size_t& far = agreeing[side]; far < kFurthestNeighbour; ++far) {
      const std::size_t own = side == 0 ? at - far - 1 : at + far + 1;
      const std::size_t other = side == 0 ? std::size_t{source} - far - 1 : source + far + 1;
      if (own >= tokens.size() || other >= labelled_.size() || !agree(tokens[own], labelled_[other])) break;
      score += 1 + (tokens[own].exact == labelled_[other].exact ? kSameNeighbour : 0);
    }
  }
  // A new kernel must stand in the place of another. One that was put in between has a line of its own.
  const bool enough = tokens[at].loose == Token::kAny ? std::min(agreeing[0], agreeing[1]) >= 2
                                                      : same || agreeing[0] + agreeing[1] >= 2;
  return enough ? score : -1;
}

Index Alignment::most_similar(std::span<const Token> tokens, std::size_t at, Index previous) const {
  Index best = kNone;
  double best_score = 0;
  const auto consider = [&](Index source) {
    const double score = similarity(tokens, at, source);
    if (score <= best_score) return;
    best = source;
    best_score = score;
  };
  // Those that come next after the last loan are tried first, and so win a tie.
  const auto consider_some = [&](const auto& index, auto key) {
    const auto found = index.find(key);
    if (found == index.end()) return;
    const Positions& positions = found->second;
    const std::size_t first = std::ranges::upper_bound(positions, previous) - positions.begin();
    for (std::size_t i = 0; i < std::min(positions.size(), kMostSimilarTried); ++i) {
      consider(positions[(first + i) % positions.size()]);
    }
  };
  if (previous != kNone) consider(previous + 1);
  consider_some(by_exact_, tokens[at].exact);
  consider_some(by_context_, context_at(tokens, at));
  return best;
}

std::vector<Loan> Alignment::align(std::span<const Token> tokens) const {
  // A labelled run holds about three steps, so a third of it is a whole one.
  const std::size_t whole = std::max<std::size_t>(std::min(longest_run_ / 3, tokens.size()), 1);
  std::vector<Loan> loans;
  loans.reserve(tokens.size());
  Index previous = kNone;
  while (loans.size() < tokens.size()) {
    const std::size_t at = loans.size();
    const Match match = longest_match(tokens.subspan(at), std::min(kShortestMatch, whole));
    const bool sure = match.length >= std::min(kSureMatch, whole);
    for (Index i = 0; i < match.length; ++i) {
      loans.push_back({latest_[match.source + i], sure ? Loan::Likeness::same : Loan::Likeness::same_nearby});
    }
    if (match.length == 0) loans.push_back({most_similar(tokens, at, previous)});
    if (loans.back().source != kNone) previous = loans.back().source;
  }
  return loans;
}

}  // namespace gpuwhy::run_import
