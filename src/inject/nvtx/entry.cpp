// NVTX loads this library, because of NVTX_INJECTION64_PATH, and takes these functions for its own. CUPTI could serve
// NVTX too, but only for one client, and the program's own profiler comes first.
#include "inject/labels/per_thread.hpp"
#include "inject/marks.hpp"
#include "inject/nvtx/api.hpp"
#include "inject/nvtx/purposes.hpp"
#include "inject/nvtx/store.hpp"
#include "inject/nvtx/xla_domain.hpp"

namespace gpuwhy::inject {
namespace {

using Attributes = const nvtxEventAttributes_t*;
using Domain = nvtxDomainHandle_t;
using Data = const nvtxPayloadData_t*;

constexpr int kNoLevel = NVTX_NO_PUSH_POP_TRACKING;
// A domain's handle is its number, and above that the sign of a library that gpuwhy knows. No address looks like these.
constexpr std::uint64_t kXlaSign = 0x9D5C'71E3, kNcclSign = 0x9D5C'71E4;

std::atomic<std::uint64_t> last_range = 0;
std::atomic<std::uint32_t> last_domain = 0;

Library library_of(Domain domain) {
  const std::uint64_t sign = address_of(domain) >> 32;
  return sign == kXlaSign ? Library::xla : sign == kNcclSign ? Library::nccl : Library::other;
}

// Each thread has a stack of ranges per domain.
std::uint64_t stack_key(Domain domain) { return (address_of(domain) << 32 | this_thread()) & ~kStartedRange; }

// Running out of memory costs what the call would have recorded.
template <typename Action>
auto or_nothing(Action action) noexcept -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception&) {
    outbox().count_dropped(1);
    return decltype(action())();
  }
}

__attribute__((noinline)) Domain create_domain(const char* name) {
  const Address caller = address_of(__builtin_return_address(0));
  const std::string_view text = name != nullptr ? name : "";
  std::uint64_t handle = ++last_domain;
  if (text == "NCCL") handle |= kNcclSign << 32;
  if (text == "TSL") handle = or_nothing([&] { return lend_domain_to_xla(kXlaSign << 32 | handle, caller); });
  return reinterpret_cast<Domain>(handle);  // NOLINT(performance-no-int-to-ptr)
}

// XLA registers a module's title, and then on the same thread all its instructions.
nvtxStringHandle_t register_string(Domain domain, const char* text) {
  if (text == nullptr) return nullptr;
  const StringHandle handle = or_nothing([&] {
    thread_local Shelf::BookId module = 0;
    const LockedStore store;
    if (library_of(domain) != Library::xla) return store->shelf.add(text);
    if (std::string_view(text).starts_with("XlaModule:")) module = store->shelf.open_book();
    return module != 0 ? store->shelf.add(module, text) : store->shelf.add(text);
  });
  return reinterpret_cast<nvtxStringHandle_t>(handle);  // NOLINT(performance-no-int-to-ptr)
}

struct LastName : std::string {};

// It lasts until this thread's next call. A registered one is looked up between windows too, which keeps it.
const char* name_in(Attributes attributes) {
  if (attributes == nullptr) return nullptr;
  if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) return attributes->message.ascii;
  if (attributes->messageType != NVTX_MESSAGE_TYPE_REGISTERED || attributes->message.registered == nullptr)
    return nullptr;
  return or_nothing([&] {
    std::string& name = per_thread<LastName>();
    const LockedStore store;
    const std::optional<std::string_view> text = store->shelf.text(address_of(attributes->message.registered));
    if (!text && outbox().is_open()) store->count_lost_name();
    return name.assign(text.value_or("")).c_str();
  });
}

Data payload_in(Attributes attributes) {
  if (attributes == nullptr || attributes->payloadType != NVTX_PAYLOAD_TYPE_EXT || attributes->reserved0 < 1)
    return nullptr;
  return reinterpret_cast<Data>(attributes->payload.ullValue);  // NOLINT(performance-no-int-to-ptr)
}

Payload read_payload(Library library, Data data) {
  return data != nullptr ? LockedStore()->schemas.read(library, data) : Payload{};
}

int push(Domain domain, const char* name, Data data = nullptr) {
  mark(true, stack_key(domain), name);
  if (const Library library = library_of(domain); library != Library::other) {
    or_nothing([&] { enter_range(library, name != nullptr ? name : "", read_payload(library, data)); });
  }
  return kNoLevel;
}

int pop(Domain domain, Data data = nullptr) {
  if (const Library library = library_of(domain); library != Library::other) {
    or_nothing([&] { leave_range(library, read_payload(library, data)); });
  }
  mark(false, stack_key(domain), nullptr);
  return kNoLevel;
}

nvtxRangeId_t start(const char* name) {
  const nvtxRangeId_t id = ++last_range;
  mark(true, kStartedRange | id, name);
  return id;
}

void end(nvtxRangeId_t id) { mark(false, kStartedRange | id, nullptr); }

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
  domains.set(NVTX_CBID_CORE2_DomainCreateA, create_domain);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string);
  domains.set(
      NVTX_CBID_CORE2_DomainRangePushEx,
      +[](Domain in, Attributes with) { return push(in, name_in(with), payload_in(with)); });
  domains.set(
      NVTX_CBID_CORE2_DomainRangePop, +[](Domain in) { return pop(in); });
  domains.set(
      NVTX_CBID_CORE2_DomainRangeStartEx, +[](Domain, Attributes with) { return start(name_in(with)); });
  domains.set(
      NVTX_CBID_CORE2_DomainRangeEnd, +[](Domain, nvtxRangeId_t id) { end(id); });
}

// A range may begin or end through these and have its other end in the core, as those that make NCCL's communicators
// do.
void install_payloads(const nvtxExtModuleSegment_t& segment) {
  const auto set = [&](std::size_t id, auto* function) {
    if (id < segment.slotCount) segment.functionSlots[id] = reinterpret_cast<std::intptr_t>(function);
  };
  set(
      NVTX3EXT_CBID_nvtxPayloadSchemaRegister, +[](Domain in, const nvtxPayloadSchemaAttr_t* schema) {
        return or_nothing([&] { return LockedStore()->schemas.add(library_of(in), schema); });
      });
  set(
      NVTX3EXT_CBID_nvtxRangePushPayload,
      +[](Domain in, Data data, std::size_t count) { return push(in, nullptr, count > 0 ? data : nullptr); });
  set(
      NVTX3EXT_CBID_nvtxRangePopPayload,
      +[](Domain in, Data data, std::size_t count) { return pop(in, count > 0 ? data : nullptr); });
  set(
      NVTX3EXT_CBID_nvtxRangeEndPayload, +[](Domain, nvtxRangeId_t id, Data, std::size_t) { end(id); });
  set(
      NVTX3EXT_CBID_nvtxDomainIsEnabled, +[](Domain) -> std::uint8_t { return 1; });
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

// Likewise, for each extension of NVTX. The argument's type would hide this function.
extern "C" int InitializeInjectionNvtxExtension(void* extension) noexcept {
  const auto& module = *static_cast<const nvtxExtModuleInfo_t*>(extension);
  const bool is_known =
      module.moduleId == NVTX_EXT_PAYLOAD_MODULEID && module.compatId >> 8 == NVTX_EXT_PAYLOAD_COMPATID >> 8;
  if (is_known && module.segmentsCount > 0) gpuwhy::inject::install_payloads(module.segments[0]);
  return 1;
}

// For gpuwhy.step() in Python, which has no NVTX of its own: ends the open step, and begins one if it is given a name.
extern "C" void gpuwhy_mark_step(const char* name) noexcept {
  static std::atomic<nvtxRangeId_t> open_step = 0;
  if (const nvtxRangeId_t step = open_step.exchange(0)) gpuwhy::inject::end(step);
  if (name != nullptr) open_step = gpuwhy::inject::start(name);
}
