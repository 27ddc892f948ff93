#include "import/formats/run/timelines.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "import/core/timeline/builder.hpp"
#include "import/formats/run/labels/carrier.hpp"
#include "import/formats/run/payloads/purposes.hpp"

namespace gpuwhy::run_import {
namespace {

using record::Call;
using record::KernelOrCopy;
using record::Mark;

Nanoseconds end_of(const auto& item) { return item.start.ns + static_cast<Nanoseconds>(item.duration); }

// The host runs ahead, so a window can close on launches that have yet to run. If it did, this is the last launch that
// ran: a range that ends later lacks some of its work.
std::optional<Nanoseconds> cut_in_queue(const TracedWindow& window, const StringPool& names) {
  std::unordered_set<std::uint32_t> ran;
  for (const KernelOrCopy& work : window.work) ran.insert(work.correlation);
  std::optional<Nanoseconds> last_run, last_queued;
  for (const Call& call : window.calls) {
    if (ran.contains(call.correlation)) {
      last_run = std::max(last_run.value_or(0), call.start.ns);
    } else if (contains(names[call.name], "Launch")) {
      last_queued = std::max(last_queued.value_or(0), call.start.ns);
    }
  }
  return last_queued > last_run ? last_run : std::nullopt;
}

// Ids that are unique within a process or a window, made unique in the file.
ProfilerId within(std::size_t scope, std::uint32_t id) { return static_cast<ProfilerId>((scope + 1) << 32 | id); }

// Hands the windows to the builder. The processes that use a GPU count as one there, so that all keep their launches.
class WindowReader {
 public:
  WindowReader(Contents& contents, Nanoseconds from)
      : contents_(contents), from_(from), gpus_(std::exchange(contents.recording.gpus, {})), users_(gpus_.size()) {
    builder_.recording() = std::move(contents.recording);
    carrier_.emplace(contents, builder_.recording());
    purposes_.emplace(contents, builder_.recording(), carrier_->sites());
  }

  Recording read() && {
    find_users();
    for (const Processes& users : std::set(users_.begin(), users_.end())) {
      const auto group = static_cast<ProfilerId>(labels_.size());
      HostLabels& labels = labels_.emplace_back();
      for (std::size_t i = 0; i < contents_.windows.size(); ++i) {
        const TracedWindow& window = contents_.windows[i];
        if (!users.contains(window.process) || (window.closed && *window.closed < from_)) continue;
        CarriedLabels carried = carrier_->carry(window, labels);
        const std::vector<Index> collectives = purposes_->apply(window, labels, carried);
        add_calls(i, group, carried);
        add_ranges(window, group);
        add_samples(window, group);
        add_work(i, group, users, carried, collectives);
      }
    }
    purposes_->warn();
    Recording recording = builder_.finish([](ProfilerId gpu) { return DeviceInfo{.index = static_cast<int>(gpu)}; });
    for (Gpu& built : std::exchange(recording.gpus, {})) {
      Gpu& gpu = gpus_[built.device.index.value()];
      if (built.host != kNone) {
        const Index first = attach(labels_[groups_[built.device.index.value()]], recording.hosts[built.host]);
        for (Index& label : gpu.labels) label = label == kNone ? kNone : first + label;
      }
      if (built.host == kNone || recording.hosts[built.host].label_count == 0) gpu.labels.clear();
      gpu.labelled = merged(std::move(gpu.labelled));
      gpu.events = std::move(built.events);
      gpu.host = built.host;
      gpu.traced = merged(std::move(gpu.traced));
    }
    recording.gpus = std::move(gpus_);
    if (counted_steps_ > 0) recording.tokens_per_step = tokens_ / counted_steps_;
    return recording;
  }

 private:
  using Processes = std::set<std::size_t>;

  // A GPU has the rank of its busiest process.
  void find_users() {
    std::map<std::uint32_t, std::map<std::size_t, std::size_t>> events;  // by GPU and process
    for (const TracedWindow& window : contents_.windows) {
      for (const KernelOrCopy& work : window.work) {
        if (work.start.ns >= from_) ++events[work.gpu][window.process];
      }
    }
    for (const auto& [gpu, counts] : events) {
      for (const auto& [process, count] : counts) users_[gpu].insert(process);
      const auto busiest = std::ranges::max_element(counts, [](auto a, auto b) { return a.second < b.second; });
      gpus_[gpu].rank = contents_.processes[busiest->first].placement.rank;
    }
  }

  // A window counts from its first event, since work that was queued before it opened runs unseen.
  void add_work(std::size_t index, ProfilerId group, const Processes& users, const CarriedLabels& carried,
                std::span<const Index> collectives) {
    const TracedWindow& window = contents_.windows[index];
    std::map<std::uint32_t, Interval> extents;
    for (std::size_t i = 0; i < window.work.size(); ++i) {
      const KernelOrCopy& work = window.work[i];
      if (work.start.ns < from_ || users_[work.gpu] != users) continue;
      const Geometry geometry{work.grid, work.block, work.registers, work.shared_bytes};
      const Collective message =
          collectives[i] != kNone ? builder_.recording().collectives[collectives[i]] : Collective{};
      const bool kept = builder_.add_work(
          {group, work.gpu, within(index, work.correlation)}, {work.start.ns, end_of(work)},
          {.bytes = std::max({work.bytes, message.in_bytes, message.out_bytes}),
           .name = work.name,
           .collective = collectives[i],
           .geometry = work.kind == EventKind::kernel ? builder_.geometry(geometry) : kNone,
           .stream = streams_.try_emplace(within(window.process, work.stream), streams_.size()).first->second,
           .kind = work.kind,
           .pageable = work.pageable,
           .in_graph = work.in_graph});
      if (!kept) continue;
      groups_[work.gpu] = group;
      gpus_[work.gpu].labels.push_back(carried.of_work[i]);
      if (carried.was_labelled(work.correlation)) note_labelled(gpus_[work.gpu], {work.start.ns, end_of(work)}, window);
      Interval& extent = extents.try_emplace(work.gpu, Interval{work.start.ns, end_of(work)}).first->second;
      extent = {std::min(extent.start, work.start.ns), std::max(extent.end, end_of(work))};
    }
    for (const auto& [gpu, extent] : extents) gpus_[gpu].traced.push_back(extent);
  }

  // Launches that got no label may lie between those that did.
  void note_labelled(Gpu& gpu, Interval time, const TracedWindow& window) {
    constexpr std::size_t kMostBetween = 64;
    std::size_t& last = last_labelled_[&gpu];
    const bool goes_on =
        !gpu.labelled.empty() && gpu.labelled.back().start >= window.opened && gpu.labels.size() - last <= kMostBetween;
    if (!goes_on) gpu.labelled.push_back(time);
    gpu.labelled.back().end = std::max(gpu.labelled.back().end, time.end);
    last = gpu.labels.size();
  }

  void add_samples(const TracedWindow& window, ProfilerId group) {
    for (const record::StackSample& sample : window.samples) {
      if (sample.time.ns < from_) continue;
      builder_.add_sample({group, within(window.process, sample.thread)}, sample.time.ns,
                          carrier_->site_of(window.process, sample));
    }
  }

  // Each window may start correlation ids anew.
  void add_calls(std::size_t index, ProfilerId group, const CarriedLabels& carried) {
    const TracedWindow& window = contents_.windows[index];
    for (const Call& call : window.calls) {
      if (builder_.add_call({group, within(window.process, call.thread)}, within(index, call.correlation),
                            {call.start.ns, end_of(call)}, call.name)) {
        labels_[group].of_call.push_back(carried.of_call[&call - window.calls.data()]);
      }
    }
  }

  // A range that crosses an edge of the window lacks an end or some of its work, and is left out.
  void add_ranges(const TracedWindow& window, ProfilerId group) {
    if (window.marks.empty()) return;
    const std::optional<Nanoseconds> cut = cut_in_queue(window, builder_.recording().names);
    std::unordered_map<std::uint64_t, std::vector<Mark>> open;
    for (const Mark& mark : window.marks) {
      std::vector<Mark>& stack = open[mark.key];
      if (mark.begins) {
        stack.push_back(mark);
      } else if (!stack.empty()) {
        const Mark begin = stack.back();
        stack.pop_back();
        if (begin.time.ns >= from_ && mark.time.ns >= begin.time.ns && (!cut || mark.time.ns < *cut)) {
          add_range({group, within(window.process, begin.thread)}, {begin.time.ns, mark.time.ns}, begin.name);
        }
      }
    }
  }

  void add_range(HostThread thread, RowTimes times, NameId label) {
    constexpr std::string_view kTokens = " tokens=";
    const std::string_view name = builder_.recording().names[label];
    if (!record::names_step(name)) return builder_.add_marker(thread, times, name);
    builder_.add_range(thread, times, {.name = builder_.name(record::kStepRange), .kind = RangeKind::step});
    const std::string_view rest = name.substr(record::kStepRange.size());
    const std::optional<double> tokens =
        rest.starts_with(kTokens) ? parse_number(rest.substr(kTokens.size())) : std::nullopt;
    if (tokens && *tokens > 0) {
      tokens_ += *tokens;
      ++counted_steps_;
    }
  }

  const Contents& contents_;
  Nanoseconds from_;
  std::vector<Gpu> gpus_;
  std::vector<Processes> users_;  // of each GPU
  TimelineBuilder builder_;
  std::optional<Carrier> carrier_;
  std::optional<Purposes> purposes_;
  std::vector<HostLabels> labels_;             // of each group of processes
  std::map<std::size_t, std::size_t> groups_;  // by GPU
  std::map<const Gpu*, std::size_t> last_labelled_;
  std::map<ProfilerId, std::uint32_t> streams_;
  double tokens_ = 0, counted_steps_ = 0;
};

}  // namespace

void build_timelines(Contents& contents, Nanoseconds from) { contents.recording = WindowReader(contents, from).read(); }

}  // namespace gpuwhy::run_import
