// Telemetry as JSON: finds the objects, and offers each to the readers.
#include <simdjson.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/formats.hpp"
#include "import/formats/telemetry/json_objects.hpp"
#include "import/formats/telemetry/json_readers.hpp"

namespace gpuwhy {
namespace {

using namespace telemetry;

constexpr std::size_t kDeepest = 64;

bool detect_json(std::string_view head) {
  std::string text(head);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
  const auto has_any = [&](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks, [&](std::string_view mark) { return contains(text, mark); });
  };
  const bool reply = has_any({R"("resultType":)", R"("result":[{"metric":)", R"("errorType":)",
                              R"("MetricDataResults":)", R"("Datapoints":[)"});
  const bool amd = has_any({R"("gpu":)"}) &&
                   has_any({R"("gfx)", R"(socket_power":)", R"(vram)", R"("hotspot)", R"("power_usage":)"});
  const bool rocm =
      has_any({R"({"card)", R"(,"card)"}) && has_any({R"x((%)":)x", R"x((W)":)x", R"x((C)":)x", R"x((B)":)x"});
  const bool wandb = has_any({R"("_timestamp":)", R"("_runtime":)"}) && has_any({R"("system.)", R"("system/)"});
  return reply || amd || rocm || wandb;
}

Recording read_json(Input& input) {
  Log log(input.name(), Source::common);
  Replies replies(log, input.options().columns);
  JsonObjects objects(input.name(), input.reader());
  simdjson::dom::parser parser;
  if (parser.allocate(0, kDeepest) != simdjson::SUCCESS) throw std::bad_alloc();
  std::optional<Nanoseconds> time;  // from `date`, run before each poll
  std::int64_t damaged = 0;
  std::int64_t foreign = 0;
  while (const std::string* text = objects.next()) {
    if (!objects.line_above().empty()) time = log.read_time(objects.line_above());
    if (JsonObject object; parser.parse(*text).get(object) != simdjson::SUCCESS) {
      ++damaged;
    } else if (!replies.read_prometheus(object) && !replies.read_cloudwatch(object) && !read_poll(object, time, log)) {
      ++foreign;
    }
  }
  damaged += objects.unfinished();
  if (damaged != 0 && log.rows() == 0 && replies.format().empty()) {
    throw Error(input.name() + " is damaged or cut off: it holds no valid JSON object",
                "save the whole output again, unedited");
  }
  log.warnings().add_count(WarningId::skipped_rows, "skipped {}", damaged, "damaged or cut-off JSON object");
  log.warnings().add_count(WarningId::unused_data, "skipped {} of another kind", foreign, "JSON object");
  replies.finish();
  Recording recording = log.finish();
  if (!replies.format().empty()) recording.format = replies.format();
  return recording;
}

}  // namespace

const Format kJsonLog{"GPU log", detect_json, read_json};

}  // namespace gpuwhy
