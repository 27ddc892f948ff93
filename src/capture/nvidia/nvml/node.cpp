#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>
#include <variant>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/nvidia/nvml/nvml.hpp"
#include "capture/nvidia/nvml/queries.hpp"

namespace gpuwhy {
namespace {

[[noreturn]] void no_gpu(const std::string& why, std::string remedy) {
  throw Error("no NVIDIA GPU was found: " + why, std::move(remedy), Exit::unavailable);
}

std::string text_of(nvmlReturn_t result) {
  auto* const error_string = nvml_api().library.find<decltype(nvmlErrorString)>("nvmlErrorString");
  return error_string != nullptr ? error_string(result) : "NVML error " + std::to_string(result);
}

bool is_index(std::string_view entry) {
  return !entry.empty() && entry.find_first_not_of("0123456789") == std::string_view::npos;
}

// An entry is a position, the start of a UUID, or a MIG instance, which stands for its board.
bool is_named(NvmlGpu& gpu, std::size_t position, std::string_view entry) {
  if (is_index(entry)) return parse_number(entry) == static_cast<double>(position);
  if (entry.starts_with("MIG-GPU-")) entry = split(entry.substr(4), '/').front();  // before driver 470
  if (entry.starts_with("GPU-")) return gpu.info().uuid.starts_with(entry);
  if (!entry.starts_with("MIG-")) return false;
  const std::vector<MigReading> instances = gpu.mig_instances();
  return std::ranges::any_of(instances, [&](const MigReading& instance) { return instance.uuid.starts_with(entry); });
}

// As in CUDA, the list ends at the first entry that does not name exactly one GPU.
std::vector<NvmlGpu> select_visible(std::vector<NvmlGpu> gpus, std::string_view list) {
  std::vector<std::size_t> chosen;
  for (const std::string_view entry : split(list, ',')) {
    std::vector<std::size_t> named;
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      if (is_named(gpus[i], i, trim(entry))) named.push_back(i);
    }
    if (named.size() != 1) break;
    if (std::ranges::find(chosen, named.front()) == chosen.end()) chosen.push_back(named.front());
  }
  std::vector<NvmlGpu> visible;
  visible.reserve(chosen.size());
  for (const std::size_t i : chosen) visible.push_back(std::move(gpus[i]));
  return visible;
}

// NVML numbers GPUs by PCI address, and CUDA by speed unless told otherwise.
bool numbering_may_differ(const std::vector<NvmlGpu>& gpus, std::string_view list) {
  if (!is_index(trim(list.substr(0, list.find(',')))) || environment("CUDA_DEVICE_ORDER") == "PCI_BUS_ID") return false;
  return std::ranges::any_of(gpus, [&](const NvmlGpu& gpu) { return gpu.info().name != gpus.front().info().name; });
}

void keep_visible(NvmlNode& node) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return;
  if (numbering_may_differ(node.gpus, list)) {
    node.warnings.add(
        WarningId::ambiguous_gpus,
        "this node mixes GPU models, so CUDA may number them differently: set CUDA_DEVICE_ORDER=PCI_BUS_ID");
  }
  node.gpus = select_visible(std::move(node.gpus), list);
  if (node.gpus.empty()) {
    no_gpu(fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" names none of this node's", list), "correct or unset it");
  }
}

std::variant<NvmlGpu, std::string> open_gpu(unsigned index) {
  nvmlDevice_t handle = nullptr;
  const nvmlReturn_t result = nvml_api().handle(index, &handle);
  if (result != NVML_SUCCESS) return text_of(result);
  return NvmlGpu(handle, static_cast<int>(index));
}

void open_gpus(NvmlNode& node, unsigned count, std::optional<Nanoseconds> patience) {
  for (unsigned i = 0; i < count; ++i) {
    std::packaged_task task([i] { return open_gpu(i); });
    auto opening = task.get_future();
    patience ? std::thread(std::move(task)).detach() : task();
    const bool answered = opening.wait_for(std::chrono::nanoseconds(patience.value_or(0))) == std::future_status::ready;
    auto opened = answered ? opening.get() : std::string("it does not answer");
    if (auto* gpu = std::get_if<NvmlGpu>(&opened)) {
      node.gpus.push_back(std::move(*gpu));
    } else {
      ++node.unopened;
      node.warnings.add(WarningId::no_telemetry, "GPU {} is left out: {}", i, std::get<std::string>(opened));
    }
  }
}

}  // namespace

NvmlNode open_nvml(GpuScope scope, std::optional<Nanoseconds> patience) {
  const NvmlApi& api = nvml_api();
  if (!api.library) no_gpu(api.library.failure(), "install NVIDIA's driver, or give the container a GPU");
  unsigned count = 0;
  nvmlReturn_t result = api.init();
  if (result == NVML_SUCCESS) result = api.count(&count);
  if (result != NVML_SUCCESS) no_gpu("NVML says \"" + text_of(result) + '"', "check that nvidia-smi works");

  NvmlNode node{query_text<NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE>(api.driver_version)};
  open_gpus(node, count, patience);
  if (node.gpus.empty()) {
    no_gpu(count == 0 ? "the driver lists none" : node.warnings.front().text, "check that nvidia-smi works");
  }
  if (scope == GpuScope::visible) keep_visible(node);
  return node;
}

}  // namespace gpuwhy
