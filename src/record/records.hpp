// The records of a .gpuwhy file. Type numbers and the order of fields are the format, and none may change.
//
// A record, which has a `kType`, grows by a field at its end, whose default says what older files mean. The structs
// inside records have no length of their own and cannot grow: more about each kernel or call takes a new record type.
#pragma once

#include "model/device.hpp"
#include "model/timeline.hpp"
#include "model/xid.hpp"
#include "record/codec.hpp"

namespace gpuwhy::record {

// A process's place in a distributed job.
struct Placement {
  std::string job;
  std::optional<int> rank;
  std::optional<int> world_size;
  static void fields(auto& r, auto& f) { f(r.job, r.rank, r.world_size); }
};

struct Start {
  static constexpr std::uint64_t kType = 1;
  Time time;
  std::string writer;  // gpuwhy's version
  std::string host;
  Placement placement;
  bool keep_startup = false;      // the user chose what to trace, so none of it is to be left out
  bool without_counters = false;  // by the user's choice
  static void fields(auto& r, auto& f) { f(r.time, r.writer, r.host, r.placement, r.keep_startup, r.without_counters); }
};

// GPUs are numbered from 0 in the order of their first record. A later one replaces the description.
struct Device {
  static constexpr std::uint64_t kType = 2;
  std::uint32_t gpu = 0;
  DeviceInfo info{.vendor = Vendor::nvidia};
  static void fields(auto& r, auto& f) {
    auto& i = r.info;
    f(r.gpu, i.name, i.uuid, i.pci_address, i.index, i.compute_major, i.compute_minor, i.sms, i.threads_per_sm,
      i.registers_per_sm, i.shared_bytes_per_sm, i.warp_size, i.memory_bytes, i.vendor, i.max_clock_mhz,
      i.memory_clock_mhz, i.memory_bus_bits);
  }
};

// A process that started CUDA. They are numbered from 0 in the order of these records.
struct Process {
  static constexpr std::uint64_t kType = 3;
  std::uint32_t pid = 0;
  Placement placement;
  static void fields(auto& r, auto& f) { f(r.pid, r.placement); }
};

// Adds to the file's table of names, which are numbered from 0.
struct Names {
  static constexpr std::uint64_t kType = 4;
  std::vector<std::string> names;
  static void fields(auto& r, auto& f) { f(r.names); }
};

// A memset counts as a copy.
struct KernelOrCopy {
  Time start;
  std::uint64_t duration = 0;
  EventKind kind = EventKind::kernel;
  bool pageable = false;
  bool in_graph = false;
  std::uint32_t name = 0;
  std::uint32_t gpu = 0;
  std::uint32_t stream = 0;
  std::uint32_t correlation = 0;  // shared with the call that launched it
  std::uint64_t bytes = 0;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t registers = 0;
  std::uint32_t shared_bytes = 0;
  static void fields(auto& r, auto& f) {
    f(r.start, r.duration, r.kind, r.pageable, r.in_graph, r.name, r.gpu, r.stream, r.correlation, r.bytes, r.grid,
      r.block, r.registers, r.shared_bytes);
  }
};

// A call into CUDA.
struct Call {
  Time start;
  std::uint64_t duration = 0;
  std::uint32_t name = 0;
  std::uint32_t thread = 0;
  std::uint32_t correlation = 0;
  static void fields(auto& r, auto& f) { f(r.start, r.duration, r.name, r.thread, r.correlation); }
};

// One end of an NVTX range. An end closes the latest open range with the same key.
struct Mark {
  Time time;
  bool begins = false;
  std::uint32_t name = 0;
  std::uint32_t thread = 0;
  std::uint64_t key = 0;
  static void fields(auto& r, auto& f) { f(r.time, r.begins, r.name, r.thread, r.key); }
};

// A range of this name, alone or followed by " tokens=N", is one step of the program.
inline constexpr std::string_view kStepRange = "gpuwhy.step";
inline bool names_step(std::string_view name) {
  return name.starts_with(kStepRange) && (name.size() == kStepRange.size() || name[kStepRange.size()] == ' ');
}

// What some work was launched for, as positions in the tables of payloads.hpp.
struct Purpose {
  std::uint32_t instruction = 0;
  std::uint32_t exchange = 0;
  explicit operator bool() const { return instruction != 0 || exchange != 0; }
  static void fields(auto& r, auto& f) { f(r.instruction, r.exchange); }
};

// What a thread launches from now until its next turn is for this purpose.
struct Turn {
  Time time;
  std::uint32_t thread = 0;
  Purpose purpose;
  static void fields(auto& r, auto& f) { f(r.time, r.thread, r.purpose); }
};

// A node of a CUDA graph, with the purpose that it was made for.
struct Node {
  Purpose purpose;
  std::uint32_t turn = 0;  // the same for the nodes that were made in one
  std::uint32_t id = 0;    // within the graph
  static void fields(auto& r, auto& f) { f(r.purpose, r.turn, r.id); }
};

struct Activity {
  static constexpr std::uint64_t kType = 5;
  std::uint32_t process = 0;
  std::vector<KernelOrCopy> work;
  std::vector<Call> calls;
  std::vector<Mark> marks;
  std::uint64_t dropped = 0;  // records lost to full buffers
  std::vector<Turn> turns;
  std::vector<Node> nodes;  // beside `work`, as far as the last that has a purpose
  static void fields(auto& r, auto& f) { f(r.process, r.work, r.calls, r.marks, r.dropped, r.turns, r.nodes); }
};

// Erases work together with its nodes, and returns how much.
std::size_t erase_work(std::vector<KernelOrCopy>& work, std::vector<Node>& nodes, auto&& unwanted) {
  std::size_t kept = 0, kept_nodes = 0;
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (unwanted(work[i])) continue;
    work[kept++] = work[i];
    if (i < nodes.size()) nodes[kept_nodes++] = nodes[i];
  }
  const std::size_t erased = work.size() - kept;
  work.resize(kept);
  nodes.resize(kept_nodes);
  return erased;
}

// A process starts or stops tracing. The window's activity lies between the two in the file.
struct Window {
  static constexpr std::uint64_t kType = 6;
  std::uint32_t process = 0;
  Time time;
  bool opens = false;
  bool requested = false;  // by the user, so it is not start-up
  static void fields(auto& r, auto& f) { f(r.process, r.time, r.opens, r.requested); }
};

struct Span {
  Time start;
  std::uint64_t duration = 0;
  static void fields(auto& r, auto& f) { f(r.start, r.duration); }
};

struct Column {
  std::uint32_t counter = 0;  // its position in kCounters
  std::vector<float> values;  // one per span; NaN where unknown
  static void fields(auto& r, auto& f) { f(r.counter, r.values); }
};

// A run of hardware counter samples.
struct Burst {
  static constexpr std::uint64_t kType = 7;
  std::uint32_t gpu = 0;
  bool untraced = false;  // taken between windows, to time steps that tracing does not slow
  std::vector<Span> spans;
  std::vector<Column> columns;
  std::uint64_t dropped = 0;  // samples with impossible times
  static void fields(auto& r, auto& f) { f(r.gpu, r.untraced, r.spans, r.columns, r.dropped); }
};

struct Value {
  std::uint32_t metric = 0;  // its position in kMetrics
  double value = 0;
  static void fields(auto& r, auto& f) { f(r.metric, r.value); }
};

struct Telemetry {
  static constexpr std::uint64_t kType = 8;
  std::uint32_t gpu = 0;
  Time time;
  std::vector<Value> values;
  static void fields(auto& r, auto& f) { f(r.gpu, r.time, r.values); }
};

struct Xid {
  static constexpr std::uint64_t kType = 9;
  std::uint32_t gpu = 0;
  Time time;
  int code = 0;
  std::optional<Recovery> recovery;
  static void fields(auto& r, auto& f) { f(r.gpu, r.time, r.code, r.recovery); }
};

// Something that was unavailable or lost, as a sentence for the report.
struct Note {
  static constexpr std::uint64_t kType = 10;
  std::string text;
  std::string id;  // the name of a WarningId
  static void fields(auto& r, auto& f) { f(r.text, r.id); }
};

// The last record of a recording that was finished.
struct End {
  static constexpr std::uint64_t kType = 11;
  Time time;
  static void fields(auto& r, auto& f) { f(r.time); }
};

}  // namespace gpuwhy::record
