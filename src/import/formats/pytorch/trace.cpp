#include "import/formats/pytorch/trace.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/graphs/captures.hpp"
#include "import/formats.hpp"
#include "import/formats/pytorch/assemble.hpp"
#include "import/formats/pytorch/event_stream.hpp"
#include "import/formats/pytorch/json_text.hpp"

namespace gpuwhy {
namespace {

using namespace pytorch;

constexpr const char* kHowToRecord =
    "record GPU activity with torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], "
    "record_shapes=True), or use: gpuwhy run -- python train.py";

bool is_trace(std::string_view head) {
  const std::string_view text = trim(head);
  const auto has = [&](std::string_view key) { return find_member(text, key) != kNowhere; };
  if (text.starts_with('[')) return has("ph") && has("pid");
  return text.starts_with('{') && (has("traceEvents") || has("deviceProperties") || has("distributedInfo"));
}

bool is_long_object(std::string_view head) { return head.size() >= Input::kHeadBytes && trim(head).starts_with('{'); }

void warn_of_damage(const StreamSummary& summary, bool bare_array, Recording& recording) {
  recording.warnings.add_count(WarningId::damaged_data, "mended {} with unescaped or invalid characters",
                               summary.mended, "damaged event");
  if (summary.lost != 0) {
    recording.warnings.add(WarningId::damaged_data, "skipped {} of the trace, {} in all, with every event there",
                           format_count(summary.lost, "damaged part"), format_bytes(summary.lost_bytes));
  }
  if (summary.ends_mid_event) {
    recording.warnings.add(WarningId::cut_off,
                           "the trace is cut off: skipped 1 incomplete event, and any after it are missing");
  } else if (!summary.array_closed && !bare_array) {  // the format lets a bare array stay open
    recording.warnings.add(WarningId::cut_off,
                           "the trace is cut off between two events, and any after them are missing");
  }
  if (summary.events_after_array) {
    recording.warnings.add(WarningId::unused_data,
                           "ignored what follows the first trace in this file; give each as a file of its own");
  }
}

Error no_gpu_activity(const std::string& name, const Recording& recording, bool counter_mode) {
  if (counter_mode) {
    return {name + " holds no GPU timeline: it was recorded in CUPTI's counter mode",
            fmt::format("leave out experimental_config and {}", kHowToRecord)};
  }
  const std::string damage = recording.warnings.empty() ? "" : " (" + join(recording.warnings.texts(), "; ") + ")";
  return {name + " holds no GPU activity" + damage, kHowToRecord};
}

Recording read_events(const std::string& name, ChunkReader& reader) {
  Collected trace;
  Collector collector(trace);
  const StreamSummary summary = stream_events(reader, [&](std::span<const Event> events) {
    for (const Event& event : events) collector.add(event);
  });
  if (reader.gave_up() && !summary.array_closed) refuse_size();
  warn_of_damage(summary, reader.is_bare_array(), trace.recording);
  const bool counter_mode = trace.counter_ranges != 0;
  const bool cut_off = summary.ends_mid_event || (!summary.array_closed && !reader.is_bare_array());
  trace.cut_off = cut_off;
  Recording recording = assemble(std::move(trace), parse_header(reader.header() + summary.trailer));
  if (recording.gpus.empty() && cut_off && !counter_mode) {
    throw Error(name + " is cut off before any GPU activity", "export or copy it again");
  }
  // The capture of a graph runs nothing, and yet serves a trace of its replay.
  if (recording.gpus.empty() && captures_in(recording).empty()) throw no_gpu_activity(name, recording, counter_mode);
  return recording;
}

Recording read_input(Input& input) { return read_pytorch_trace(input.name(), input.reader()); }

}  // namespace

constinit const Format kPytorchTrace{"PyTorch trace", is_trace, read_input};
constinit const Format kPytorchTraceWithLongHeader{"PyTorch trace", is_long_object, read_input};

Recording read_pytorch_trace(const std::string& name, ReadBytes source, std::size_t chunk_bytes) {
  try {
    ChunkReader reader(std::move(source), chunk_bytes);
    if (reader.has_events()) return read_events(name, reader);
    const bool long_header = reader.header().size() > kMaxEventBytes;
    throw Error(fmt::format("{} is not a whole PyTorch trace: it has no \"traceEvents\" array{}", name,
                            long_header ? " in its first " + format_bytes(kMaxEventBytes) : ""),
                "give the file that export_chrome_trace wrote, once the profiler has finished");
  } catch (const LimitExceeded& limit) {
    throw Error(fmt::format("{} {}", name, limit.what()), "no profiler writes that: check that it is the right file");
  }
}

}  // namespace gpuwhy
