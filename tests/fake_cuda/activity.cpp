// The part of CUPTI that traces.
#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <mutex>
#include <utility>

#include "fake_gpu.hpp"

namespace fake_cuda {
namespace {

constexpr std::size_t kRecordBytes = sizeof(CUpti_ActivityKernel9);  // the largest
constexpr CUpti_CallbackId kLaunchCall = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;
constexpr CUpti_CallbackId kGraphCall = CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000;
constexpr CUpti_CallbackId kDriverLaunch = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
constexpr CUpti_CallbackId kDriverGraph = CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch;

// The mutex guards the buffer. As in the real one, kinds can be switched while a thread waits for a buffer.
struct Tracing {
  std::recursive_mutex mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::atomic<CUpti_CallbackFunc> subscriber = nullptr;
  void* subscriber_data = nullptr;
  std::array<std::atomic<bool>, CUPTI_DRIVER_TRACE_CBID_SIZE> subscribed{};
  std::atomic<bool> hears_of_nodes = false;
  std::atomic<CUpti_TimestampCallbackFunc> clock = nullptr;
  std::atomic<bool> kernels = false, memsets = false, calls = false, hooked = false;
  std::uint8_t* buffer = nullptr;
  std::size_t size = 0, used = 0;
  Time last_end = 0;
  std::uint32_t launches = 0;
};

Tracing& tracing() {
  static auto* const instance = new Tracing;
  return *instance;
}

template <typename Change>
CUptiResult change(Change body) {
  const std::lock_guard lock(tracing().mutex);
  body(tracing());
  return CUPTI_SUCCESS;
}

void flush(Tracing& state) {
  if (state.buffer != nullptr) state.complete(nullptr, 0, state.buffer, state.size, std::exchange(state.used, 0));
  state.buffer = nullptr;
}

template <typename Record>
void add(Tracing& state, Record record, CUpti_ActivityKind kind, Time start, Time end) {
  const std::lock_guard lock(state.mutex);
  if (state.used + kRecordBytes > state.size) flush(state);
  if (std::size_t most = 0; state.buffer == nullptr) {
    state.request(&state.buffer, &state.size, &most);
    if (most > 0) state.size = most * kRecordBytes;
  }
  state.last_end = std::max(state.last_end, end);
  record.kind = kind;
  record.start = start;
  record.end = end;
  record.correlationId = state.launches;
  std::memcpy(state.buffer + state.used, &record, sizeof record);
  state.used += kRecordBytes;
}

void add_work(Tracing& state, Launch launch) {
  if (launch.kernel == nullptr) {
    CUpti_ActivityMemcpy5 copy{};
    copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    copy.bytes = 4;
    copy.deviceId = launch.gpu;
    return add(state, copy, CUPTI_ACTIVITY_KIND_MEMCPY, launch.start, launch.end);
  }
  if (state.launches % 100 == 0 && is_set("bogus_kernels")) {
    launch = state.launches % 200 == 0 ? Launch{launch.kernel, launch.gpu, launch.end, launch.start}
                                       : Launch{launch.kernel, launch.gpu, 5, 7};
  }
  CUpti_ActivityKernel9 kernel{};
  kernel.name = launch.kernel;
  kernel.deviceId = launch.gpu;
  kernel.graphId = launch.way == Launch::Way::alone ? 0 : 1;
  kernel.graphNodeId = launch.node;
  kernel.gridX = static_cast<int>(launch.grid);
  kernel.blockX = 256;
  kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 1;
  add(state, kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, launch.start, launch.end);
}

void tell_subscriber(
    CUpti_CallbackId id, const Launch& launch = {}, const std::function<void()>& inside = [] {}) {
  Tracing& state = tracing();
  const CUpti_CallbackFunc subscriber = state.subscriber;
  if (subscriber == nullptr || !state.subscribed[id]) return;
  const cuLaunchKernel_params parameters{nullptr, launch.grid, 1, 1};
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{};
  data.functionParams = &parameters;
  data.functionReturnValue = &result;
  data.symbolName = launch.kernel;
  data.correlationId = state.launches;
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    data.callbackSite = site;
    subscriber(state.subscriber_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    if (site == CUPTI_API_ENTER) inside();
  }
}

// A node's handle is the address of its id.
void tell_of_node(CUpti_CallbackId event, std::uint64_t& node, std::uint64_t original = 0) {
  const CUpti_CallbackFunc subscriber = tracing().subscriber;
  if (subscriber == nullptr || !tracing().hears_of_nodes) return;
  CUpti_GraphData graph{};
  graph.node = reinterpret_cast<CUgraphNode>(&node);
  graph.originalNode = reinterpret_cast<CUgraphNode>(&original);
  CUpti_ResourceData data{};
  data.resourceDescriptor = &graph;
  subscriber(tracing().subscriber_data, CUPTI_CB_DOMAIN_RESOURCE, event, &data);
}

// Every other node is treated as one of a child graph, whose copy gets yet another id without a word.
void instantiate(std::vector<Launch>& graph) {
  constexpr std::uint64_t kNextGraph = std::uint64_t{1} << 32;
  tell_subscriber(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, {}, [&] {
    for (Launch& launch : graph) {
      std::uint64_t original = std::exchange(launch.node, launch.node + kNextGraph);
      tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, launch.node);
      tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, launch.node, original);
      tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, original);
      launch.node += launch.node % 2 * kNextGraph;
    }
  });
}

void tell_of_capture(bool begins) {
  tell_subscriber(begins ? CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2
                         : CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture);
}

// A thread whose launch began with the driver's hooks in, and ended without, seems to be in that launch for good.
void trace(const Launch& launch) {
  static const auto launch_us = static_cast<useconds_t>(fake_nvml::number({}, "launch_us").value_or(0));
  static const auto record_us = static_cast<useconds_t>(fake_nvml::number({}, "record_us").value_or(0));
  thread_local int depth = 0;
  Tracing& state = tracing();
  if (launch.way == Launch::Way::in_graph) return state.kernels ? add_work(state, launch) : void();
  const bool opens_graph = launch.way == Launch::Way::opens_graph;
  ++state.launches;
  tell_subscriber(opens_graph ? kDriverGraph : kDriverLaunch, launch);
  if (std::uint64_t node = launch.node; launch.way == Launch::Way::captured) {
    return tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node);
  }
  if ((state.kernels || state.memsets) && ++depth == 1 && state.kernels) {
    if (record_us > 0) usleep(record_us);
    add_work(state, launch);
  }
  if (launch_us > 0) usleep(launch_us);
  if (state.kernels || state.memsets) depth = std::max(depth - 1, 0);
  CUpti_ActivityAPI call{};
  call.cbid = opens_graph ? kGraphCall : kLaunchCall;
  call.threadId = static_cast<std::uint32_t>(pthread_self());
  const Time called = launch.called != 0 ? launch.called : launch.start - 4000;
  if (state.calls) add(state, call, CUPTI_ACTIVITY_KIND_RUNTIME, called, called + 3000);
}

CUptiResult switch_kind(CUpti_ActivityKind kind, bool on) {
  on_launch = trace;
  Tracing& state = tracing();
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) state.calls = on;
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME && on) log("hook every call");
  if (kind == CUPTI_ACTIVITY_KIND_MEMSET) state.memsets = on;
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    state.kernels = on;
    log(on ? "trace" : "rest");
  }
  return CUPTI_SUCCESS;
}

}  // namespace
}  // namespace fake_cuda

using namespace fake_cuda;

FAKE_CUPTI(cuptiGetVersion, std::uint32_t* version) {
  *version = static_cast<std::uint32_t>(fake_nvml::number({}, "cupti_version").value_or(CUPTI_API_VERSION));
  return CUPTI_SUCCESS;
}
FAKE_CUPTI(cuptiGetCallbackName, CUpti_CallbackDomain domain, std::uint32_t id, const char** name) {
  *name = nullptr;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id == kLaunchCall) *name = "cudaLaunchKernel_v7000";
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id == kGraphCall) *name = "cudaGraphLaunch_v10000";
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == kDriverLaunch) *name = "cuLaunchKernel";
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == kDriverGraph) *name = "cuGraphLaunch";
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
FAKE_CUPTI(cuptiGetTimestamp, std::uint64_t* time) {
  const CUpti_TimestampCallbackFunc clock = tracing().clock;
  *time = clock != nullptr ? clock() : now();
  return CUPTI_SUCCESS;
}
FAKE_CUPTI(cuptiActivityEnable, CUpti_ActivityKind kind) { return switch_kind(kind, true); }
FAKE_CUPTI(cuptiActivityDisable, CUpti_ActivityKind kind) { return switch_kind(kind, false); }
// As with the real one, this cannot add a hook once CUDA is running.
FAKE_CUPTI(cuptiActivityEnableRuntimeApi, CUpti_CallbackId id, std::uint8_t on) {
  if (id != kLaunchCall) return CUPTI_SUCCESS;
  Tracing& state = tracing();
  state.hooked = state.hooked || !running;
  state.calls = state.hooked && on != 0;
  return CUPTI_SUCCESS;
}
FAKE_CUPTI(cuptiActivityEnableDriverApi, CUpti_CallbackId, std::uint8_t) { return CUPTI_SUCCESS; }
// A buffer stays while work in it is far from finished.
FAKE_CUPTI(cuptiActivityFlushAll, std::uint32_t forced) {
  return change([&](Tracing& state) {
    if (forced != 0 || state.last_end < now() + 200'000'000) flush(state);
  });
}
FAKE_CUPTI(cuptiActivityGetNumDroppedRecords, CUcontext, std::uint32_t, std::size_t* dropped) {
  *dropped = static_cast<std::size_t>(fake_nvml::number({}, "dropped").value_or(0));
  return CUPTI_SUCCESS;
}
FAKE_CUPTI(cuptiUnsubscribe, CUpti_SubscriberHandle) {
  return change([](Tracing& state) {
    state.subscriber = nullptr;
    for (std::atomic<bool>& each : state.subscribed) each = false;
    state.hears_of_nodes = false;
  });
}
FAKE_CUPTI(cuptiEnableCallback, std::uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
           CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return change([&](Tracing& state) { state.hears_of_nodes = on != 0; });
  on_instantiate = instantiate;
  on_launch = trace;
  on_capture = tell_of_capture;
  tracing().subscribed.at(id) = on != 0;
  if (id == kDriverLaunch) log(on != 0 ? "label" : "stop labelling");
  return CUPTI_SUCCESS;
}

// Not through the settings, which are too slow to read for every node and record.
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id) {
  *id = *reinterpret_cast<std::uint64_t*>(node);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + kRecordBytes;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

// Plain functions, as in the real one, since gpuwhy redirects them.
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback, void* data) {
  const std::lock_guard lock(tracing().mutex);
  if (tracing().subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  tracing().subscriber_data = data;
  tracing().subscriber = callback;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  tracing().clock = clock;
  return CUPTI_SUCCESS;
}
// The buffer in use stays in use, and goes to the new client.
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return change([&](Tracing& state) {
    state.request = request;
    state.complete = complete;
  });
}
