#pragma once

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include "capture/nvidia/cupti/library.hpp"

// Declares one of CUPTI's parameter blocks, which begin with their own size.
#define GPUWHY_PARAMS(type, name) CUpti_##type##_Params name = {CUpti_##type##_Params_STRUCT_SIZE}

namespace gpuwhy {

// The part of CUPTI that samples counters.
struct SamplingApi : CuptiLibrary {
  GPUWHY_CUPTI(initialize, cuptiProfilerInitialize);
  GPUWHY_CUPTI(chip_name, cuptiDeviceGetChipName);
  GPUWHY_CUPTI(availability, cuptiPmSamplingGetCounterAvailability);
  GPUWHY_CUPTI(open_host, cuptiProfilerHostInitialize);
  GPUWHY_CUPTI(close_host, cuptiProfilerHostDeinitialize);
  GPUWHY_CUPTI(add_metrics, cuptiProfilerHostConfigAddMetrics);
  GPUWHY_CUPTI(config_size, cuptiProfilerHostGetConfigImageSize);
  GPUWHY_CUPTI(config_image, cuptiProfilerHostGetConfigImage);
  GPUWHY_CUPTI(passes, cuptiProfilerHostGetNumOfPasses);
  GPUWHY_CUPTI(evaluate, cuptiProfilerHostEvaluateToGpuValues);
  GPUWHY_CUPTI(enable, cuptiPmSamplingEnable);
  GPUWHY_CUPTI(disable, cuptiPmSamplingDisable);
  GPUWHY_CUPTI(configure, cuptiPmSamplingSetConfig);
  GPUWHY_CUPTI(image_size, cuptiPmSamplingGetCounterDataSize);
  GPUWHY_CUPTI(reset_image, cuptiPmSamplingCounterDataImageInitialize);
  GPUWHY_CUPTI(start, cuptiPmSamplingStart);
  GPUWHY_CUPTI(stop, cuptiPmSamplingStop);
  GPUWHY_CUPTI(decode, cuptiPmSamplingDecodeData);
  GPUWHY_CUPTI(image_info, cuptiPmSamplingGetCounterDataInfo);
  GPUWHY_CUPTI(sample_info, cuptiPmSamplingCounterDataGetSampleInfo);

  // Throws CountersUnavailable, with what the user can do about it, unless the call succeeded.
  void check(CUptiResult result) const;
};

}  // namespace gpuwhy
