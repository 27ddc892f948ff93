#include "capture/nvidia/cupti/counter_sampler.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/statistics.hpp"
#include "capture/clock.hpp"
#include "capture/nvidia/cuda/api.hpp"
#include "capture/nvidia/cupti/metric_set.hpp"

namespace gpuwhy {
namespace {

// The image has room for a late wake-up. It takes 77 KB a sample on an H100.
constexpr std::uint32_t kImageSamples = CounterSampler::kSamplesPerBurst * 3 / 2;
constexpr std::size_t kHardwareBufferBytes = std::size_t{128} << 20;

SamplingApi load_api(const std::string& path, const CudaDriver& driver) {
  std::optional<CuptiLibrary> cupti =
      path.empty() ? load_cupti(cupti_folders(), cuda_version(driver)) : load_cupti_file(path);
  if (!cupti) throw CountersUnavailable("CUPTI 12 or 13 was not found", kHowToGetCupti);
  return SamplingApi{std::move(*cupti)};
}

// Turing and the A100 count their interval in cycles of a clock that varies around 1.2 GHz.
bool counts_cycles(const DeviceInfo& gpu) {
  return gpu.compute_major.value_or(9) * 10 + gpu.compute_minor.value_or(0) <= 80;
}

struct Slot {
  std::size_t index;
  Interval time;
};

// Keeps the samples that have the usual length and lie in the burst. The first never does: it covers the pause before.
void keep_possible(std::vector<Slot>& slots, Interval burst, double tolerance) {
  constexpr Nanoseconds kClockSlack = 60 * kSecond;
  std::erase_if(slots, [&](const Slot& slot) {
    return slot.time.start < burst.start - kClockSlack || slot.time.end > burst.end + kClockSlack ||
           slot.time.end <= slot.time.start;
  });
  if (slots.empty()) return;
  std::vector<double> lengths;
  lengths.reserve(slots.size());
  for (const Slot& slot : slots) lengths.push_back(static_cast<double>(slot.time.length()));
  const double usual = quantile(std::move(lengths), 0.5);
  std::erase_if(slots, [&](const Slot& slot) { return std::abs(slot.time.length() / usual - 1) > tolerance; });
}

}  // namespace

class CounterSampler::State {
 public:
  explicit State(const std::string& cupti_path) : cupti_(load_api(cupti_path, driver_)) {
    if (!cupti_.enable) cupti_.check(CUPTI_ERROR_API_NOT_IMPLEMENTED);
    if (const CUresult result = driver_.cuInit(0); result != CUDA_SUCCESS) {
      throw CountersUnavailable("CUDA does not start (error " + std::to_string(result) + ")",
                                "check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }
    gpus_ = cuda_devices(driver_);
    GPUWHY_PARAMS(Profiler_Initialize, initialize);
    cupti_.check(cupti_.initialize(&initialize));
  }

  CounterBurst sample(const std::string& uuid, Nanoseconds interval, const std::function<void(Nanoseconds)>& wait) {
    const std::size_t ordinal = ordinal_of(uuid);
    if (session_ == nullptr || ordinal != ordinal_ || interval != interval_) acquire(ordinal, interval);
    reset_image();
    GPUWHY_PARAMS(PmSampling_Start, start);
    GPUWHY_PARAMS(PmSampling_Stop, stop);
    start.pPmSamplingObject = stop.pPmSamplingObject = session_;
    const Nanoseconds began = wall_time();
    cupti_.check(cupti_.start(&start));
    wait(interval * kSamplesPerBurst);
    cupti_.check(cupti_.stop(&stop));
    return decode({began, wall_time()});
  }

  void release() {
    if (session_ == nullptr) return;
    GPUWHY_PARAMS(PmSampling_Disable, disable);
    disable.pPmSamplingObject = std::exchange(session_, nullptr);
    cupti_.disable(&disable);
    image_ = std::vector<std::uint8_t>();
  }

 private:
  std::size_t ordinal_of(const std::string& uuid) const {
    const auto gpu = std::ranges::find_if(gpus_, [&](const DeviceInfo& info) { return info.uuid == uuid; });
    if (gpu != gpus_.end()) return gpu - gpus_.begin();
    throw CountersUnavailable(
        "CUDA does not show gpuwhy the GPU " + uuid,
        "set CUDA_VISIBLE_DEVICES for gpuwhy and the program alike; MIG instances have no counters");
  }

  void acquire(std::size_t ordinal, Nanoseconds interval) {
    release();
    metrics_ = &metrics_by_model_.try_emplace(gpus_[ordinal].name, cupti_, ordinal).first->second;
    GPUWHY_PARAMS(PmSampling_Enable, enable);
    enable.deviceIndex = ordinal;
    cupti_.check(cupti_.enable(&enable));
    session_ = enable.pPmSamplingObject;
    ordinal_ = ordinal;
    interval_ = interval;
    configure();

    GPUWHY_PARAMS(PmSampling_GetCounterDataSize, size);
    size.pPmSamplingObject = session_;
    size.pMetricNames = metrics_->names().data();
    size.numMetrics = metrics_->names().size();
    size.maxSamples = kImageSamples;
    cupti_.check(cupti_.image_size(&size));
    image_.resize(size.counterDataSize);
  }

  void configure() {
    GPUWHY_PARAMS(PmSampling_SetConfig, config);
    if (cupti_.version < kCupti13_0)
      config.structSize = offsetof(CUpti_PmSampling_SetConfig_Params, hwBufferAppendMode);
    config.pPmSamplingObject = session_;
    config.configSize = metrics_->config().size();
    config.pConfig = metrics_->config().data();
    config.hardwareBufferSize = kHardwareBufferBytes;
    const bool cycles = counts_cycles(gpus_[ordinal_]);
    config.samplingInterval = cycles ? interval_ * 6 / 5 : interval_;
    config.triggerMode =
        cycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
    cupti_.check(cupti_.configure(&config));
  }

  void reset_image() {
    GPUWHY_PARAMS(PmSampling_CounterDataImage_Initialize, reset);
    reset.pPmSamplingObject = session_;
    reset.counterDataSize = image_.size();
    reset.pCounterData = image_.data();
    cupti_.check(cupti_.reset_image(&reset));
  }

  std::vector<Slot> decoded_slots() const {
    GPUWHY_PARAMS(PmSampling_GetCounterDataInfo, info);
    GPUWHY_PARAMS(PmSampling_CounterData_GetSampleInfo, slot);
    info.pCounterDataImage = slot.pCounterDataImage = image_.data();
    info.counterDataImageSize = slot.counterDataImageSize = image_.size();
    slot.pPmSamplingObject = session_;
    cupti_.check(cupti_.image_info(&info));
    std::vector<Slot> slots;
    for (slot.sampleIndex = 0; slot.sampleIndex < info.numCompletedSamples; ++slot.sampleIndex) {
      cupti_.check(cupti_.sample_info(&slot));
      slots.push_back({slot.sampleIndex,
                       {static_cast<Nanoseconds>(slot.startTimestamp), static_cast<Nanoseconds>(slot.endTimestamp)}});
    }
    return slots;
  }

  CounterBurst decode(Interval time) {
    GPUWHY_PARAMS(PmSampling_DecodeData, decode);
    decode.pPmSamplingObject = session_;
    decode.pCounterDataImage = image_.data();
    decode.counterDataImageSize = image_.size();
    const CUptiResult result = cupti_.decode(&decode);
    CounterBurst burst;
    if (result == CUPTI_ERROR_OUT_OF_MEMORY || decode.overflow != 0) {
      burst.overflowed = true;
    } else {
      cupti_.check(result);
      std::vector<Slot> slots = decoded_slots();
      const std::size_t decoded = slots.size();
      keep_possible(slots, time, counts_cycles(gpus_[ordinal_]) ? 0.5 : 0.1);
      for (const Slot& slot : slots) {
        CounterSample sample{slot.time.start, slot.time.end};
        if (metrics_->evaluate(image_, slot.index, sample)) burst.samples.push_back(sample);
      }
      // The first sample, and the last one that stopping cuts short, are no loss.
      burst.dropped = std::max<std::size_t>(decoded - burst.samples.size(), 2) - 2;
      burst.overflowed = decode.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
    }
    // What an overflow leaves in the hardware's buffer would spoil every later burst of this session.
    if (burst.overflowed) release();
    return burst;
  }

  CudaDriver driver_;
  SamplingApi cupti_;
  std::vector<DeviceInfo> gpus_;  // by ordinal
  std::map<std::string, MetricSet> metrics_by_model_;

  CUpti_PmSampling_Object* session_ = nullptr;
  std::size_t ordinal_ = 0;
  Nanoseconds interval_ = 0;
  MetricSet* metrics_ = nullptr;
  std::vector<std::uint8_t> image_;
};

CounterSampler::CounterSampler(const std::string& cupti_path) : state_(std::make_unique<State>(cupti_path)) {}

CounterSampler::~CounterSampler() { release(); }

CounterBurst CounterSampler::sample(const std::string& uuid, Nanoseconds interval,
                                    const std::function<void(Nanoseconds)>& wait) {
  try {
    return state_->sample(uuid, interval, wait);
  } catch (const CountersUnavailable&) {
    release();
    throw;
  }
}

void CounterSampler::release() { state_->release(); }

void CounterSampler::sleep_for(Nanoseconds time) { usleep(time / kMicrosecond); }

}  // namespace gpuwhy
