#include "inject/translator.hpp"

#include <algorithm>

#include "capture/clock.hpp"
#include "inject/nvtx/graph_nodes.hpp"
#include "inject/outbox.hpp"

namespace gpuwhy::inject {
namespace {

using record::KernelOrCopy;

// Later versions of a record only add fields at the end, so CUPTI 12.0's layouts read those of 12 and 13 alike.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;

KernelOrCopy kernel_work(const KernelRecord& kernel) {
  const auto triple = [](std::uint32_t x, std::uint32_t y, std::uint32_t z) { return std::array{x, y, z}; };
  KernelOrCopy work;
  work.grid = triple(kernel.gridX, kernel.gridY, kernel.gridZ);
  work.block = triple(kernel.blockX, kernel.blockY, kernel.blockZ);
  work.registers = kernel.registersPerThread;
  work.shared_bytes = static_cast<std::uint32_t>(kernel.staticSharedMemory) + kernel.dynamicSharedMemory;
  return work;
}

KernelOrCopy transfer(EventKind kind, std::uint64_t bytes) {
  KernelOrCopy work;
  work.kind = kind;
  work.bytes = bytes;
  return work;
}

std::pair<EventKind, std::string_view> direction_of(const CopyRecord& copy) {
  switch (copy.copyKind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return {EventKind::copy_to_device, "Memcpy HtoD"};
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return {EventKind::copy_to_host, "Memcpy DtoH"};
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return {EventKind::copy_to_host, "Memcpy HtoH"};
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return {EventKind::copy_peer, "Memcpy PtoP"};
    default:
      return {EventKind::copy_on_device, "Memcpy DtoD"};
  }
}

}  // namespace

CallNames sort_calls(const CuptiApi& cupti, CUpti_CallbackDomain domain) {
  constexpr CUpti_CallbackId kMostIds = 2000;
  constexpr std::array kWords{"Launch", "Synchronize", "Memcpy", "Memset",
                              "alloc",  "Alloc",       "Free",   "GraphInstantiate"};
  CallNames names;
  for (CUpti_CallbackId id = 1; id < kMostIds; ++id) {
    const char* text = nullptr;
    if (cupti.call_name(domain, id, &text) != CUPTI_SUCCESS || text == nullptr) continue;
    const std::string_view name = text;
    const auto has = [&](const char* word) { return name.find(word) != std::string_view::npos; };
    if (std::ranges::none_of(kWords, has) || has("Node") || has("Get")) {
      names.unwanted.push_back(id);
    } else {
      names.wanted.emplace(id, name.substr(0, name.find('_', 2)));  // without suffixes such as _ptsz and _v7000
    }
  }
  return names;
}

// CUPTI's clock is the wall clock, except under WSL.
std::optional<std::uint64_t> clock_offset(const CuptiApi& cupti) {
  std::uint64_t now = 0;
  if (cupti.timestamp(&now) != CUPTI_SUCCESS) return 0;
  const auto near = [&](Nanoseconds time, Nanoseconds slack) { return time - now + slack < std::uint64_t{2} * slack; };
  if (near(wall_time(), 60 * kSecond)) return 0;
  return near(read_clock(CLOCK_MONOTONIC_RAW), 5 * kSecond) ? std::optional(wall_time() - now) : std::nullopt;
}

bool repeats_call(const CUpti_Activity& record, const CUpti_Activity* previous) {
  const bool is_call = record.kind == CUPTI_ACTIVITY_KIND_RUNTIME || record.kind == CUPTI_ACTIVITY_KIND_DRIVER;
  if (!is_call || previous == nullptr || previous->kind != record.kind) return false;
  const auto& call = reinterpret_cast<const CUpti_ActivityAPI&>(record);
  const auto& before = reinterpret_cast<const CUpti_ActivityAPI&>(*previous);
  return call.cbid == before.cbid && call.correlationId == before.correlationId;
}

Translator::Translator(const CuptiApi& cupti)
    : runtime_calls_(sort_calls(cupti, CUPTI_CB_DOMAIN_RUNTIME_API)),
      driver_calls_(sort_calls(cupti, CUPTI_CB_DOMAIN_DRIVER_API)),
      clock_offset_(clock_offset(cupti).value_or(0)) {}

template <typename Record>
bool Translator::add_work(const Record& from, KernelOrCopy work, std::string_view name) const {
  if (from.start == 0 || from.end == 0) return false;
  work.start.ns = static_cast<Nanoseconds>(from.start + clock_offset_);
  work.duration = from.end - from.start;
  work.in_graph = from.graphId != 0;
  work.gpu = from.deviceId;
  work.stream = from.streamId;
  work.correlation = from.correlationId;
  outbox().add(work, name, work.in_graph ? node_with(from.graphNodeId) : record::Node{});
  return true;
}

void Translator::add_call(const CUpti_ActivityAPI& call, const CallNames& names) const {
  const auto name = names.wanted.find(CUpti_CallbackId{call.cbid});
  if (name == names.wanted.end() || call.start == 0 || call.end == 0) return;
  const record::Time start{static_cast<Nanoseconds>(call.start + clock_offset_)};
  outbox().add(record::Call{start, call.end - call.start, 0, call.threadId, call.correlationId}, name->second);
}

bool Translator::add(const CUpti_Activity& activity) const {
  switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = reinterpret_cast<const KernelRecord&>(activity);
      return add_work(kernel, kernel_work(kernel), kernel.name != nullptr ? kernel.name : "unnamed kernel");
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = reinterpret_cast<const CopyRecord&>(activity);
      const auto [kind, name] = direction_of(copy);
      KernelOrCopy work = transfer(kind, copy.bytes);
      work.pageable =
          copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
      return add_work(copy, work, name);
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2: {
      const auto& copy = reinterpret_cast<const PeerCopyRecord&>(activity);
      return add_work(copy, transfer(EventKind::copy_peer, copy.bytes), "Memcpy PtoP");
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = reinterpret_cast<const MemsetRecord&>(activity);
      return add_work(fill, transfer(EventKind::memset, fill.bytes), "Memset");
    }
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      add_call(reinterpret_cast<const CUpti_ActivityAPI&>(activity), runtime_calls_);
      return true;
    case CUPTI_ACTIVITY_KIND_DRIVER:
      add_call(reinterpret_cast<const CUpti_ActivityAPI&>(activity), driver_calls_);
      return true;
    default:
      return true;
  }
}

}  // namespace gpuwhy::inject
