#include "import/formats/run/contents.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "record/convert.hpp"
#include "record/frame.hpp"

namespace gpuwhy::run_import {
namespace {

using namespace record;

constexpr std::size_t kMaxGpus = 256;
constexpr std::size_t kMaxUnpackedBytes = std::size_t{1} << 30;
// How far outside its window an event may lie before its timestamps count as wrong, not as merely early or late.
constexpr Nanoseconds kEdgeSlack = 60 * kSecond;

class Collector {
 public:
  explicit Collector(Contents& contents) : contents_(contents), recording_(contents.recording) {}

  // Throws Malformed.
  void add_frame(std::string_view bytes) {
    while (const std::optional<Raw> raw = Decoder::next(bytes)) {
      const bool known =
          visit<Start, Device, Process, Names, Activity, Window, Burst, Telemetry, Xid, Note, End, Labels, Payloads>(
              *raw, [this](auto&& record) { add(record); });
      unknown_ += known ? 0 : 1;
    }
    if (!bytes.empty()) throw Malformed();
  }

  bool started() const { return started_; }
  bool ended() const { return ended_; }

  void finish() {
    for (TracedWindow& window : contents_.windows) {
      trim(window);
      keep_outer_calls(window.calls);
      std::ranges::stable_sort(window.turns, {}, [](const Turn& turn) { return std::pair(turn.thread, turn.time.ns); });
    }
    const auto lacks_calls = [](const TracedWindow& window) { return window.calls.empty() && !window.work.empty(); };
    warn(WarningId::missing_data, std::ranges::count_if(contents_.windows, lacks_calls), "window",
         "traced without the host's calls into CUDA, so waits for the GPU cannot be seen there");
    warn(WarningId::missing_data, dropped_, "trace record",
         "lost because the program produced them faster than they could be saved");
    warn(WarningId::limit_reached, lost_names_, "NVTX range",
         "left without a name, since the program registered more than 256 MiB of text after it last used that one");
    warn(WarningId::limit_reached, lost_payloads_, "payload",
         "lost to gpuwhy's limits on memory, so some kernels of XLA's or NCCL's lack their operator or size");
    warn(WarningId::skipped_rows, bogus_, "trace record", "skipped for impossible timestamps");
    warn(WarningId::skipped_rows, bad_samples_, "counter sample", "skipped for impossible timestamps");
    warn(WarningId::unused_data, unknown_, "record", "skipped as being of a kind that only a later gpuwhy reads");
  }

 private:
  void warn(WarningId id, std::uint64_t count, std::string_view noun, std::string_view what) {
    if (count == 0) return;
    const auto shown = static_cast<std::int64_t>(std::min<std::uint64_t>(count, INT64_MAX));
    recording_.warnings.add(id, "{} {} {}", format_count(shown, noun), count == 1 ? "was" : "were", what);
  }

  template <typename T>
  static T& existing(std::vector<T>& table, std::size_t index) {
    if (index >= table.size()) throw Malformed();
    return table[index];
  }

  void add(Start& start) {
    if (!plausible(start.time)) throw Malformed();
    contents_.start = std::move(start);
    started_ = true;
  }
  void add(End&) { ended_ = true; }
  void add(Note& note) { recording_.warnings.add({parse_warning_id(note.id), std::move(note.text)}); }
  void add(Process& process) {
    contents_.processes.push_back(std::move(process));
    contents_.labels.emplace_back();
    contents_.payloads.emplace_back();
    open_.emplace_back();
  }
  void add(Names& names) {
    for (const std::string& name : names.names) names_.push_back(recording_.names.intern(name));
  }
  void add(Device& device) {
    if (device.gpu == recording_.gpus.size() && device.gpu < kMaxGpus) recording_.gpus.emplace_back();
    if (device.info.vendor > Vendor::amd) device.info.vendor = Vendor::unknown;
    device.info.host = contents_.start.host;
    existing(recording_.gpus, device.gpu).device = std::move(device.info);
  }
  void add(Telemetry& telemetry) {
    Gpu& gpu = existing(recording_.gpus, telemetry.gpu);
    contents_.checks[telemetry.gpu].add(reading_of(telemetry), gpu.telemetry);
    if (!contents_.processes.empty()) contents_.readings.push_back(std::move(telemetry));
  }
  void add(Xid& xid) {
    const DeviceInfo& device = existing(recording_.gpus, xid.gpu).device;
    XidEvent& event = recording_.xids.emplace_back(XidEvent{xid.code, device.pci_address});
    if (plausible(xid.time)) event.time = xid.time.ns;
    if (xid.recovery) event.recovery = std::min(*xid.recovery, Recovery::other);
    event.uuid = device.uuid;
    event.host = device.host;
  }
  void add(Burst& burst) {
    Gpu& gpu = existing(recording_.gpus, burst.gpu);
    std::vector<CounterSample>& samples = burst.untraced ? gpu.untraced_counters : gpu.counters;
    bad_samples_ += burst.dropped;
    for (const CounterSample& sample : samples_of(burst)) {
      if (samples.empty() || sample.start >= samples.back().end) {
        samples.push_back(sample);
        continue;
      }
      ++bad_samples_;
      // Of two that clash, the one that ends later goes, or a wild time would shut out all that follow.
      const bool fits = samples.size() == 1 || sample.start >= samples[samples.size() - 2].end;
      if (fits && sample.end < samples.back().end) samples.back() = sample;
    }
  }
  void add(Window& edge) {
    std::optional<std::size_t>& open = existing(open_, edge.process);
    if (!plausible(edge.time)) throw Malformed();
    if (open) contents_.windows[*open].closed = edge.time.ns;
    open.reset();
    if (!edge.opens) return;
    open = contents_.windows.size();
    contents_.windows.push_back({edge.process, edge.time.ns, std::nullopt, edge.requested});
  }
  void add(Activity& activity) {
    const std::optional<std::size_t> open = existing(open_, activity.process);
    dropped_ += activity.dropped;
    if (!open) return;
    TracedWindow& window = contents_.windows[*open];
    for (const KernelOrCopy& work : activity.work) {
      existing(recording_.gpus, work.gpu);
      if (work.kind > EventKind::memset) throw Malformed();
    }
    add_purposes(activity, window);
    keep(activity.work, window.work);
    keep(activity.calls, window.calls);
    keep(activity.marks, window.marks);
  }

  void add_purposes(const Activity& activity, TracedWindow& window) {
    const auto check = [&tables = contents_.payloads[activity.process]](const auto& item) {
      existing(tables.instructions, item.purpose.instruction);
      existing(tables.exchanges, item.purpose.exchange);
    };
    std::ranges::for_each(activity.turns, check);
    std::ranges::for_each(activity.nodes, check);
    if (activity.nodes.size() > activity.work.size()) throw Malformed();
    window.turns.insert(window.turns.end(), activity.turns.begin(), activity.turns.end());
    if (!activity.nodes.empty()) window.nodes.resize(window.work.size());
    window.nodes.insert(window.nodes.end(), activity.nodes.begin(), activity.nodes.end());
  }

  void add(Payloads& payloads) {
    PayloadTables& tables = existing(contents_.payloads, payloads.process);
    std::ranges::move(payloads.instructions, std::back_inserter(tables.instructions));
    std::ranges::move(payloads.exchanges, std::back_inserter(tables.exchanges));
    std::ranges::move(payloads.communicators, std::back_inserter(tables.communicators));
    lost_names_ += payloads.lost_names;
    lost_payloads_ += payloads.lost_payloads;
  }

  void add(Labels& labels) {
    LabelTables& tables = existing(contents_.labels, labels.process);
    for_each_name(labels, [&](std::uint32_t& name) { name = name == 0 ? 0 : existing(names_, name); });
    for (const StackFrame& frame : labels.frames) {
      existing(tables.frames, frame.caller);
      tables.frames.push_back(frame);
    }
    std::ranges::move(labels.inputs, std::back_inserter(tables.inputs));
    for (const OperatorCall& op : labels.operators) {
      existing(tables.operators, op.parent);
      existing(tables.inputs, op.inputs);
      tables.operators.push_back(op);
    }
    const auto check = [&](const Origin& origin) {
      existing(tables.frames, std::max(origin.frame, origin.forward_frame));
      existing(tables.operators, origin.op);
    };
    for (const CapturedKernel& kernel : labels.captured) {
      check(kernel.origin);
      tables.captured.push_back(kernel);
    }
    const std::optional<std::size_t> open = open_[labels.process];
    if (!open) return;
    for (const LabelledCall& call : labels.calls) {
      check(call.origin);
      contents_.windows[*open].labelled.push_back(call);
    }
    for (const StackSample& sample : labels.samples) {
      existing(tables.frames, sample.frame);
      if (plausible(sample.time)) contents_.windows[*open].samples.push_back(sample);
    }
  }

  template <typename Item>
  void keep(const std::vector<Item>& items, std::vector<Item>& kept) {
    for (Item item : items) {
      item.name = existing(names_, item.name);
      kept.push_back(item);
    }
  }

  // Work that started after the window closed is dropped, since not all of that was traced.
  void trim(TracedWindow& window) {
    const auto outside = [&](Time start, std::uint64_t duration) {
      const bool possible =
          plausible(start, duration) && start.ns >= window.opened - kEdgeSlack &&
          (!window.closed || start.ns + static_cast<Nanoseconds>(duration) <= *window.closed + kEdgeSlack);
      bogus_ += possible ? 0 : 1;
      return !possible || (window.closed && start.ns > *window.closed);
    };
    erase_work(window.work, window.nodes, [&](const KernelOrCopy& work) { return outside(work.start, work.duration); });
    std::erase_if(window.calls, [&](const Call& call) { return outside(call.start, call.duration); });
    std::erase_if(window.marks, [&](const Mark& mark) { return outside(mark.time, 0); });
  }

  // A runtime call and the driver call inside it share a correlation id.
  static void keep_outer_calls(std::vector<Call>& calls) {
    std::unordered_map<std::uint32_t, std::size_t> outer;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      std::size_t& first = outer.try_emplace(calls[i].correlation, i).first->second;
      if (calls[i].start.ns < calls[first].start.ns) first = i;
    }
    std::size_t kept = 0;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (outer[calls[i].correlation] == i) calls[kept++] = calls[i];
    }
    calls.resize(kept);
  }

  Contents& contents_;
  Recording& recording_;
  std::vector<NameId> names_;
  std::vector<std::optional<std::size_t>> open_;  // each process's open window
  bool started_ = false;
  bool ended_ = false;
  std::uint64_t dropped_ = 0, bogus_ = 0, bad_samples_ = 0, unknown_ = 0, lost_names_ = 0, lost_payloads_ = 0;
};

std::string read_up_to(Input& input, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read_fully(input.reader(), bytes.data(), size));
  return bytes;
}

void check_header(Input& input) {
  const std::string header = read_up_to(input, kHeader.size());
  if (kHeader.starts_with(header)) return;
  if (header.back() == '\r') {
    throw Error(input.name() + " had its line ends converted, which destroys a recording", "copy it again, as binary");
  }
  throw Error(fmt::format("{} is a recording of format {}, and this gpuwhy reads format 1", input.name(),
                          trim(std::string_view(header).substr(kMagic.size()))),
              "upgrade gpuwhy");
}

// Returns why it stopped before the end of the file, if it did. A frame that is merely cut short is that end.
std::optional<std::string> read_frames(Input& input, Collector& collector) {
  std::size_t unpacked = 0;
  for (std::size_t at = kHeader.size();;) {
    const auto damaged = [at] { return fmt::format("is damaged at byte {}", at); };
    const std::string prefix = read_up_to(input, kLengthBytes);
    if (prefix.size() < kLengthBytes) return std::nullopt;
    const std::size_t length = frame_length(prefix);
    if (length > kMaxFrameBytes) return damaged();
    const std::string packed = read_up_to(input, length);
    if (packed.size() < length) return std::nullopt;
    const std::optional<std::string> records = unpack_frame(packed);
    if (!records) return damaged();
    if ((unpacked += records->size()) > kMaxUnpackedBytes) return "unpacks to more than the limit of 1 GiB";
    try {
      collector.add_frame(*records);
    } catch (const Malformed&) {
      return damaged();
    }
    at += kLengthBytes + length;
  }
}

}  // namespace

Contents read_contents(Input& input) {
  check_header(input);
  Contents contents;
  Collector collector(contents);
  const std::optional<std::string> damage = read_frames(input, collector);
  if (!collector.started())
    throw Error(input.name() + " is cut off or damaged before its first record", "record again");
  if (damage) {
    contents.recording.warnings.add(WarningId::cut_off, "the recording {}; this report covers what came before",
                                    *damage);
  } else if (!collector.ended()) {
    contents.recording.warnings.add(
        WarningId::cut_off, "the recording is still being written, or was cut off; this report covers what it holds");
  }
  collector.finish();
  return contents;
}

}  // namespace gpuwhy::run_import
