#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>

#include "fake_gpu.hpp"

namespace fake_cuda {

std::atomic<void (*)(const Launch&)> on_launch;
std::atomic<void (*)(bool)> on_capture;
std::atomic<void (*)(std::vector<Launch>&)> on_instantiate;
std::atomic<bool> running;

Time now() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

Time step_length(const std::string& key) {
  return 1000 *
         static_cast<Time>(fake_nvml::number({}, key).value_or(fake_nvml::number({}, "step_us").value_or(10'000)));
}

bool is_set(const std::string& key, int gpu) { return fake_nvml::number({gpu}, key).value_or(0) != 0; }

void log(const std::string& line) { std::ofstream(fake_nvml::text({}, "log"), std::ios::app) << line + '\n'; }

CUptiResult planned_failure(const std::string& symbol) {
  if (is_set("crash." + symbol)) fake_nvml::crash();
  while (is_set("hang." + symbol)) usleep(20'000);
  return static_cast<CUptiResult>(static_cast<int>(fake_nvml::number({}, "fail." + symbol).value_or(0)));
}

bool is_missing(const char* symbol) {
  const std::vector<std::string> missing = fake_nvml::list({}, "cupti_missing");
  return std::find(missing.begin(), missing.end(), symbol) != missing.end();
}

namespace {

// NVML's numbers for the GPUs, by ordinal.
std::vector<int> visible_gpus() {
  std::vector<int> gpus;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    for (const std::string& number : fake_nvml::split(visible, ',')) gpus.push_back(std::stoi(number));
  } else {
    while (static_cast<double>(gpus.size()) < fake_nvml::number({}, "gpus"))
      gpus.push_back(static_cast<int>(gpus.size()));
  }
  return gpus;
}

template <typename T, typename Value>
CUresult put(T* to, Value value) {
  *to = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace
}  // namespace fake_cuda

using namespace fake_cuda;

CUresult cuInit(unsigned /*flags*/) {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr) {
    reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  }
  running = true;
  return visible_gpus().empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* version) {
  return put(version, fake_nvml::number({}, "cuda_version").value_or(13000));
}
CUresult cuDeviceGetCount(int* count) { return put(count, visible_gpus().size()); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return put(device, visible_gpus().at(ordinal)); }
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice gpu) {
  return put(bytes, *fake_nvml::number({gpu}, "mem_total"));
}

CUresult cuDeviceGetName(char* name, int size, CUdevice gpu) {
  std::snprintf(name, size, "%s", fake_nvml::text({gpu}, "name").c_str());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice gpu) {
  *uuid = {};
  return put(&uuid->bytes[3], gpu);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice gpu) {
  const auto compute = static_cast<int>(*fake_nvml::number({gpu}, "compute"));
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, compute / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, compute % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
       1000 * static_cast<int>(fake_nvml::number({gpu}, "max_mem_mhz").value_or(0))},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, static_cast<int>(fake_nvml::number({gpu}, "bus_bits").value_or(0))},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, static_cast<int>(fake_nvml::number({gpu}, "boost_khz").value_or(0))},
  };
  return values.contains(attribute) ? put(value, values.at(attribute)) : CUDA_ERROR_INVALID_VALUE;
}
