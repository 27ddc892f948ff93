// A judgement of a GPU's load, for people.
#include <array>

#include "base/format.hpp"
#include "present/live/top_parts.hpp"

namespace gpuwhy {
namespace {

struct VerdictWording {
  std::string_view name;
  Tone tone;
  std::string_view advice;
};

constexpr std::array<VerdictWording, kLoadVerdictCount> kWordings{{
    {"idle", Tone::plain, ""},
    {"falsely busy", Tone::bad, "Look for a stuck collective or tiny grids."},
    {"starved", Tone::warn, "Check the data loader; use larger batches or CUDA graphs."},
    {"memory-bound", Tone::warn, "Fuse kernels, batch more, or use fewer bits."},
    {"no tensor cores", Tone::warn, "Try BF16 autocast or TF32."},
    {"inefficient", Tone::warn, "gpuwhy run names the kernels."},
    {"throttled", Tone::bad, "Check cooling, power supply and limits."},
    {"shared", Tone::warn, "Time slicing costs about a tenth."},
    {"healthy", Tone::good, ""},
    {"unknown", Tone::plain, ""},
}};

const VerdictWording& wording_of(const Judgement& it) { return kWordings[static_cast<std::size_t>(verdict_of(it))]; }

std::string describe_hindrance(const Judgement& it) {
  if (it.hindrance == Hindrance::heat) return "heat is holding the clock down";
  if (it.hindrance == Hindrance::protection) return "the board is holding the clock down to protect itself";
  if (it.hindrance == Hindrance::sharing) return fmt::format("{} processes take turns on it", it.working_processes);
  return fmt::format("{} holds the clock at {} of its top",
                     it.hindrance == Hindrance::power_cap ? "the power cap" : "a setting", format_percent(it.clock));
}

std::string describe_units(const Judgement& it) {
  if (!it.tensor) return "DRAM is at " + format_percent(it.dram);
  return "tensor cores are at " + format_percent(it.tensor) +
         (it.dram ? " and DRAM at " + format_percent(it.dram) : "");
}

}  // namespace

Span verdict_span(const Judgement& judgement) {
  const VerdictWording& wording = wording_of(judgement);
  return {(judgement.evidence == Evidence::inferred ? "~" : "") + std::string(wording.name), wording.tone};
}

std::string_view advice_for(const Judgement& judgement) { return wording_of(judgement).advice; }

std::string reason_for(const Judgement& it) {
  if (it.hindrance != Hindrance::none) return describe_hindrance(it);
  const bool measured = it.evidence == Evidence::measured;
  std::string load = fmt::format("{} {} of a full load", measured ? "counters show" : "power and heat suggest",
                                 format_percent(it.fill));
  const auto on_few_sms = [&] { return "kernels run, but on " + format_percent(*it.fill / *it.busy) + " of the SMs"; };
  switch (it.condition) {
    case Condition::unreported:
      return "its utilization is not reported";
    case Condition::idle:
      return it.busy ? "no kernels are running" : "no process is using it";
    case Condition::video:
      return "it is busy encoding or decoding video";
    case Condition::falsely_busy:
      return measured ? on_few_sms() : "kernels run, but power and heat are near idle";
    case Condition::starved:
      return fmt::format("it waits for work {} of the time", format_percent(1 - *it.busy));
    case Condition::math_bound:
    case Condition::no_tensor_cores:
      return it.pipe > it.tensor ? "the ordinary cores do the math, at " + format_percent(it.pipe) : describe_units(it);
    case Condition::memory_bound:
      if (measured) return describe_units(it);
      return fmt::format("the memory controller is busy {} of the time", format_percent(it.memory_controller));
    case Condition::unsaturated:
      return measured ? on_few_sms() : load;
    case Condition::inefficient:
    case Condition::tensor_idle:
      return describe_units(it);
    case Condition::saturated:
      return load;
    case Condition::unmeasured:
      break;
  }
  return "it is busy, but nothing says with what";
}

std::string reason_for(const GpuStatus::Now& now) {
  const std::string where = now.judged_instance ? fmt::format("in MIG instance {}, ", *now.judged_instance) : "";
  return where + reason_for(now.judgement);
}

}  // namespace gpuwhy
