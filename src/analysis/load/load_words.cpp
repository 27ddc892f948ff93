#include "analysis/load/load_words.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

struct Words {
  Condition condition;
  LoadVerdict verdict;
  UseState state;
};

constexpr Words kWords[] = {
    {Condition::unreported, LoadVerdict::unknown, UseState::unknown},
    {Condition::idle, LoadVerdict::idle, UseState::idle},
    {Condition::video, LoadVerdict::healthy, UseState::healthy},
    {Condition::falsely_busy, LoadVerdict::falsely_busy, UseState::unsaturated},
    {Condition::starved, LoadVerdict::starved, UseState::underused},
    {Condition::math_bound, LoadVerdict::healthy, UseState::healthy},
    {Condition::no_tensor_cores, LoadVerdict::no_tensor_cores, UseState::healthy},
    {Condition::memory_bound, LoadVerdict::memory_bound, UseState::healthy},
    {Condition::unsaturated, LoadVerdict::inefficient, UseState::unsaturated},
    {Condition::inefficient, LoadVerdict::inefficient, UseState::inefficient},
    {Condition::tensor_idle, LoadVerdict::no_tensor_cores, UseState::busy},
    {Condition::saturated, LoadVerdict::healthy, UseState::healthy},
    {Condition::unmeasured, LoadVerdict::unknown, UseState::busy},
};

Words words_for(const Judgement& judgement) {
  const Condition condition = judgement.condition;
  const Words& plain = *std::ranges::find(kWords, condition, &Words::condition);
  if (judgement.hindrance == Hindrance::none) return plain;
  if (judgement.hindrance == Hindrance::sharing) return {condition, LoadVerdict::shared, plain.state};
  return {condition, LoadVerdict::throttled, UseState::throttled};
}

}  // namespace

LoadVerdict verdict_of(const Judgement& judgement) { return words_for(judgement).verdict; }
UseState state_of(const Judgement& judgement) { return words_for(judgement).state; }

// A hindrance counts for nothing here: a hot GPU can be falsely busy too.
Usage usage_of(const Judgement& judgement) {
  if (judgement.condition == Condition::idle) return Usage::idle;
  if (judgement.condition == Condition::video) return Usage::active;
  if (judgement.condition == Condition::falsely_busy) return Usage::falsely_busy;
  if (!judgement.tensor || !judgement.has_tensor_cores) return Usage::unmeasured;
  return *judgement.tensor < kLowTensorBelow ? Usage::low_tensor : Usage::active;
}

}  // namespace gpuwhy
