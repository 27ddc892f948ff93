// What the rules about an idle GPU share.
#pragma once

#include <string>
#include <vector>

#include "analysis/findings/rule.hpp"

namespace gpuwhy {

// An amount of idle time at some moment.
struct Loss {
  Nanoseconds at = 0;
  double ns = 0;
};

// The sum of the amounts, none counting for much more than what `repeats` of them reach.
double sum_of_repeats(std::vector<double> amounts, std::size_t repeats);
// The sum of the losses, less what does not recur in most steps, or three times where there are no steps to compare.
double recurring_ns(const Window& window, const std::vector<Loss>& losses);
// The same for losses, in order, that come every few steps throughout the window.
double intermittent_ns(const Window& window, const std::vector<Loss>& losses);
// The same for losses that count only if no step is without them.
double in_every_step_ns(const Window& window, const std::vector<Loss>& losses);

// A shorter pause outside all operators may be no more than slow Python between two launches.
inline constexpr Nanoseconds kShortestAbsence = 2 * kMillisecond;
// Whether the host was doing work of its own, which neither graphs nor fewer syncs make shorter.
// An engine's time between steps is its scheduler's, and counts with its launches.
bool is_absence(const Account& account, const Pause& pause);

// Such an input was filtered, so its idle time says nothing.
bool only_collectives(const Account& account);

// The launch gaps that a host running ahead of the GPU would close, as far as they recur and are unclaimed.
double avoidable_gaps_ns(const Account& account, const Unclaimed& unclaimed);

// Whether a tracer slowed the host by an amount that is not known.
bool uncorrected(const Account& account);
inline constexpr const char* kProfilerCaveat =
    "May be the profiler's own doing: pass the step time without it as --step-ms.";

// " in enumerate(DataLoader)", or nothing.
std::string during(const Account& account, const Pause& pause);

// For an account that has a host stall.
std::string describe_unclaimed_stall(const Account& account);

}  // namespace gpuwhy
