// The keeper is the process between `gpuwhy try` and a trial. It traces everything that the trial starts, leads its
// changes to files into scratch, and ends it all: when the program ends, on SIGTERM, and when `try` dies. If the keeper
// itself is killed, the kernel ends the trial.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::trial {

inline constexpr std::string_view kKeeperJob = "keep";
inline constexpr int kCannotKeep = 125;  // its exit status where ptrace or seccomp is forbidden

// Passes SIGUSR1 on. Exits with the program's status, or 128 and its signal.
[[noreturn]] void keep(const std::string& scratch, const std::vector<std::string>& command);

// The caches of downloads and compiled code, which a trial writes as any run does.
std::vector<std::string> shared_folders();

}  // namespace gpuwhy::trial
