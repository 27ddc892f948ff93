#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include "capture/nvidia/cupti/library.hpp"

namespace gpuwhy::inject {

// The part of CUPTI that traces.
struct CuptiApi : CuptiLibrary {
  GPUWHY_CUPTI(register_buffers, cuptiActivityRegisterCallbacks);
  GPUWHY_CUPTI(enable, cuptiActivityEnable);
  GPUWHY_CUPTI(disable, cuptiActivityDisable);
  GPUWHY_CUPTI(enable_runtime_call, cuptiActivityEnableRuntimeApi);
  GPUWHY_CUPTI(enable_driver_call, cuptiActivityEnableDriverApi);
  GPUWHY_CUPTI(flush, cuptiActivityFlushAll);
  GPUWHY_CUPTI(next_record, cuptiActivityGetNextRecord);
  GPUWHY_CUPTI(dropped_records, cuptiActivityGetNumDroppedRecords);
  GPUWHY_CUPTI(call_name, cuptiGetCallbackName);
  GPUWHY_CUPTI(timestamp, cuptiGetTimestamp);
  GPUWHY_CUPTI(subscribe, cuptiSubscribe);
  GPUWHY_CUPTI(unsubscribe, cuptiUnsubscribe);
  GPUWHY_CUPTI(enable_callback, cuptiEnableCallback);
  GPUWHY_CUPTI(node_id, cuptiGetGraphNodeId);
};

}  // namespace gpuwhy::inject
