#include "import/core/graphs/captures.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeastAgreement = 0.9;

enum class CaptureCall : std::uint8_t { other, begins, ends, launches };

CaptureCall capture_call_named(std::string_view name) {
  if (contains(name, "StreamBeginCapture")) return CaptureCall::begins;
  if (contains(name, "StreamEndCapture")) return CaptureCall::ends;
  return contains(name, "Launch") && contains(name, "Kernel") ? CaptureCall::launches : CaptureCall::other;
}

std::int64_t usual_rows_of(const GraphCapture& capture) {
  std::map<std::int64_t, int> uses;
  for (const HostCall* launch : capture.launches) {
    const HostRange* op = operator_around(capture, *launch);
    if (op == nullptr || op->inputs == kNone) continue;
    const OperatorInputs& inputs = capture.recording->inputs[op->inputs];
    const auto matrix = std::ranges::find_if(inputs, [](const Argument& each) { return each.dims.size() >= 2; });
    if (matrix != inputs.end()) ++uses[matrix->dims[0]];
  }
  const auto most = std::ranges::max_element(uses, {}, [](const auto& each) { return each.second; });
  return most == uses.end() ? 0 : most->first;
}

// Other threads and streams go on running their own kernels meanwhile.
std::vector<bool> calls_that_ran(const Recording& recording, const HostTimeline& host) {
  std::vector<bool> ran(host.calls.size());
  for (const Gpu& gpu : recording.gpus) {
    if (gpu.host == kNone || &recording.hosts[gpu.host] != &host) continue;
    for (const GpuEvent& event : gpu.events) {
      if (event.launch < ran.size()) ran[event.launch] = true;
    }
  }
  return ran;
}

void add_captures(const Recording& recording, const HostTimeline& host, std::span<const CaptureCall> kinds,
                  std::vector<GraphCapture>& captures) {
  const std::vector<bool> ran = calls_that_ran(recording, host);
  std::vector<const HostCall*> calls;
  for (std::size_t i = 0; i < host.calls.size(); ++i) {
    if (kinds[host.calls[i].name] != CaptureCall::other && !ran[i]) calls.push_back(&host.calls[i]);
  }
  std::ranges::stable_sort(calls, {}, &HostCall::start);
  std::optional<GraphCapture> open;
  for (const HostCall* call : calls) {
    const CaptureCall kind = kinds[call->name];
    if (kind == CaptureCall::begins) open = GraphCapture{&recording, &host};
    if (!open) continue;
    // The runtime's launch may have the driver's inside it.
    const HostCall* last = open->launches.empty() ? nullptr : open->launches.back();
    const bool inner =
        last != nullptr && last->thread == call->thread && call->start < last->end && call->end <= last->end;
    if (kind == CaptureCall::launches && !inner) open->launches.push_back(call);
    if (kind != CaptureCall::ends) continue;
    open->rows = usual_rows_of(*open);
    if (!open->launches.empty()) captures.push_back(std::move(*open));
    open.reset();
  }
}

// The streams of a graph may interleave otherwise than they were captured, but one kernel's calls keep their order.
std::vector<const HostCall*> pair_by_name(const GraphCapture& capture, std::span<const std::string_view> kernels) {
  std::map<std::string_view, std::deque<const HostCall*>> waiting;
  std::map<std::string_view, std::size_t> replayed;
  for (const HostCall* launch : capture.launches) waiting[capture.recording->names[launch->kernel]].push_back(launch);
  for (const std::string_view kernel : kernels) ++replayed[kernel];
  std::erase_if(waiting, [&](const auto& each) { return each.second.size() != replayed[each.first]; });
  std::vector<const HostCall*> paired(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const auto launches = waiting.find(kernels[i]);
    if (launches == waiting.end()) continue;
    paired[i] = launches->second.front();
    launches->second.pop_front();
  }
  return paired;
}

// An operator launches the same kernels whenever it has the same inputs. A wrong pairing seldom keeps to that.
bool is_consistent(const GraphCapture& capture, std::span<const std::string_view> kernels) {
  using Call = std::tuple<NameId, Index, int>;  // an operator, its inputs, and which of its launches
  std::map<Call, std::map<std::string_view, std::size_t>> launched;
  const HostRange* last = nullptr;
  int place = 0;
  std::size_t known = 0, agreeing = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const HostRange* op = operator_around(capture, *capture.launches[i]);
    place = op == std::exchange(last, op) ? place + 1 : 0;
    if (op == nullptr) continue;
    ++launched[{op->name, op->inputs, place}][kernels[i]];
    ++known;
  }
  for (const auto& [call, names] : launched)
    agreeing += std::ranges::max_element(names, {}, [](const auto& each) { return each.second; })->second;
  return static_cast<double>(agreeing) >= kLeastAgreement * static_cast<double>(known);
}

}  // namespace

const HostRange* operator_around(const GraphCapture& capture, const HostCall& launch) {
  Index at = launch.range;
  while (at != kNone && capture.host->ranges[at].kind != RangeKind::op) at = capture.host->ranges[at].parent;
  return at == kNone ? nullptr : &capture.host->ranges[at];
}

std::vector<GraphCapture> captures_in(const Recording& recording) {
  std::vector<CaptureCall> kinds(recording.names.size());
  for (NameId id = 0; id < kinds.size(); ++id) kinds[id] = capture_call_named(recording.names[id]);
  std::vector<GraphCapture> captures;
  if (std::ranges::count(kinds, CaptureCall::begins) == 0) return captures;
  for (const HostTimeline& host : recording.hosts) add_captures(recording, host, kinds, captures);
  return captures;
}

std::optional<std::vector<const HostCall*>> pair_launches(const GraphCapture& capture,
                                                          std::span<const std::string_view> kernels) {
  const auto most = static_cast<double>(std::max(kernels.size(), capture.launches.size()));
  if (static_cast<double>(std::min(kernels.size(), capture.launches.size())) < kLeastAgreement * most)
    return std::nullopt;
  if (std::ranges::all_of(capture.launches, [](const HostCall* launch) { return launch->kernel != 0; })) {
    std::vector<const HostCall*> paired = pair_by_name(capture, kernels);
    const auto alone = most - static_cast<double>(std::ssize(paired) - std::ranges::count(paired, nullptr));
    return alone <= (1 - kLeastAgreement) * most ? std::optional(std::move(paired)) : std::nullopt;
  }
  const bool fits = kernels.size() == capture.launches.size() && is_consistent(capture, kernels);
  return fits ? std::optional(capture.launches) : std::nullopt;
}

}  // namespace gpuwhy
