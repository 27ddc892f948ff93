#include "analysis/findings/telemetry_rule.hpp"
#include "analysis/load/gpu_use.hpp"
#include "base/format.hpp"

namespace gpuwhy {

constexpr double kLastingShare = 0.5;

std::optional<Finding> rules::false_busy(const GpuTelemetry& it) {
  // Findings from a timeline name the kernels behind the same time.
  if (!it.gpu.use || it.explained) return std::nullopt;
  // Power trails the start of each burst, which must not count against kernels that were found sound.
  if (!(it.gpu.use->false_busy_share > (it.beside_kernels ? kLastingShare : 0))) return std::nullopt;
  const GpuUse& use = *it.gpu.use;
  const auto while_so = [&](const auto& of) {
    return mean_over(it.recorded.telemetry,
                     [&](const Reading& r) { return is_false_busy(r, use.limits) == true ? of(r) : std::nullopt; });
  };
  const double utilization = *while_so(kernel_share);
  const double saturation = while_so([&](const Reading& r) { return saturation_of(r, use.limits).value; }).value_or(0);
  const std::optional<double> sm_active = while_so([](const Reading& r) { return r[Metric::sm_active]; });
  const std::optional<double> watts = while_so([](const Reading& r) { return r[Metric::power_watts]; });

  // The same work, packed into a saturated GPU.
  const double share = *use.false_busy_share;
  const double saving = share * (utilization - saturation / kFullShare);
  const Action action{ActionId::find_small_kernels};
  Finding finding{.actions = {{action}},
                  .saving = {saving, saving * spread_of(action).low, share * (utilization - saturation)}};
  finding.evidence = sm_active ? Evidence::measured : Evidence::inferred;
  const std::string truth = sm_active ? fmt::format("only {} of the SMs had work", format_percent(sm_active))
                            : watts && use.limits.power_watts
                                ? fmt::format("it drew only {:.0f} of {:.0f} W", *watts, *use.limits.power_watts)
                                : fmt::format("it was only {} saturated", format_percent(saturation));
  finding.summary = fmt::format("Busy but unsaturated {} of the time: GPU-Util read {} while {}.",
                                format_percent(share), format_percent(while_so(utilization_of)), truth);
  return finding;
}

}  // namespace gpuwhy
