#include "inject/labels/launch_watch.hpp"

#include <cupti.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "inject/nvtx/graph_nodes.hpp"
#include "inject/translator.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::array<CUpti_CallbackId, 6> kCaptureBegins{
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture,        CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,     CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
constexpr std::array<CUpti_CallbackId, 2> kCaptureEnds{CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                                       CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};

LaunchWatch::Call call_of(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const auto with_grid = [&](const auto& in) {
    return LaunchWatch::Call{data.correlationId, data.symbolName, {in.gridDimX, in.gridDimY, in.gridDimZ}};
  };
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      return with_grid(*static_cast<const cuLaunchKernel_params*>(data.functionParams));
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      return with_grid(*static_cast<const cuLaunchCooperativeKernel_params*>(data.functionParams));
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
      if (const auto* config = static_cast<const cuLaunchKernelEx_params*>(data.functionParams)->config) {
        return with_grid(*config);
      }
      [[fallthrough]];
    default:
      return {data.correlationId};
  }
}

}  // namespace

bool LaunchWatch::subscribe() {
  CUpti_SubscriberHandle handle = nullptr;
  if (!cupti_.enable_callback || cupti_.subscribe(&handle, hear, this) != CUPTI_SUCCESS) return false;
  subscription_ = handle;
  for (const auto& [id, name] : sort_calls(cupti_, CUPTI_CB_DOMAIN_DRIVER_API).wanted) {
    const auto has = [&name = name](std::string_view word) { return contains(name, word); };
    if (has("Launch") || has("Synchronize") || has("Memcpy") || has("Memset")) calls_.push_back(id);
  }
  for (const CUpti_CallbackId id : kCaptureBegins) cupti_.enable_callback(1U, handle, CUPTI_CB_DOMAIN_DRIVER_API, id);
  for (const CUpti_CallbackId id : kCaptureEnds) cupti_.enable_callback(1U, handle, CUPTI_CB_DOMAIN_DRIVER_API, id);
  watch_graph_nodes(cupti_, handle);
  return true;
}

void LaunchWatch::watch_calls(bool on) {
  if (!subscription_ || std::exchange(watching_, on) == on) return;
  for (const CUpti_CallbackId id : calls_) {
    cupti_.enable_callback(on ? 1U : 0U, *subscription_, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

void LaunchWatch::unsubscribe() {
  if (subscription_) cupti_.unsubscribe(*std::exchange(subscription_, std::nullopt));
}

void CUPTIAPI LaunchWatch::hear(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) try {
  const LaunchWatch& watch = *static_cast<LaunchWatch*>(self);
  if (hear_of_graph_nodes(watch.cupti_, domain, id, data) || domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  const Listener& listener = watch.listener_;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (std::ranges::count(kCaptureBegins, id) > 0) {
    if (!entering && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS) listener.on_capture(true);
  } else if (std::ranges::count(kCaptureEnds, id) > 0) {
    if (entering) listener.on_capture(false);
  } else if (entering) {
    listener.on_call(call_of(id, call));
  }
} catch (...) {
  return;  // it costs this call's label
}

}  // namespace gpuwhy::inject
