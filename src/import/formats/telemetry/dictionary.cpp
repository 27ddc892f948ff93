#include "import/formats/telemetry/dictionary.hpp"

#include <algorithm>
#include <vector>

#include "model/dcgm_fields.hpp"
#include "model/xid.hpp"

namespace gpuwhy::telemetry {
namespace {

using enum Metric;
using enum Source;

// With a metric, the column says for what share of the time the reason held.
constexpr Meaning flag(std::uint32_t bit, Metric share = throttle_reasons) { return {Role::throttle_flag, share, bit}; }
constexpr Meaning kFreeMemory{Role::free_memory, memory_used_bytes};
constexpr Meaning kReservedMemory{Role::reserved_memory, memory_used_bytes};
constexpr Meaning kRemapFailure{Role::remap_failure, uncorrected_memory_errors};
constexpr Meaning demands(Recovery recovery) {
  return {Role::recovery_flag, count_, static_cast<std::uint32_t>(recovery)};
}

// clang-format off
constexpr Entry kEntries[] = {
  // nvidia-smi --query-gpu; with "nvidia_smi_" in front, also the CloudWatch agent, Telegraf and nvidia_gpu_exporter.
  {nvidia_smi, gpu_util, "%", "utilization.gpu"},
  {nvidia_smi, memory_util, "%", "utilization.memory"},
  {nvidia_smi, encoder_util, "%", "utilization.encoder"},
  {nvidia_smi, decoder_util, "%", "utilization.decoder"},
  {nvidia_smi, power_watts, "W", "power.draw power.draw.instant power.draw.average"},
  {nvidia_smi, power_limit_watts, "W", "enforced.power.limit ?power.limit power.default_limit"},
  {nvidia_smi, temperature_c, "C", "temperature.gpu"},
  {nvidia_smi, temperature_margin_c, "C", "temperature.gpu.tlimit"},
  {nvidia_smi, sm_clock_mhz, "MHz", "clocks.current.sm clocks.sm clocks.current.graphics clocks.gr"},
  {nvidia_smi, max_sm_clock_mhz, "MHz", "clocks.max.sm clocks.max.graphics clocks.max.gr"},
  {nvidia_smi, memory_clock_mhz, "MHz", "clocks.current.memory clocks.mem"},
  {nvidia_smi, memory_used_bytes, "MiB", "memory.used"},
  {nvidia_smi, memory_total_bytes, "MiB", "memory.total"},
  {nvidia_smi, kFreeMemory, "MiB", "memory.free"},
  {nvidia_smi, kReservedMemory, "MiB", "?memory.reserved"},
  {nvidia_smi, throttle_reasons, "", "clocks_event_reasons.active clocks_throttle_reasons.active"},
  {nvidia_smi, flag(throttle::kPowerCap), "", "clocks_event_reasons.sw_power_cap clocks_throttle_reasons.sw_power_cap"},
  {nvidia_smi, flag(throttle::kHardwareSlowdown), "", "clocks_event_reasons.hw_slowdown clocks_throttle_reasons.hw_slowdown"},
  {nvidia_smi, flag(throttle::kSoftwareThermal), "", "clocks_event_reasons.sw_thermal_slowdown clocks_throttle_reasons.sw_thermal_slowdown"},
  {nvidia_smi, flag(throttle::kHardwareThermal), "", "clocks_event_reasons.hw_thermal_slowdown clocks_throttle_reasons.hw_thermal_slowdown"},
  {nvidia_smi, flag(throttle::kPowerBrake), "", "clocks_event_reasons.hw_power_brake_slowdown clocks_throttle_reasons.hw_power_brake_slowdown"},
  {nvidia_smi, power_throttled_seconds, "us", "clocks_event_reasons_counters.sw_power_cap"},
  {nvidia_smi, thermal_throttled_seconds, "us", "clocks_event_reasons_counters.sw_thermal_slowdown"},
  {nvidia_smi, hardware_thermal_seconds, "us", "clocks_event_reasons_counters.hw_thermal_slowdown"},
  {nvidia_smi, power_brake_seconds, "us", "clocks_event_reasons_counters.hw_power_brake_slowdown"},
  {nvidia_smi, uncorrected_memory_errors, "", "ecc.errors.uncorrected.volatile.total"},
  {nvidia_smi, kRemapFailure, "", "remapped_rows.failure"},
  {nvidia_smi, Role::recovery, "", "gpu_recovery_action"},
  {nvidia_smi, demands(Recovery::reset), "", "reset_status.reset_required remapped_rows.pending retired_pages.pending"},
  {nvidia_smi, demands(Recovery::drain_and_reset), "", "reset_status.drain_and_reset_recommended"},
  {nvidia_smi, Role::xid_total, "", "?xid_errors_total"},
  {nvidia_smi, Role::unused, "", "pstate pcie.link.gen.current"},

  // nvidia-smi -q, as SECTION.FIELD: first the XML names, then those of the text where they differ.
  {nvidia_query, gpu_util, "%", "utilization.gpu_util utilization.gpu"},
  {nvidia_query, memory_util, "%", "utilization.memory_util utilization.memory"},
  {nvidia_query, encoder_util, "%", "utilization.encoder_util utilization.encoder"},
  {nvidia_query, decoder_util, "%", "utilization.decoder_util utilization.decoder"},
  {nvidia_query, power_watts, "W", "gpu_power_readings.power_draw power_readings.power_draw gpu_power_readings.instant_power_draw "
                                   "gpu_power_readings.instantaneous_power_draw gpu_power_readings.average_power_draw"},
  {nvidia_query, power_limit_watts, "W", "gpu_power_readings.current_power_limit power_readings.enforced_power_limit power_readings.power_limit"},
  {nvidia_query, temperature_c, "C", "temperature.gpu_temp temperature.gpu_current_temp"},
  {nvidia_query, slowdown_temperature_c, "C", "temperature.gpu_temp_slow_threshold temperature.gpu_slowdown_temp"},
  {nvidia_query, temperature_margin_c, "C", "temperature.gpu_temp_tlimit temperature.gpu_t.limit_temp"},
  {nvidia_query, sm_clock_mhz, "MHz", "clocks.sm_clock clocks.sm"},
  {nvidia_query, max_sm_clock_mhz, "MHz", "max_clocks.sm_clock max_clocks.sm"},
  {nvidia_query, memory_clock_mhz, "MHz", "clocks.mem_clock clocks.memory"},
  {nvidia_query, memory_used_bytes, "MiB", "fb_memory_usage.used"},
  {nvidia_query, memory_total_bytes, "MiB", "fb_memory_usage.total"},
  {nvidia_query, flag(throttle::kPowerCap), "", "clocks_event_reason_sw_power_cap clocks_throttle_reason_sw_power_cap "
                                                "clocks_event_reasons.sw_power_cap clocks_throttle_reasons.sw_power_cap"},
  {nvidia_query, flag(throttle::kHardwareSlowdown), "", "clocks_event_reason_hw_slowdown clocks_throttle_reason_hw_slowdown "
                                                        "clocks_event_reasons.hw_slowdown clocks_throttle_reasons.hw_slowdown"},
  {nvidia_query, flag(throttle::kSoftwareThermal), "", "clocks_event_reason_sw_thermal_slowdown clocks_throttle_reason_sw_thermal_slowdown "
                                                       "clocks_event_reasons.sw_thermal_slowdown clocks_throttle_reasons.sw_thermal_slowdown"},
  {nvidia_query, flag(throttle::kHardwareThermal), "", "clocks_event_reason_hw_thermal_slowdown clocks_throttle_reason_hw_thermal_slowdown "
                                                       "clocks_event_reasons.hw_thermal_slowdown clocks_throttle_reasons.hw_thermal_slowdown"},
  {nvidia_query, flag(throttle::kPowerBrake), "", "clocks_event_reason_hw_power_brake_slowdown clocks_throttle_reason_hw_power_brake_slowdown "
                                                  "clocks_event_reasons.hw_power_brake_slowdown clocks_throttle_reasons.hw_power_brake_slowdown"},
  {nvidia_query, power_throttled_seconds, "us", "clocks_event_reasons_counters_sw_power_cap clocks_event_reasons_counters.sw_power_capping"},
  {nvidia_query, thermal_throttled_seconds, "us", "clocks_event_reasons_counters_sw_therm_slowdown clocks_event_reasons_counters.sw_thermal_slowdown"},
  {nvidia_query, hardware_thermal_seconds, "us", "clocks_event_reasons_counters_hw_therm_slowdown clocks_event_reasons_counters.hw_thermal_slowdown"},
  {nvidia_query, power_brake_seconds, "us", "clocks_event_reasons_counters_hw_power_brake clocks_event_reasons_counters.hw_power_braking"},
  {nvidia_query, {Role::part, uncorrected_memory_errors}, "", "volatile.dram_uncorrectable volatile.sram_uncorrectable double_bit.total "
                                                              "volatile.sram_uncorrectable_parity volatile.sram_uncorrectable_secded"},
  {nvidia_query, kRemapFailure, "", "remapped_rows.remapped_row_failure remapped_rows.remapping_failure_occurred unrepairable_memory"},
  {nvidia_query, Role::recovery, "", "gpu_recovery_action"},
  {nvidia_query, demands(Recovery::reset), "", "gpu_reset_status.reset_required remapped_rows.remapped_row_pending remapped_rows.pending "
                                               "retired_pages.pending_blacklist retired_pages.pending_retirement retired_pages.pending_page_blacklist "
                                               "retired_pages.pending channel_repair_pending tpc_repair_pending"},
  {nvidia_query, demands(Recovery::drain_and_reset), "", "gpu_reset_status.drain_and_reset_recommended"},
  {nvidia_query, Role::name, "", "product_name"},
  {nvidia_query, Role::uuid, "", "gpu_uuid"},
  {nvidia_query, Role::mig_id, "", "gpu_instance_id"},

  // nvidia-smi dmon. Its "sm" is GPU-Util, not SM activity, and its "mem" is time busy, not memory in use.
  {dmon, gpu_util, "%", "?sm"},
  {dmon, memory_util, "%", "?mem"},
  {dmon, encoder_util, "%", "enc"},
  {dmon, decoder_util, "%", "?dec"},
  {dmon, power_watts, "W", "pwr"},
  {dmon, temperature_c, "C", "gtemp"},
  {dmon, sm_clock_mhz, "MHz", "pclk"},
  {dmon, memory_clock_mhz, "MHz", "?mclk"},
  {dmon, memory_used_bytes, "MiB", "?fb"},
  {dmon, flag(throttle::kPowerCap, power_capped_share), "%", "?pviol"},
  {dmon, flag(throttle::kSoftwareThermal), "", "?tviol"},
  {dmon, uncorrected_memory_errors, "", "dbecc"},
  {dmon, engine_active, "%", "?gract"},
  {dmon, sm_active, "%", "?smutil"},
  {dmon, sm_occupancy, "%", "?smocc"},
  {dmon, tensor_active, "%", "mmaact"},
  {dmon, dram_active, "%", "?dram"},
  {dmon, Role::unused, "", "mtemp bar1 rxpci txpci ?jpg ?ofa"},

  // DCGM's fields that are not in dcgm_fields.hpp: dcgmi's tag, and the exporter's names.
  {dcgm, energy_joules, "J", "DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL"},
  {dcgm, slowdown_temperature_c, "C", "SDTMP DCGM_FI_DEV_SLOWDOWN_TEMP DCGM_FI_DEV_GPU_TEMP_SLOWDOWN"},
  {dcgm, max_sm_clock_mhz, "MHz", "SMMAX DCGM_FI_DEV_MAX_SM_CLOCK"},
  {dcgm, kReservedMemory, "MiB", "FBRSV DCGM_FI_DEV_FB_RESERVED"},
  {dcgm, throttle_reasons, "", "DVCCTR DCGM_FI_DEV_CLOCKS_EVENT_REASONS DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"},
  {dcgm, power_throttled_seconds, "ns", "?PVIOL"},
  {dcgm, thermal_throttled_seconds, "ns", "?TVIOL"},
  {dcgm, uncorrected_memory_errors, "", "EDVTL EDVDV DCGM_FI_DEV_ECC_DBE_VOL_TOTAL"},
  {dcgm, kRemapFailure, "", "DCGM_FI_DEV_MEMORY_UNREPAIRABLE_FLAG DCGM_FI_DEV_MEMORY_UNREPAIRABLE"},
  {dcgm, Role::xid_total, "", dcgm::kXidsInAll},
  {dcgm, Role::xid_window, "", dcgm::kXidsInWindow},
  {dcgm, Role::clock_event, "", "DCGM_EXP_CLOCK_EVENTS_COUNT"},
  {dcgm, Role::unused, "", "PCITX PCIRX NVLTX NVLRX MMTMP"},

  // rocm-smi: the keys of its JSON, CSV and text, then the columns of its table. Its "GFX Activity" is a running total.
  {rocm_smi, gpu_util, "%", "GPU_use ?GPU%"},
  {rocm_smi, memory_util, "%", "GPU_Memory_Read/Write_Activity GPU_memory_use"},
  {rocm_smi, power_watts, "W", "Current_Socket_Graphics_Package_Power Average_Graphics_Package_Power AvgPwr"},
  {rocm_smi, power_limit_watts, "W", "Max_Graphics_Package_Power PwrCap"},
  {rocm_smi, temperature_c, "C", "Temperature_(Sensor_junction) Temperature_(Sensor_edge) Temp_(DieEdge)"},
  {rocm_smi, sm_clock_mhz, "MHz", "sclk_clock_speed ?SCLK"},
  {rocm_smi, memory_clock_mhz, "MHz", "mclk_clock_speed ?MCLK"},
  {rocm_smi, memory_used_bytes, "B", "VRAM_Total_Used_Memory"},
  {rocm_smi, memory_total_bytes, "B", "VRAM_Total_Memory"},
  {rocm_smi, memory_used_share, "%", "GPU_Memory_Allocated_(VRAM%) VRAM%"},
  {rocm_smi, Role::name, "", "Card_Series Device_Name"},
  {rocm_smi, Role::pci, "", "PCI_Bus"},
  {rocm_smi, Role::partition, "", "Partitions Partition_ID"},
  {rocm_smi, Role::unused, "", "?Fan ?Perf"},

  // amd-smi metric and monitor. The slowdown point applies to the hot spot, so that comes first.
  {amd_smi, gpu_util, "%", "gfx_activity gfx_util gfx_usage gfx"},
  {amd_smi, memory_util, "%", "umc_activity ?mem%"},
  {amd_smi, power_watts, "W", "socket_power current_socket_power average_socket_power"},
  {amd_smi, power_limit_watts, "W", "?power_cap pwr_cap ?max_power ?power_limit"},
  {amd_smi, temperature_c, "C", "?hotspot hotspot_temperature gpu_t ?edge edge_temperature"},
  {amd_smi, slowdown_temperature_c, "C", "slowdown_hotspot_temperature"},
  {amd_smi, sm_clock_mhz, "MHz", "gfx_0_clk gfx_clock gfx_clk"},
  {amd_smi, max_sm_clock_mhz, "MHz", "gfx_0_max_clk"},
  {amd_smi, memory_clock_mhz, "MHz", "mem_0_clk"},
  {amd_smi, memory_used_bytes, "MiB", "used_vram ?vram_used"},
  {amd_smi, memory_total_bytes, "MiB", "total_vram ?vram_total"},
  {amd_smi, {Role::used_of_total, memory_used_bytes}, "GiB", "?vram_usage"},
  {amd_smi, flag(throttle::kPowerCap, power_capped_share), "%", "?pviol ppt_violation_activity"},
  {amd_smi, flag(throttle::kSoftwareThermal, heat_slowed_share), "%", "?tviol socket_thermal_violation_activity"},
  {amd_smi, uncorrected_memory_errors, "", "?double_ecc ?total_uncorrectable_count"},
  {amd_smi, Role::name, "", "market_name"},
  {amd_smi, Role::pci, "", "bdf"},
  {amd_smi, Role::partition, "", "xcp partition_id"},
  {amd_smi, Role::unused, "", "mem_t tviol_active ?mem_temp"},

  // Weights & Biases, after "system/gpu.N.".
  {wandb, gpu_util, "%", "?gpu"},
  {wandb, memory_util, "%", "?memory"},
  {wandb, memory_used_share, "%", "?memoryAllocated"},
  {wandb, memory_used_bytes, "B", "?memoryAllocatedBytes"},
  {wandb, power_watts, "W", "?powerWatts"},
  {wandb, power_share, "%", "?powerPercent"},
  {wandb, power_limit_watts, "W", "?enforcedPowerLimitWatts"},
  {wandb, sm_active, "%", "?smActive"},
  {wandb, sm_occupancy, "%", "?smOccupancy"},
  {wandb, tensor_active, "%", "?pipeTensorActive"},
  {wandb, dram_active, "%", "?dramActive"},
  {wandb, fp64_active, "%", "?pipeFp64Active"},
  {wandb, fp32_active, "%", "?pipeFp32Active"},
  {wandb, fp16_active, "%", "?pipeFp16Active"},
  {wandb, uncorrected_memory_errors, "", "?uncorrectedMemoryErrors"},

  // Each of these may have "gpu" in front.
  {common, gpu_util, "%", "gpu_usage gpu_load util_gpu gpu% gpu_percent gpu_pct ?util ?utilization ?utilisation"},
  {common, memory_util, "%", "?mem_util ?memory_util ?memory_utilization ?util_mem"},
  {common, engine_active, "%", "graphics_util"},
  {common, sm_active, "%", "sm_util"},
  {common, sm_occupancy, "%", "?sm_occupancy"},
  {common, tensor_active, "%", "any_tensor_util"},
  {common, dram_active, "%", "dram_bw_util"},
  {common, fp64_active, "%", "?fp64_util"},
  {common, fp32_active, "%", "?fp32_util"},
  {common, fp16_active, "%", "?fp16_util"},
  {common, power_watts, "W", "?power_draw ?power_usage ?power_used ?power"},
  {common, power_limit_watts, "W", "?power_limit ?power_cap ?power_max"},
  {common, temperature_c, "C", "temp_gpu gpu_c gpu_core_temp gpu_core_temperature ?temperature ?temp"},
  {common, sm_clock_mhz, "MHz", "?sm_clock ?clock_sm ?sm_mhz ?clock"},
  {common, memory_clock_mhz, "MHz", "?mem_clock ?memory_clock"},
  {common, memory_used_bytes, "MiB", "vram_used ?memory_used ?mem_used vram_MiB vram_MB ?memory_MiB ?memory_MB ?mem_MiB ?mem_MB"},
  {common, memory_total_bytes, "MiB", "vram_total ?memory_total ?mem_total ?memory_max"},
  {common, kFreeMemory, "MiB", "?memory_free ?mem_free"},
  {common, host_cpu_util, "%", "?CPUUtilization ?cpu_usage_active ?cpu_util ?cpu_usage ?system.cpu ?cpu% ?cpu_percent ?cpu_pct"},
  {common, {Role::complement, host_cpu_util}, "%", "?cpu_usage_idle"},
  {common, host_cpu_util, "%", "?cpu_usage_user"},
  {common, Role::time, "", "timestamp datetime time ts epoch_time unix_time wall_time time_utc timestamp_utc"},
  {common, Role::date, "", "date"},
  {common, Role::elapsed, "s", "elapsed elapsed_time runtime Relative_Time_(Process) Relative_Time_(Wall) seconds t"},
  {common, Role::index, "", "index gpu_index gpu_idx gpu_id gpu entity device device_id card"},
  {common, Role::uuid, "", "uuid gpu_uuid"},
  {common, Role::pci, "", "pci.bus_id gpu_bus_id bus_id"},
  {common, Role::name, "", "gpu_name name modelName"},
  {common, Role::host, "", "hostname host node_name node"},
  {common, Role::process, "", "pid"},
};
// clang-format on

}  // namespace

std::vector<Entry> dictionary() {
  std::vector<Entry> entries(std::begin(kEntries), std::end(kEntries));
  auto next = std::ranges::find(entries, Source::dcgm, &Entry::source);  // an earlier entry is preferred
  const auto add = [&](const dcgm::Field& field, Meaning meaning) {
    for (const std::string_view names : {field.name, field.renamed, field.others}) {
      if (!names.empty()) next = entries.insert(next, {Source::dcgm, meaning, field.unit.symbol, names}) + 1;
    }
  };
  for (const dcgm::Field& field : dcgm::kBoardFields) add(field, field.metric);
  for (const dcgm::Field& field : dcgm::kPartFields) add(field, field.metric);
  add(dcgm::kFreeMemory, kFreeMemory);
  add(dcgm::kEnergy, energy_joules);
  add(dcgm::kRequestedLimit, power_limit_watts);
  add(dcgm::kXid, Role::xid);
  add(dcgm::kRemapFailure, kRemapFailure);
  add(dcgm::kRemapPending, demands(Recovery::reset));
  add(dcgm::kRecovery, Role::recovery);
  for (const dcgm::ThrottleCounter& counter : dcgm::kThrottleCounters) {
    next = entries.insert(next, {Source::dcgm, counter.metric, counter.in_ns ? "ns" : "s", counter.name}) + 1;
  }
  return entries;
}

}  // namespace gpuwhy::telemetry
