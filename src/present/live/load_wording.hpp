// A judgement of a GPU's load, for people.
#pragma once

#include <string>
#include <string_view>

#include "analysis/load/live_status.hpp"
#include "present/console.hpp"

namespace gpuwhy {

struct VerdictWording {
  std::string_view name;
  Tone tone;
  std::string_view advice;  // may be empty
};
const VerdictWording& wording_of(LoadVerdict verdict);

// What was seen: "kernels run, but on 3% of the SMs".
std::string reason_for(const Judgement& it);
std::string reason_for(const GpuStatus::Now& now);

}  // namespace gpuwhy
