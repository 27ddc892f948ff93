// What must hold for any timeline at all.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "analysis/analyze.hpp"

namespace gpuwhy {
namespace {

constexpr unsigned kCases = 150;
constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();

struct Sample {
  const char* kernel;
  const char* op;
  EventKind kind = EventKind::kernel;
};

constexpr std::array<Sample, 10> kSamples{{
    {"nvjet_tst_256x128_64x4", "aten::mm"},
    {"ampere_sgemm_128x64_nn", "aten::mm"},
    {"cutlass_75_tensorop_bf16_s1688gemm_align1", "aten::mm"},
    {"softmax_warp_forward<float>", "aten::_softmax"},
    {"vectorized_elementwise_kernel<4, add<float>>", "aten::add"},
    {"vectorized_elementwise_kernel<4, mul<float>>", "aten::mul"},
    {"mystery", "custom::op"},
    {"ncclDevKernel_AllReduce", "c10d::allreduce_"},
    {"Memcpy HtoD", "aten::copy_", EventKind::copy_to_device},
    {"Memset", "aten::zero_", EventKind::memset},
}};

class RandomJob {
 public:
  explicit RandomJob(unsigned seed) : random_(seed) {}

  Recording make() {
    Recording recording;
    recording.geometries = {{.grid = {3, 1, 1}}, {.grid = {140, 1, 1}}, {.grid = {9000, 1, 1}}};
    for (const std::int64_t rows : {1, 1025, 4096}) {
      for (const char* type : {"float", "c10::BFloat16"}) {
        recording.inputs.push_back(
            {{.type = type, .dims = {rows, rows + 7}}, {.type = type, .dims = {rows + 7, 2048}}});
      }
    }
    recording.hosts.resize(1);
    Gpu& gpu =
        recording.gpus.emplace_back(Gpu{.device = {.name = below(5) == 0 ? "Unheard Of" : "NVIDIA H200"}, .host = 0});
    const bool has_steps = below(2) == 0;
    for (std::int64_t step = below(6); step >= 0; --step) {
      const Nanoseconds start = host_now_;
      for (std::int64_t event = below(30); event >= 0; --event) add_event(recording);
      if (has_steps) recording.hosts[0].ranges.push_back({.start = start, .end = host_now_, .kind = RangeKind::step});
    }
    if (below(4) == 0) gpu.traced = {{0, gpu_now_ / 3}, {gpu_now_ / 2, 2 * gpu_now_ + 1}};
    nest(recording.hosts[0]);
    std::shuffle(gpu.events.begin(), gpu.events.end(), random_);
    return recording;
  }

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }

 private:
  // From nothing to many milliseconds.
  Nanoseconds duration() { return below(std::int64_t{1} << below(25)); }

  void add_event(Recording& recording) {
    const Sample& sample = kSamples[below(kSamples.size())];
    HostTimeline& host = recording.hosts[0];
    host_now_ += duration();
    host.ranges.push_back({.start = host_now_,
                           .end = host_now_ + 3,
                           .name = recording.names.intern(sample.op),
                           .inputs = below(4) == 0 ? kNone : static_cast<Index>(below(6))});
    host.calls.push_back({host_now_ + 1, host_now_ + 2, recording.names.intern("cudaLaunchKernel")});
    const Nanoseconds start = below(3) == 0 ? host_now_ : std::max(host_now_, gpu_now_);
    const Nanoseconds end = start + duration();
    recording.gpus[0].events.push_back(
        {.start = start,
         .end = end,
         .bytes = 1 << 20,
         .name = recording.names.intern(sample.kernel),
         .geometry = sample.kind == EventKind::kernel ? static_cast<Index>(below(3)) : kNone,
         .launch = below(9) == 0 ? kNone : static_cast<Index>(host.calls.size() - 1),
         .kind = sample.kind});
    host_now_ += 3;
    gpu_now_ = std::max(gpu_now_, end);
    if (below(8) != 0) return;
    host.calls.push_back({host_now_, std::max(host_now_, gpu_now_), recording.names.intern("cudaStreamSynchronize")});
    host_now_ = host.calls.back().end;
  }

  std::mt19937_64 random_;
  Nanoseconds host_now_ = 0;
  Nanoseconds gpu_now_ = 0;
};

template <typename Check>
void for_random_jobs(Check&& check) {
  for (unsigned seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    RandomJob job(seed);
    const Recording recording = job.make();
    AnalysisOptions options{.keep_slices = true};
    if (job.below(4) == 0) options.step_ms = static_cast<double>(1 + job.below(40));
    check(recording, analyze({&recording, 1}, options));
  }
}

// By brute force: a stretch between two neighbouring edges is busy if any event covers it.
Nanoseconds union_of(const std::vector<GpuEvent>& events, std::vector<Nanoseconds>& edges) {
  for (const GpuEvent& event : events) edges.insert(edges.end(), {event.start, event.end});
  std::sort(edges.begin(), edges.end());
  Nanoseconds busy = 0;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    const auto covers = [&](const GpuEvent& event) { return event.start <= edges[i - 1] && edges[i] <= event.end; };
    if (std::any_of(events.begin(), events.end(), covers)) busy += edges[i] - edges[i - 1];
  }
  return busy;
}

TEST(Ledger, EventsSpanAndBusyTimeMatchBruteForce) {
  for_random_jobs([](const Recording& recording, const Report& report) {
    std::vector<Nanoseconds> edges;
    EXPECT_EQ(report.gpus[0].timeline->busy_ns, union_of(recording.gpus[0].events, edges));
    EXPECT_EQ(report.gpus[0].timeline->span_ns, edges.back() - edges.front());
    EXPECT_EQ(report.gpus[0].timeline->events, std::ssize(recording.gpus[0].events));
  });
}

// What a ledger without steps covers: from the first to the last event of each time in which tracing was on.
std::vector<Interval> traced_work(const Gpu& gpu) {
  std::vector<Interval> parts;
  for (const Interval& traced : gpu.traced.empty() ? std::vector<Interval>{{0, kNever}} : gpu.traced) {
    Interval part{kNever, 0};
    for (const GpuEvent& event : gpu.events) {
      if (event.start < traced.start || event.start >= traced.end) continue;
      part = {std::min(part.start, event.start), std::max(part.end, event.end)};
    }
    if (part.start == kNever) continue;
    if (!parts.empty()) parts.back().end = std::min(parts.back().end, part.start);
    parts.push_back(part);
  }
  return parts;
}

Nanoseconds busy_within(std::vector<GpuEvent> events, Interval part) {
  for (GpuEvent& event : events) {
    event.start = std::clamp(event.start, part.start, part.end);
    event.end = std::clamp(event.end, part.start, part.end);
  }
  std::vector<Nanoseconds> edges;
  return union_of(events, edges);
}

TEST(Ledger, WhatTheInputCannotShowIsListedAsUnmeasured) {
  for_random_jobs([](const Recording& recording, const Report& report) {
    const auto listed = [&](Line line) { return !report.gpus[0].ledger->measures(line); };
    EXPECT_TRUE(listed(Line::other_process) && listed(Line::throttled));  // there are no counters
    EXPECT_FALSE(listed(Line::host_stall) || listed(Line::launch_gaps));
    if (recording.gpus[0].device.name == "Unheard Of") {
      EXPECT_TRUE(listed(Line::useful) && listed(Line::memory_bound));
    }
  });
}

TEST(Ledger, IdleAndBusyLinesAddUpToTheWindowsIdleAndBusyTime) {
  for_random_jobs([](const Recording& recording, const Report& report) {
    const GpuReport& gpu = report.gpus[0];
    Nanoseconds window = 0;
    Nanoseconds busy = 0;
    for (const Interval& part : gpu.timeline->steps.empty() ? traced_work(recording.gpus[0]) : gpu.timeline->steps) {
      window += part.length();
      busy += busy_within(recording.gpus[0].events, part);
    }
    const Nanoseconds idle = (*gpu.ledger)[Line::host_stall] + (*gpu.ledger)[Line::launch_gaps];
    EXPECT_EQ(idle + gpu.timeline->overhead_ns.value_or(0), window - busy);
    EXPECT_EQ(gpu.ledger->total() - idle, busy);
    for (const Line line : kLines) EXPECT_GE((*gpu.ledger)[line], 0);

    Nanoseconds drawn = 0;
    for (const Slice& slice : gpu.timeline->slices) drawn += slice.time.length();
    if (gpu.timeline->window_busy_ns > 0) {
      EXPECT_EQ(drawn, window);
    }
  });
}

TEST(Findings, NeverClaimMoreThanTheirLinesHold) {
  std::size_t seen = 0;
  for_random_jobs([&](const Recording&, const Report& report) {
    const GpuReport& gpu = report.gpus[0];
    Ledger claimed;
    for (const Finding& finding : report.findings) {
      claimed += finding.claimed;
      EXPECT_NEAR(finding.saving.share * gpu.timeline->window_ns, finding.claimed.total(), 1) << name_of(finding.cause);
      EXPECT_GE(finding.saving.share, 0.03) << name_of(finding.cause);
      EXPECT_TRUE(0 <= finding.saving.low && finding.saving.low <= finding.saving.share) << name_of(finding.cause);
      EXPECT_TRUE(finding.saving.share <= finding.saving.high && finding.saving.high <= 1) << name_of(finding.cause);
    }
    EXPECT_EQ(claimed[Line::useful], 0);
    for (const Line line : kLines) EXPECT_LE(claimed[line], (*gpu.ledger)[line]) << name_of(line);
    seen += report.findings.size();
  });
  EXPECT_GT(seen, kCases);
}

}  // namespace
}  // namespace gpuwhy
