// A script is some steps of a job as the host issued them: each launch with what it cost the host and the GPU. It holds
// no absolute time, so it can be edited and replayed.
#pragma once

#include <array>
#include <vector>

#include "analysis/account/account.hpp"
#include "analysis/findings/signs/feeding.hpp"

namespace gpuwhy {

// What the host spends time on, other than waiting for the GPU.
enum class Chore : std::uint8_t {
  launching,   // with the Python and the dispatch around each launch
  allocating,  // in the driver's calls that allocate and free
  staging,     // copying pageable memory
  loading,     // in a data loader
  compiling,
  own_work,  // a long stretch of anything else
  fixed,     // waiting for another rank or GPU
};
inline constexpr std::size_t kChoreCount = 7;

struct Chores {
  std::array<double, kChoreCount> values{};

  double& operator[](Chore chore) { return values[static_cast<std::size_t>(chore)]; }
  double operator[](Chore chore) const { return values[static_cast<std::size_t>(chore)]; }
};

struct Launch {
  GpuEvent event;
  const KernelClass* kernel = nullptr;
  const Work* work = nullptr;
  Index range = kNone;
  Index site = kNone;
  Index step = 0;

  Chores host_ns;           // since the launch before it
  Index host_site = kNone;  // where the host was in that time
  double latency_ns = 0;    // from the launch to the start, on an idle GPU
  double gap_ns = 0;        // that the GPU leaves before it even when it is queued
  double held_ns = 0;       // a longer pause before it that the host did not cause
  double gpu_ns = 0;        // less what it shares with other streams, so that these add up to the busy time
  double calls = 1;         // that it stands for, in an input without a timeline
  bool awaited = false;     // the host goes on only when it has ended
  bool after_free = false;  // the host gave memory back before it, and that waited for the GPU

  Role role() const { return kernel->role; }
  bool is_kernel() const { return event.kind == EventKind::kernel; }
  bool reads_back() const { return event.kind == EventKind::copy_to_host && awaited; }
  bool is_bulk_copy() const {
    return work->lane == Lane::transfer && !event.migration &&
           static_cast<double>(event.end - event.start) >= kShortestBulkCopyNs;
  }
  bool does_math() const { return does_matrix_math(work->category) && event.name == work->parts[0].name; }
};

struct Script {
  std::vector<Launch> launches;
  Window window;          // the part of the account's that it covers
  bool has_host = false;  // whether the launches were recorded

  double steps() const { return std::max<double>(static_cast<double>(window.steps.size()), 1); }
  // Whether something that it does so many times is part of its steps, and not of loading the program's data once.
  bool recurs(double count) const { return window.steps.empty() ? count >= 3 : 2 * count > steps(); }
  double share_of(const Window& whole) const { return 1.0 * window.length() / whole.length(); }
};

// For an input without a timeline, one launch for each kind of work, and no host.
Script script_of(const Account& account);

// Lowers each chore but launching to the part of it that recurs.
void drop_one_offs(Script& script);

}  // namespace gpuwhy
