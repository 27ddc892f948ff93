#include "capture/nvidia/cupti/metric_set.hpp"

#include <array>
#include <cmath>

#include "capture/nvidia/cupti/counter_sampler.hpp"

namespace gpuwhy {
namespace {

struct Wanted {
  MetricSet::Field field;
  std::array<const char*, 2> names;  // chips differ, so the first that works is taken
};

#define GPUWHY_PERCENT(counter) counter ".avg.pct_of_peak_sustained_elapsed"
// Most needed first.
constexpr std::array<Wanted, 18> kWanted{{
    {{&CounterSample::sm_active, 0.01}, {GPUWHY_PERCENT("sm__cycles_active")}},
    {{&CounterSample::tensor_active, 0.01},
     {GPUWHY_PERCENT("sm__pipe_tensor_cycles_active_realtime"), GPUWHY_PERCENT("sm__pipe_tensor_cycles_active")}},
    {{&CounterSample::dram_read_bytes, 1}, {"dram__bytes_read.sum", "dram__bytes_op_read.sum"}},
    {{&CounterSample::dram_write_bytes, 1}, {"dram__bytes_write.sum", "dram__bytes_op_write.sum"}},
    {{&CounterSample::clock_mhz, 1e-6}, {"gpc__cycles_elapsed.avg.per_second"}},
    {{&CounterSample::engine_active, 0.01}, {GPUWHY_PERCENT("gr__cycles_active")}},
    {{&CounterSample::context_switch_cycles, 1}, {"gpu__gr_cycles_active_cmd_ctxsw.sum"}},
    {{&CounterSample::issue_active, 0.01}, {GPUWHY_PERCENT("sm__inst_executed_realtime")}},
    {{&CounterSample::warp_instructions, 1}, {"sm__inst_executed_realtime.sum"}},
    {{&CounterSample::thread_instructions, 1}, {"sm__thread_inst_executed_pred_on_realtime.sum"}},
    {{&CounterSample::fma_active, 0.01}, {GPUWHY_PERCENT("sm__pipe_fmaheavy_cycles_active")}},
    {{&CounterSample::occupancy, 0.01},
     {GPUWHY_PERCENT("sm__warps_active_realtime"), GPUWHY_PERCENT("tpc__warps_active_shader_cs_realtime")}},
    {{&CounterSample::l2_sectors, 1}, {"lts__t_sectors.sum"}},
    {{&CounterSample::sm_requests, 1}, {"lts__t_requests_srcunit_tex.sum"}},
    {{&CounterSample::sm_sectors, 1}, {"lts__t_sectors_srcunit_tex.sum"}},
    {{&CounterSample::fp64_active, 0.01},
     {GPUWHY_PERCENT("TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime"),
      GPUWHY_PERCENT("sm__pipe_fp64_cycles_active")}},
    {{&CounterSample::pcie_read_bytes, 1}, {"pcie__read_bytes.sum"}},
    {{&CounterSample::pcie_write_bytes, 1}, {"pcie__write_bytes.sum"}},
}};
#undef GPUWHY_PERCENT

}  // namespace

MetricSet::MetricSet(const SamplingApi& cupti, std::size_t ordinal) : cupti_(cupti) {
  GPUWHY_PARAMS(Device_GetChipName, chip);
  chip.deviceIndex = ordinal;
  cupti.check(cupti.chip_name(&chip));
  chip_ = chip.pChipName;

  GPUWHY_PARAMS(PmSampling_GetCounterAvailability, available);
  available.deviceIndex = ordinal;
  cupti.check(cupti.availability(&available));
  availability_.resize(available.counterAvailabilityImageSize);
  available.pCounterAvailabilityImage = availability_.data();
  cupti.check(cupti.availability(&available));

  // One unavailable metric fails a whole configuration, so they are added one at a time.
  for (const Wanted& wanted : kWanted) {
    for (const char* name : wanted.names) {
      if (name == nullptr) break;
      names_.push_back(name);
      if (std::optional<Setup> setup = in_one_pass(names_)) {
        setup_ = std::move(*setup);
        fields_.push_back(wanted.field);
        break;
      }
      names_.pop_back();
    }
  }
  if (names_.empty()) cupti.check(CUPTI_ERROR_NOT_SUPPORTED);
  values_.resize(names_.size());
}

std::optional<MetricSet::Setup> MetricSet::in_one_pass(std::span<const char*> names) const {
  GPUWHY_PARAMS(Profiler_Host_Initialize, open);
  open.profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING;
  open.pChipName = chip_.c_str();
  open.pCounterAvailabilityImage = availability_.data();
  cupti_.check(cupti_.open_host(&open));
  Setup setup;
  setup.host.reset(open.pHostObject, [&cupti = cupti_](CUpti_Profiler_Host_Object* host) {
    GPUWHY_PARAMS(Profiler_Host_Deinitialize, close);
    close.pHostObject = host;
    cupti.close_host(&close);
  });

  GPUWHY_PARAMS(Profiler_Host_ConfigAddMetrics, add);
  GPUWHY_PARAMS(Profiler_Host_GetConfigImageSize, size);
  GPUWHY_PARAMS(Profiler_Host_GetConfigImage, image);
  GPUWHY_PARAMS(Profiler_Host_GetNumOfPasses, passes);
  add.pHostObject = size.pHostObject = image.pHostObject = open.pHostObject;
  add.ppMetricNames = names.data();
  add.numMetrics = names.size();
  if (cupti_.add_metrics(&add) != CUPTI_SUCCESS || cupti_.config_size(&size) != CUPTI_SUCCESS) return std::nullopt;
  setup.config.resize(size.configImageSize);
  image.configImageSize = passes.configImageSize = setup.config.size();
  image.pConfigImage = passes.pConfigImage = setup.config.data();
  if (cupti_.config_image(&image) != CUPTI_SUCCESS || cupti_.passes(&passes) != CUPTI_SUCCESS) return std::nullopt;
  return passes.numOfPasses == 1 ? std::optional(std::move(setup)) : std::nullopt;
}

bool MetricSet::evaluate(std::span<const std::uint8_t> image, std::size_t index, CounterSample& sample) {
  GPUWHY_PARAMS(Profiler_Host_EvaluateToGpuValues, request);
  request.pHostObject = setup_.host.get();
  request.pCounterDataImage = image.data();
  request.counterDataImageSize = image.size();
  request.rangeIndex = index;
  request.ppMetricNames = names_.data();
  request.numMetrics = names_.size();
  request.pMetricValues = values_.data();
  if (cupti_.evaluate(&request) != CUPTI_SUCCESS) return false;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (std::isfinite(values_[i])) sample.*fields_[i].member = static_cast<float>(values_[i] * fields_[i].scale);
  }
  return true;
}

}  // namespace gpuwhy
