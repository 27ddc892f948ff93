// The Chrome JSON that JAX and XProf make of an XPlane. It has the timeline, but neither HLO nor the GPU's properties.
#include <simdjson.h>

#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "import/formats.hpp"
#include "import/formats/jax/folder.hpp"
#include "import/formats/jax/profile.hpp"
#include "import/formats/pytorch/json_text.hpp"

namespace gpuwhy::jax {
namespace {

using pytorch::find_member;
using simdjson::dom::element;

bool is_chrome_json(std::string_view head) {
  const std::string_view text = trim(head);
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const bool has_plane =
      contains(text, "/device:GPU:") || contains(text, "/device:TPU:") || contains(text, "/host:CPU");
  return has_plane && contains(text, "\"process_name\"") && find_member(text, "schemaVersion") == kNowhere &&
         find_member(text, "deviceProperties") == kNowhere;
}

std::string_view text_of(simdjson::simdjson_result<element> value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : "";
}

std::optional<std::int64_t> integer_of(simdjson::simdjson_result<element> value) {
  std::int64_t number = 0;
  return value.get(number) == simdjson::SUCCESS ? std::optional(number) : std::nullopt;
}

std::optional<Nanoseconds> nanoseconds_of(simdjson::simdjson_result<element> microseconds) {
  double value = 0;
  if (microseconds.get(value) != simdjson::SUCCESS || std::abs(value) * 1e3 >= static_cast<double>(kMaxTime)) return {};
  return std::llround(value * 1e3);
}

class ChromeReader {
 public:
  explicit ChromeReader(Input& input) : input_(input), source_(input.reader()), profile_(input.name()) {}

  Recording read() {
    bool whole = false;
    try {
      whole = read_events();
    } catch (const pytorch::LimitExceeded& limit) {
      throw Error(fmt::format("{} {}", input_.name(), limit.what()), "give the .xplane.pb that it was made from");
    }
    warn(whole);
    Recording recording = profile_.finish(host_of_file(input_.name()), {});
    for (Gpu& gpu : recording.gpus) gpu.cut_off = !whole;
    recording.learn_more =
        "This JSON has no HLO. For FLOPs, bytes and the GPU's model, give the .xplane.pb that JAX wrote beside it.";
    absorb_twins(input_);
    return recording;
  }

 private:
  std::string_view rest() const { return std::string_view(buffer_).substr(position_); }

  // False at the end of the file.
  bool read_more() {
    constexpr std::size_t kBlock = 1 << 20;
    buffer_.erase(0, std::exchange(position_, 0));
    if (buffer_.size() > pytorch::kMaxEventBytes) pytorch::refuse_size();
    const std::size_t held = buffer_.size();
    buffer_.resize(held + kBlock);
    buffer_.resize(held + read_fully(source_, buffer_.data() + held, kBlock));
    return buffer_.size() > held;
  }

  // False if the file ends before the array does.
  bool read_events() {
    read_more();
    const bool bare = trim(buffer_).starts_with('[');
    position_ = bare ? buffer_.find('[') : find_member(buffer_, "traceEvents");
    if (position_ >= buffer_.size() || buffer_[position_++] != '[') refuse_damage();
    while (true) {
      position_ = std::min(buffer_.find_first_not_of(", \n\r\t", position_), buffer_.size());
      if (rest().starts_with(']')) return true;
      if (!rest().empty() && !rest().starts_with('{')) refuse_damage();
      const std::optional<std::size_t> length = rest().empty() ? std::nullopt : pytorch::container_length(rest());
      if (length) {
        read_event(rest().substr(0, *length));
        position_ += *length;
      } else if (!read_more()) {
        return bare && rest().empty();  // the format lets a bare array stay open
      }
    }
  }

  [[noreturn]] void refuse_damage() const {
    throw Error(fmt::format("{} is a damaged JAX trace: it stops being a list of events after {}", input_.name(),
                            format_count(events_, "event")),
                "copy it again, or give the .xplane.pb that it was made from");
  }

  void read_event(std::string_view text) {
    element json;
    if (parser_.parse(text.data(), text.size()).get(json) != simdjson::SUCCESS) {
      profile_.count();
      ++damaged_;
      return;
    }
    const std::string_view phase = text_of(json["ph"]);
    const ProfilerId process = integer_of(json["pid"]).value_or(0);
    const ProfilerId thread = integer_of(json["tid"]).value_or(0);
    const std::string_view name = text_of(json["name"]);
    if (phase == "X") {
      ++events_;
      if (const auto line = lines_.find({process, thread}); line != lines_.end()) return add_event(line->second, json);
      const Profile::Plane plane = planes_.contains(process) ? planes_[process] : Profile::Plane{};
      if (plane.holds == Profile::Holds::host) return add_event(Profile::line_of(plane, thread, ""), json);
      ++unplaced_;
    } else if (phase == "M" && name == "process_name") {
      planes_[process] = profile_.add_plane(text_of(json["args"]["name"]));
    } else if (phase == "M" && name == "thread_name" && planes_.contains(process)) {
      lines_[{process, thread}] = Profile::line_of(planes_[process], thread, text_of(json["args"]["name"]));
    } else if (phase == "i") {
      ++events_;
    }
    profile_.count();
  }

  void add_event(const Profile::Line& line, element json) {
    Event event{.name = text_of(json["name"])};
    const std::optional<Nanoseconds> start = nanoseconds_of(json["ts"]);
    const std::optional<Nanoseconds> duration = nanoseconds_of(json["dur"]);
    if (start && duration) event.times = {start, *start + *duration};
    simdjson::dom::object arguments;
    if (json["args"].get(arguments) == simdjson::SUCCESS) {
      for (auto [key, value] : arguments) {
        const simdjson::simdjson_result<element> held{element(value)};
        event.take({key, text_of(held), integer_of(held)});
      }
    }
    profile_.add(line, event);
  }

  void warn(bool whole) {
    Warnings& warnings = profile_.warnings();
    warnings.add_count(WarningId::damaged_data, "skipped {}", damaged_, "damaged event");
    warnings.add_count(WarningId::skipped_rows, "skipped {} that came before the name of their GPU or stream",
                       unplaced_, "event");
    if (!whole) warnings.add(WarningId::cut_off, "the trace is cut off or damaged, and its later events are missing");
    if (events_ == 1'000'000 || events_ == 5'000'000) {
      warnings.add(WarningId::limit_reached,
                   "the profiler stopped this JSON at its limit of {}; the .xplane.pb has all",
                   format_count(events_, "event"));
    }
  }

  Input& input_;
  ReadBytes source_;
  Profile profile_;
  std::string buffer_;
  std::size_t position_ = 0;
  simdjson::dom::parser parser_;
  std::map<ProfilerId, Profile::Plane> planes_;
  std::map<std::pair<ProfilerId, ProfilerId>, Profile::Line> lines_;
  std::int64_t events_ = 0;
  std::int64_t damaged_ = 0;
  std::int64_t unplaced_ = 0;
};

}  // namespace
}  // namespace gpuwhy::jax

constinit const gpuwhy::Format gpuwhy::kJaxTrace{"JAX trace", jax::is_chrome_json, read_with<jax::ChromeReader>};
