// Codes and first actions follow NVIDIA's Xid catalogue of October 2025 (docs.nvidia.com/deploy/xid-errors).
// Those from 173 on are known from the source and the messages of NVIDIA's open driver. The wording and the classes are
// this project's.
#include "analysis/load/xid_catalog.hpp"

#include <algorithm>
#include <vector>

#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kDebug = "Restart the job. If it recurs, run the job under compute-sanitizer.";
constexpr std::string_view kRestart = "Restart the job. If it recurs, update the driver, then tell the vendor.";
constexpr std::string_view kWatch = "Nothing needs doing now. If it recurs, update the driver, then tell the vendor.";
constexpr std::string_view kReset = "Drain the GPU and reset it. If it recurs, tell the vendor.";
constexpr std::string_view kResetAndUpdate = "Drain the GPU and reset it. If it recurs, update the driver.";
constexpr std::string_view kShedLoad =
    "Compare its time with the load. If the GPU was saturated, give it less work; if not, tell the vendor.";
constexpr std::string_view kResetWhenIdle = "Reset the GPU when it is next free, so that the repair takes effect.";
constexpr std::string_view kService = "Drain the node and send nvidia-bug-report.sh's output to the vendor.";
constexpr std::string_view kFollowOther = "Act on the Xid that came with it.";
constexpr std::string_view kNothing = "Nothing needs doing.";

struct Row {
  std::vector<int> codes;
  XidInfo info;
};

const std::vector<Row>& catalog() {
  using enum XidClass;
  static const std::vector<Row> rows{
      {{kFailedStart},
       {driver, "the GPU failed to start",
        "Drain the node and power it off and on. If it recurs, check the driver and the GPU's power and seating."}},
      {{8}, {driver, "the GPU stopped making progress on a job", kRestart}},
      {{11, 25}, {application, "a program sent the GPU an invalid command", kDebug}},
      {{13}, {application, "a kernel faulted, often on a bad index or instruction", kDebug}},
      {{24}, {capacity, "a wait on a GPU semaphore timed out", kShedLoad}},
      {{26}, {capacity, "a wait for GPU memory timed out", kShedLoad}},
      {{31}, {application, "a kernel touched an address that is not mapped", kDebug}},
      {{32, 80}, {driver, "commands reached the GPU damaged", "Restart the job. If it recurs, check the PCIe link."}},
      {{37, 38}, {driver, "the context-switch firmware reported a fault", kWatch}},
      {{39, 40, 41, 70, 71, 72, 75, 76, 77, 85, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135},
       {driver, "a copy engine faulted", kRestart}},
      {{43}, {application, "a program was stopped after its own fault; the GPU is sound", kDebug}},
      {{44}, {driver, "a fault occurred while switching between programs", kWatch}},
      {{45},
       {informational, "the driver cleaned up after a killed program or an earlier fault",
        "Act on any Xid that came with it. If it keeps coming alone, restart Fabric Manager."}},
      {{46}, {driver, "the GPU timed out and stopped", kReset}},
      {{48},
       {hardware, "GPU memory had an error that ECC could not correct",
        "Drain the GPU and reset it. If no Xid 63 followed, or it recurs, have the GPU tested."}},
      {{54}, {hardware, "the board's auxiliary power is missing", "Power the host down and check the GPU's cables."}},
      {{56}, {driver, "the display engine faulted", kWatch}},
      {{57, 58}, {hardware, "the link to GPU memory is unstable", kService}},
      {{59, 61, 62, 169}, {driver, "a microcontroller on the GPU faulted or halted", kReset}},
      {{60, 65, 68, 73, 82, 83, 84, 86, 88, 89, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 139, 142},
       {driver, "a video or image engine faulted", kRestart}},
      {{63}, {hardware, "a failing part of GPU memory was marked for replacement by a spare", kResetWhenIdle}},
      {{64}, {hardware, "a failing part of GPU memory could not be replaced by a spare", kReset}},
      {{66, 67}, {driver, "the driver made an access that the GPU refused", kWatch}},
      {{69}, {application, "the GPU rejected a command's parameters", kDebug}},
      {{74, 136}, {hardware, "an NVLink failed", "Drain the GPU and reset it. If it recurs, have the link checked."}},
      {{78}, {driver, "a virtual GPU could not start", "Install guest and host drivers that match."}},
      {{79},
       {hardware, "the GPU dropped off the PCIe bus",
        "Drain the node and restart it. If it recurs, have its power, cooling and seating checked."}},
      {{92}, {hardware, "ECC is correcting memory errors at a high rate", "Work can go on, but have the GPU tested."}},
      {{93}, {informational, "the board's settings store is being written too often", kNothing}},
      {{94},
       {hardware, "a memory error that ECC could not correct hit one program only",
        "Restart that program. Others can go on; reset the GPU when it is next free."}},
      {{95},
       {hardware, "a memory error that ECC could not correct may have hit every program",
        "Drain the GPU and reset it, then resume from a checkpoint made before the error."}},
      {{106, 107}, {informational, "a test message from the management interface", kNothing}},
      {{109}, {driver, "switching between programs timed out", kReset}},
      {{110}, {hardware, "the GPU's security logic reported a fault", kResetAndUpdate}},
      {{119}, {driver, "the GPU's firmware (GSP) did not answer the driver in time", kResetAndUpdate}},
      {{120}, {driver, "the GPU's firmware (GSP) faulted", kResetAndUpdate}},
      {{121},
       {hardware, "the link to the Grace CPU corrected errors", "Work can go on. If it recurs, tell the vendor."}},
      {{137}, {application, "a program made a forbidden access to another GPU over NVLink", kDebug}},
      {{140}, {hardware, "a memory error escaped the driver's recovery", kReset}},
      {{141}, {driver, "CUDA's fast launch path faulted", kWatch}},
      {{143}, {hardware, "the GPU failed to start up", kReset}},
      {{144, 145, 146, 147, 148, 149, 150},
       {hardware, "an NVLink reported an error",
        "If the log calls it fatal, drain the GPU and reset it. If it recurs, have the link checked."}},
      {{151}, {driver, "confidential computing could not rotate its keys", "Restart the virtual machine."}},
      {{152, 153}, {driver, "the deep learning accelerator faulted or timed out", kRestart}},
      {{kRecoveryXid},
       {unknown, "the driver changed the recovery that it demands, and this source does not say to what",
        "Do what nvidia-smi -q gives as the GPU Recovery Action."}},
      {{155}, {driver, "software took an NVLink down", kReset}},
      {{156, 160}, {hardware, "a failing unit of the GPU was marked for replacement by a spare", kResetWhenIdle}},
      {{157, 161}, {hardware, "a failing unit of the GPU had no spare", "Work can go on, but have the GPU tested."}},
      {{158}, {hardware, "the GPU hit a timeout that it cannot recover from", kReset}},
      {{159},
       {hardware, "the link to the CPU reported an error", "Act on any Xid that came with it; else reset the GPU."}},
      {{162, 163, 164, 165}, {informational, "power smoothing changed state or is wearing out", kNothing}},
      {{166, 170}, {driver, "an NVLink faulted under confidential computing", kReset}},
      {{167}, {hardware, "a PCIe request timed out fatally", kService}},
      {{168}, {hardware, "errors in a protected region left the GPU with less memory", kService}},
      {{171, 172}, {hardware, "says where the memory error of an Xid 48 was", kFollowOther}},
      {{173}, {hardware, "the link to the Grace CPU failed", kService}},
      {{175}, {hardware, "the GPU's memory subsystem failed, and its firmware (GSP) stopped answering", kReset}},
      {{176},
       {hardware, "the PCIe link is correcting errors at a high rate", "Work can go on, but have the link checked."}},
      {{177}, {hardware, "a failing bank of GPU memory was marked for replacement by a spare", kResetWhenIdle}},
      {{182}, {hardware, "a reset of the GPU over PCIe failed", "Drain the node and restart it."}},
  };
  return rows;
}

// Each action is one sentence.
XidInfo describe_demand(Recovery recovery) {
  using enum XidClass;
  switch (recovery) {
    case Recovery::none:
      return {informational, "the driver no longer demands a recovery", kNothing};
    case Recovery::reset:
      return {driver, "the driver demands a reset of the GPU", "Stop the GPU's programs and reset it."};
    case Recovery::reboot:
      return {driver, "the driver demands a reboot of the node", "Drain the node and reboot it."};
    case Recovery::drain_p2p:
      return {driver, "the driver demands an end to peer-to-peer traffic",
              "Stop the programs that link it to other GPUs."};
    case Recovery::drain_and_reset:
      return {driver, "the driver demands a reset once running work has ended", "Let the GPU's work end and reset it."};
    case Recovery::other:
      break;
  }
  return {driver, "the driver demands a recovery", "Do what nvidia-smi -q gives as the GPU Recovery Action."};
}

}  // namespace

XidInfo describe_xid(const XidKind& xid) {
  if (xid.recovery) return describe_demand(*xid.recovery);
  for (const Row& row : catalog()) {
    if (std::ranges::find(row.codes, xid.code) != row.codes.end()) return row.info;
  }
  return {XidClass::unknown, "not in gpuwhy's catalogue", "Look it up at docs.nvidia.com/deploy/xid-errors."};
}

XidInfo describe_nonfatal_xid(int code) {
  if (code < 144 || code > 150) return describe_xid({code});
  return {XidClass::informational, "an NVLink reported an error that the driver calls nonfatal",
          "Act on any Xid that came with it. If it keeps coming, have the link checked."};
}

XidInfo describe_replaced_demand() {
  return {XidClass::informational, "the driver demanded a recovery, and has changed its demand since",
          "Act on the later Xid 154."};
}

std::string action_beside(Recovery demand, const XidInfo& error) {
  const std::string_view first = describe_demand(demand).action;
  return fmt::format("{} first, as the Xid 154 beside it demands. {}", first.substr(0, first.size() - 1), error.action);
}

}  // namespace gpuwhy
