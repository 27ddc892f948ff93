#include "analysis/findings/signs/attention_fallback.hpp"

#include <algorithm>

#include "analysis/cost/operands.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {

bool attention_fell_back(const Account& account) {
  const Timeline& timeline = account.timeline;
  const auto is_fallback = [&](const HostRange& range) {
    if (range.inputs == kNone || !pytorch::is_math_attention(timeline.name(range.name))) return false;
    const auto query = tensor_at(timeline.recording().inputs[range.inputs], 0);
    return query && query->precision == Precision::fp16;
  };
  return std::ranges::any_of(account.works(), [&](const Work& work) {
    return work.category == Category::matmul && enclosing(timeline.host(), work.range, is_fallback) != kNone;
  });
}

}  // namespace gpuwhy
