#include "analysis/counters/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "analysis/counters/coverage.hpp"
#include "analysis/counters/implied_cost.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr double kSectorBytes = 32;
constexpr double kWarpSize = 32;
constexpr double kDoubtWorthAWarning = 0.05;
constexpr double kLowConfidence = 0.5;

using Field = std::optional<float> CounterSample::*;
using Levels = std::optional<std::vector<double>>;  // by kind; unknown if the counter was not sampled

// Fits each counter of the samples to the kinds.
class Fitter {
 public:
  explicit Fitter(const Coverage& coverage)
      : samples_(coverage.samples),
        kinds_(coverage.kinds),
        mixture_(coverage.rows, kinds_.size() + 1),
        phases_(coverage.phase_rows, (kinds_.size() + 1) * kPhaseCount) {}

  const Mixture& mixture() const { return mixture_; }

  Levels share(Field field) const { return fit(series(field), 1); }

  // Per nanosecond.
  Levels rate(Field field) const {
    auto values = series(field);
    for (std::size_t i = 0; values && i < samples_.size(); ++i) (*values)[i] /= length(i);
    return fit(values, kUnbounded);
  }

  // Unlike activity, the clock does not add up over concurrent kernels or vanish between them.
  Levels clock() const {
    auto values = series(&CounterSample::clock_mhz);
    if (!values) return std::nullopt;
    const double fastest = *std::max_element(values->begin(), values->end());
    for (std::size_t i = 0; i < samples_.size(); ++i) (*values)[i] *= mixture_.filled(i);
    return mixture_.fit(*values, fastest);
  }

  std::optional<double> mean(Field field) const {
    const auto values = series(field);
    if (!values) return std::nullopt;
    double sum = 0;
    for (const double value : *values) sum += value;
    return sum / static_cast<double>(values->size());
  }

  double sample_ns() const {
    double sum = 0;
    for (std::size_t i = 0; i < samples_.size(); ++i) sum += length(i);
    return sum / static_cast<double>(samples_.size());
  }

 private:
  double length(std::size_t i) const { return static_cast<double>(samples_[i]->end - samples_[i]->start); }

  // A stray missing or absurd value takes that of the sample before. A counter with more than a few is unknown.
  Levels series(Field field) const {
    std::vector<double> values;
    values.reserve(samples_.size());
    std::size_t missing = 0;
    for (const CounterSample* sample : samples_) {
      const std::optional<float>& value = sample->*field;
      const bool valid = value && std::isfinite(*value) && *value >= 0;
      missing += valid ? 0 : 1;
      values.push_back(valid ? *value : values.empty() ? 0 : values.back());
      if (valid && missing + 1 == values.size()) std::ranges::fill(values, *value);  // the first has none before it
    }
    const bool few = missing * 100 <= values.size() || (missing == 1 && values.size() >= 10);
    return few ? Levels(std::move(values)) : std::nullopt;
  }

  // A kind's phases start from its own level, which is then their mean.
  Levels fit(const Levels& values, double most) const {
    if (!values) return std::nullopt;
    std::vector<double> levels = mixture_.fit(*values, most);
    std::vector<double> phases;
    for (const double level : levels) phases.insert(phases.end(), kPhaseCount, level);
    phases = phases_.fit(*values, most, std::move(phases));
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      const auto& times = kinds_[i].phase_ns;
      levels[i] = std::inner_product(times.begin(), times.end(), &phases[i * kPhaseCount], 0.0) / kinds_[i].total_ns;
    }
    return levels;
  }

  std::span<const CounterSample* const> samples_;
  std::span<const KindTime> kinds_;
  Mixture mixture_;
  Mixture phases_;
};

std::optional<double> at(const Levels& levels, Index kind, double scale = 1) {
  return levels ? std::optional((*levels)[kind] * scale) : std::nullopt;
}

// A warp whose lanes read far apart sends a request of one sector for each lane, where a coalesced one sends a few of
// four sectors. Coalesced bytes make single sectors too, but few for each instruction. Known only where such scattered
// requests dominate, and an estimate that takes each to carry one 4-byte value.
std::optional<double> sector_use(double requests, double sectors, double warp_instructions) {
  constexpr double kMostSectorsPerRequest = 1.6;
  constexpr double kLeastRequestsPerInstruction = 0.3;
  constexpr double kLeastRequestsPerNs = 2;  // well above what an idle GPU's L2 sees
  if (requests < std::max(kLeastRequestsPerNs, kLeastRequestsPerInstruction * warp_instructions)) return std::nullopt;
  const double per_request = std::max(1.0, sectors / requests);
  if (per_request > kMostSectorsPerRequest) return std::nullopt;
  const double whole_lines = (per_request - 1) / 3;
  return ((1 - whole_lines) * 4 + whole_lines * 4 * kSectorBytes) / (per_request * kSectorBytes);
}

std::map<KernelKind, AttributedKind> fit_kinds(const std::vector<KindTime>& times, const Fitter& fitter) {
  const Levels sm = fitter.share(&CounterSample::sm_active);
  const Levels tensor = fitter.share(&CounterSample::tensor_active);
  const Levels fma = fitter.share(&CounterSample::fma_active);
  const Levels fp64 = fitter.share(&CounterSample::fp64_active);
  const Levels issue = fitter.share(&CounterSample::issue_active);
  const Levels occupancy = fitter.share(&CounterSample::occupancy);
  const Levels clock = fitter.clock();
  const Levels reads = fitter.rate(&CounterSample::dram_read_bytes);
  const Levels writes = fitter.rate(&CounterSample::dram_write_bytes);
  const Levels sectors = fitter.rate(&CounterSample::l2_sectors);
  const Levels warps = fitter.rate(&CounterSample::warp_instructions);
  const Levels threads = fitter.rate(&CounterSample::thread_instructions);
  const Levels requests = fitter.rate(&CounterSample::sm_requests);
  const Levels requested = fitter.rate(&CounterSample::sm_sectors);

  std::map<KernelKind, AttributedKind> kinds;
  for (Index i = 0; i < times.size(); ++i) {
    if (!fitter.mixture().seen(i)) continue;
    AttributedKind& kind = kinds[times[i].kind];
    kind.switched_out = times[i].lost_ns / times[i].sampled_ns;
    kind.call_ns = times[i].paced_ns / static_cast<double>(times[i].calls) * (1 - kind.switched_out);
    KernelCounters& counters = kind.counters;
    counters.sm_active = at(sm, i);
    counters.tensor_active = at(tensor, i);
    counters.fma_active = at(fma, i);
    counters.fp64_active = at(fp64, i);
    counters.issue_active = at(issue, i);
    counters.occupancy = at(occupancy, i);
    counters.clock_mhz = at(clock, i);
    counters.l2_bytes = at(sectors, i, kSectorBytes * kind.call_ns);
    counters.warp_instructions = at(warps, i, kind.call_ns);
    if (reads && writes) counters.dram_bytes = ((*reads)[i] + (*writes)[i]) * kind.call_ns;
    // The two counts are fitted apart, so for a kernel that few samples saw their ratio can pass a whole warp.
    if (threads && at(warps, i) > 0) counters.active_lanes = std::min(1.0, (*threads)[i] / (*warps)[i] / kWarpSize);
    if (requests && requested && warps) counters.sector_use = sector_use((*requests)[i], (*requested)[i], (*warps)[i]);
    counters.confidence = fitter.mixture().confidence(i);
  }
  return kinds;
}

void add_means(Attribution& result, const Fitter& fitter, const Peaks& peaks) {
  result.sm_active = fitter.mean(&CounterSample::sm_active);
  result.tensor_active = fitter.mean(&CounterSample::tensor_active);
  const auto read = fitter.mean(&CounterSample::dram_read_bytes);
  const auto written = fitter.mean(&CounterSample::dram_write_bytes);
  if (read && written && peaks.memory_gbps) {
    result.dram_active = std::min((*read + *written) / fitter.sample_ns() / *peaks.memory_gbps, 1.0);
  }
}

void warn_of_gaps(Attribution& result, const Coverage& coverage) {
  double total = 0;
  double unseen = 0;
  double doubtful = 0;
  for (const KindTime& time : coverage.kinds) {
    const AttributedKind* kind = result.find(time.kind.name, time.kind.geometry);
    total += time.total_ns;
    if (kind == nullptr) unseen += time.total_ns;
    if (kind != nullptr && kind->counters.confidence < kLowConfidence) doubtful += time.total_ns;
  }
  const auto warn = [&](double share, std::string_view what) {
    if (share >= kDoubtWorthAWarning)
      result.warnings.add(WarningId::uncertain_counters, "{} of {}", format_percent(share), what);
  };
  warn(unseen / total, "kernel time is in kernels that no counter sample saw; a longer --duration samples more");
  warn(doubtful / total, "kernel time is in kernels too short or rare to tell apart; their counters are averages");
  warn(coverage.untraced_ns / static_cast<double>(coverage.sampled_ns),
       "the sampled time shows work that is not in the trace");
}

}  // namespace

const AttributedKind* Attribution::find(NameId name, Index geometry) const {
  const auto entry = kinds.find({name, geometry});
  return entry == kinds.end() ? nullptr : &entry->second;
}

Attribution attribute_counters(const Recording& recording, const Gpu& gpu, const Peaks& peaks,
                               std::optional<Interval> window) {
  Attribution result;
  const Coverage coverage = find_coverage(gpu, window);
  if (coverage.samples.empty()) return result;
  result.sampled_ns = coverage.sampled_ns;
  result.others = coverage.others;

  const Fitter fitter(coverage);
  result.kinds = fit_kinds(coverage.kinds, fitter);
  add_means(result, fitter, peaks);

  std::vector<MeasuredKind> measured;
  for (const KindTime& time : coverage.kinds) {
    const auto entry = result.kinds.find(time.kind);
    if (entry == result.kinds.end()) continue;
    measured.push_back(
        {recording.names[time.kind.name], entry->second.call_ns, time.total_ns, &entry->second.counters});
  }
  result.warnings = imply_costs(measured, peaks);
  warn_of_gaps(result, coverage);
  return result;
}

}  // namespace gpuwhy
