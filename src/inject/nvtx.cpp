// NVTX loads this library, because of NVTX_INJECTION64_PATH, and takes these functions for its own. CUPTI could serve
// NVTX too, but only for one client, and the program's own profiler comes first.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <set>

#include "inject/marks.hpp"

namespace gpuwhy::inject {
namespace {

constexpr int kNoLevel = NVTX_NO_PUSH_POP_TRACKING;
constexpr std::size_t kMostRegisteredBytes = std::size_t{4} << 20;

std::atomic<std::uint64_t> last_range = 0;
std::atomic<std::uintptr_t> last_domain = 0;

// Each thread has a stack of ranges per domain.
std::uint64_t stack_key(nvtxDomainHandle_t domain) {
  return (std::uint64_t{reinterpret_cast<std::uintptr_t>(domain)} << 32 | this_thread()) & ~kStartedRange;
}

const char* name_in(const nvtxEventAttributes_t* attributes) {
  if (attributes == nullptr) return nullptr;
  if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) return attributes->message.ascii;
  if (attributes->messageType != NVTX_MESSAGE_TYPE_REGISTERED) return nullptr;
  return reinterpret_cast<const char*>(attributes->message.registered);
}

int push(nvtxDomainHandle_t domain, const char* name) {
  mark(true, stack_key(domain), name);
  return kNoLevel;
}

int pop(nvtxDomainHandle_t domain) {
  mark(false, stack_key(domain), nullptr);
  return kNoLevel;
}

nvtxRangeId_t start(const char* name) {
  const nvtxRangeId_t id = ++last_range;
  mark(true, kStartedRange | id, name);
  return id;
}

void end(nvtxRangeId_t id) { mark(false, kStartedRange | id, nullptr); }

// The handle is the address of our copy.
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const char* text) noexcept {
  struct Registry {
    std::mutex mutex;
    std::set<std::string> strings;
    std::size_t bytes = 0;
  };
  try {
    static auto* const registry = new Registry;
    const std::scoped_lock lock(registry->mutex);
    if (text == nullptr || registry->bytes > kMostRegisteredBytes) return nullptr;
    const auto [entry, fresh] = registry->strings.insert(text);
    if (fresh) registry->bytes += sizeof(std::string) + entry->size();
    return reinterpret_cast<nvtxStringHandle_t>(const_cast<char*>(entry->c_str()));
  } catch (const std::exception&) {
    return nullptr;
  }
}

// A module's function pointers in the calling library. Those that are left alone do nothing.
class Module {
 public:
  Module(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  template <typename Function>
  void set(unsigned id, Function* function) const {
    if (id < size_ && table_[id] != nullptr) *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

void install(const NvtxExportTableCallbacks& callbacks) {
  using Attributes = const nvtxEventAttributes_t*;
  using Domain = nvtxDomainHandle_t;
  const Module core(callbacks, NVTX_CB_MODULE_CORE);
  core.set(
      NVTX_CBID_CORE_RangePushA, +[](const char* name) { return push(nullptr, name); });
  core.set(
      NVTX_CBID_CORE_RangePushW, +[](const wchar_t*) { return push(nullptr, nullptr); });
  core.set(
      NVTX_CBID_CORE_RangePushEx, +[](Attributes with) { return push(nullptr, name_in(with)); });
  core.set(
      NVTX_CBID_CORE_RangePop, +[] { return pop(nullptr); });
  core.set(NVTX_CBID_CORE_RangeStartA, start);
  core.set(
      NVTX_CBID_CORE_RangeStartEx, +[](Attributes with) { return start(name_in(with)); });
  core.set(NVTX_CBID_CORE_RangeEnd, end);

  const Module domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(
      NVTX_CBID_CORE2_DomainCreateA, +[](const char*) { return reinterpret_cast<Domain>(++last_domain); });
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string);
  domains.set(
      NVTX_CBID_CORE2_DomainRangePushEx, +[](Domain in, Attributes with) { return push(in, name_in(with)); });
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop);
  domains.set(
      NVTX_CBID_CORE2_DomainRangeStartEx, +[](Domain, Attributes with) { return start(name_in(with)); });
  domains.set(
      NVTX_CBID_CORE2_DomainRangeEnd, +[](Domain, nvtxRangeId_t id) { end(id); });
}

}  // namespace
}  // namespace gpuwhy::inject

// Called once by each library in the program that uses NVTX.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) noexcept {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  gpuwhy::inject::install(*callbacks);
  return 1;
}

// For gpuwhy.step() in Python, which has no NVTX of its own: ends the open step, and begins one if it is given a name.
extern "C" void gpuwhy_mark_step(const char* name) noexcept {
  static std::atomic<nvtxRangeId_t> open_step = 0;
  if (const nvtxRangeId_t step = open_step.exchange(0)) gpuwhy::inject::end(step);
  if (name != nullptr) open_step = gpuwhy::inject::start(name);
}
