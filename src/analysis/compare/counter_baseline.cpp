#include "analysis/compare/counter_baseline.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// A mean that leaves out more of the time than this would describe other kernels than it claims to.
constexpr double kMostUnmeasured = 0.2;

// A file without timestamps may still have counted cycles.
double weight_of(const Part& part, bool timed) {
  if (timed) return part.time_ns * (1 - part.switched_out);
  return part.counters ? part.counters->cycles.value_or(0) * part.calls : 0;
}

Activity mean_activity(const std::vector<const Part*>& parts) {
  double time_ns = 0;
  for (const Part* part : parts) time_ns += part->time_ns;
  const auto mean = [&](std::optional<double> KernelCounters::*share) -> std::optional<double> {
    double total = 0;
    double known = 0;
    double sum = 0;
    for (const Part* part : parts) {
      const double weight = weight_of(*part, time_ns > 0);
      total += weight;
      if (!part->counters || !(*part->counters.*share)) continue;
      known += weight;
      sum += weight * *(*part->counters.*share);
    }
    return known > 0 && total - known <= kMostUnmeasured * total ? std::optional(sum / known) : std::nullopt;
  };
  return {time_ns > 0 ? std::optional<Nanoseconds>(std::llround(time_ns)) : std::nullopt,
          mean(&KernelCounters::sm_active), mean(&KernelCounters::tensor_active), mean(&KernelCounters::dram_active)};
}

std::optional<double> share_of(std::optional<double> value, std::optional<double> best) {
  return value && best > 0 ? std::optional(*value / *best) : std::nullopt;
}

// Returns whether the tensor cores were busier than in the best case.
bool compare(Activity& activity, const Activity& best) {
  activity.sm_of_baseline = share_of(activity.sm_active, best.sm_active);
  activity.tensor_of_baseline = share_of(activity.tensor_active, best.tensor_active);
  return activity.tensor_of_baseline > 1.005;
}

}  // namespace

std::optional<KernelActivity> activity_of(const Account& account) {
  std::vector<const Part*> all;
  std::vector<const Part*> matmul;
  for (const Work& work : account.works()) {
    if (work.lane != Lane::compute) continue;
    for (const Part& part : work.parts) all.push_back(&part);
    if (does_matrix_math(work.category)) matmul.push_back(work.parts.data());
  }
  const KernelActivity activity{mean_activity(all), mean_activity(matmul)};
  return activity.all.known() || activity.matmul.known() ? std::optional(activity) : std::nullopt;
}

CounterBaseline counter_baseline_of(const Report& best_case) {
  const GpuReport* busiest = nullptr;
  for (const GpuReport& gpu : best_case.gpus) {
    if (!gpu.activity || !(gpu.activity->matmul.tensor_active > 0 || gpu.activity->matmul.sm_active > 0)) continue;
    if (busiest == nullptr || gpu.activity->matmul.time_ns > busiest->activity->matmul.time_ns) busiest = &gpu;
  }
  if (busiest == nullptr) {
    throw Error(fmt::format("the baseline {} has no matmul kernel with measured activity", best_case.inputs.front()),
                "record examples/matmulformer.py with counters, as docs/counters.md shows");
  }
  return {best_case.inputs[busiest->recording], busiest->name, busiest->activity->matmul};
}

void compare_with(const CounterBaseline& baseline, Report& report) {
  report.baseline = baseline;
  bool compared = false;
  bool beaten = false;
  const GpuReport* other_model = nullptr;
  for (GpuReport& gpu : report.gpus) {
    if (!gpu.activity) continue;
    for (Activity* activity : {&gpu.activity->all, &gpu.activity->matmul}) {
      beaten = compare(*activity, baseline.matmul) || beaten;
      compared = compared || activity->sm_of_baseline || activity->tensor_of_baseline;
    }
    if (!gpu.name.empty() && !baseline.gpu_name.empty() && gpu.name != baseline.gpu_name) other_model = &gpu;
  }
  if (!compared)
    report.warnings.add(WarningId::doubtful_baseline,
                        "The job has none of the baseline's counters, so nothing was compared.");
  if (beaten) {
    report.warnings.add(WarningId::doubtful_baseline,
                        "The job's matmuls beat the baseline, so that is no best case. Give it larger sizes.");
  }
  if (compared && other_model != nullptr) {
    report.warnings.add(WarningId::doubtful_baseline, "The baseline is from another GPU: {}, not {}.",
                        baseline.gpu_name, other_model->name);
  }
}

}  // namespace gpuwhy
