#include "analysis/collectives/pairing.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

constexpr Nanoseconds kClockSlack = 20 * kMicrosecond;

struct Pairing {
  std::vector<Index> partners;
  double fit = 0;  // counts 1 for each pair that ends at the same moment, and less for any other
};

bool sizes_agree(const Exchange& a, const Exchange& b, double leeway) {
  return std::max(a.bytes, b.bytes) <= leeway * std::min(a.bytes, b.bytes);
}

// Ranks leave a collective together, so each call goes with the one that ends nearest to it, if they overlap.
Pairing pair_by_time(const CallSeries& own, const CallSeries& other, Nanoseconds offset, double leeway) {
  Pairing pairing{std::vector<Index>(own.size(), kNone)};
  Index at = 0;
  for (std::size_t i = 0; i < own.size() && at < other.size(); ++i) {
    const auto distance = [&](Index j) { return std::abs(other[j]->time.end - own[i]->time.end - offset); };
    const auto is_past = [&](Index j) { return other[j]->time.end - own[i]->time.end < offset; };
    while (at + 1 < other.size() && (is_past(at + 1) || distance(at + 1) < distance(at))) ++at;
    const Interval a = own[i]->time, b = other[at]->time;
    const bool overlap = a.start - b.end + offset <= kClockSlack && b.start - a.end - offset <= kClockSlack;
    const bool next_is_nearer = i + 1 < own.size() && std::abs(b.end - own[i + 1]->time.end - offset) < distance(at);
    if (!overlap || next_is_nearer || !sizes_agree(*own[i], *other[at], leeway)) continue;
    const auto scale = static_cast<double>(std::min(a.length(), b.length()) + kClockSlack);
    pairing.fit += scale / (scale + static_cast<double>(distance(at)));
    pairing.partners[i] = at++;
  }
  return pairing;
}

// The difference of the clocks, if these are the same calls.
Nanoseconds offset_of(std::span<Exchange* const> own, std::span<Exchange* const> other) {
  std::vector<Nanoseconds> differences(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) differences[i] = other[i]->time.end - own[i]->time.end;
  const auto middle = differences.begin() + std::ssize(differences) / 2;
  std::ranges::nth_element(differences, middle);
  return *middle;
}

}  // namespace

std::vector<Index> pair_calls(const CallSeries& own, const CallSeries& other, double leeway) {
  const std::size_t count = std::min(own.size(), other.size());
  const std::span<Exchange*const> a(own), b(other);
  Pairing best = pair_by_time(own, other, 0, leeway);
  Pairing from_first = pair_by_time(own, other, offset_of(a.first(count), b.first(count)), leeway);
  // Ranks make their calls in one order, so that decides, unless a common clock shows that they began at different
  // ones.
  const bool clocks_agree = best.fit > from_first.fit && 2 * best.fit > static_cast<double>(count);
  const auto alike = [&](const Exchange* x, const Exchange* y) { return sizes_agree(*x, *y, leeway); };
  if (!clocks_agree && std::ranges::equal(own, other, alike)) {
    for (Index i = 0; i < count; ++i) best.partners[i] = i;
    return best.partners;
  }
  // Any offset makes one pair fit, so another clock must earn more than that.
  Pairing from_last = pair_by_time(own, other, offset_of(a.last(count), b.last(count)), leeway);
  Pairing& shifted = from_last.fit > from_first.fit ? from_last : from_first;
  return std::move(shifted.fit > best.fit + 1 ? shifted : best).partners;
}

}  // namespace gpuwhy
