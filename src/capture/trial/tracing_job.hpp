// On a host with a GPU, a trial runs under this helper, which is `gpuwhy run` for one period.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::trial {

inline constexpr std::string_view kTraceNowJob = "trace-now", kTraceLaterJob = "trace-on-signal";

// Exits with 0 once the period is recorded, or else as the program does. The later one waits for SIGUSR1.
[[noreturn]] void trace_once(bool now, const std::string& recording, std::vector<std::string> command);

}  // namespace gpuwhy::trial
