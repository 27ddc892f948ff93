// The XSpace that JAX's profiler writes. The numbers are those of the fields in XLA's xplane.proto.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/source/folder.hpp"
#include "import/formats.hpp"
#include "import/formats/jax/folder.hpp"
#include "import/formats/jax/profile.hpp"
#include "import/formats/jax/wire.hpp"

namespace gpuwhy::jax {
namespace {

constexpr std::uint64_t kMostXplaneBytes = std::uint64_t{1} << 31;  // protobuf writes no more
constexpr std::size_t kMostParts = 65'536;
constexpr std::size_t kMostNotes = 8;

// Protobuf has no magic number, but a profile starts with a plane, and that with its id or its name.
bool is_xplane(std::string_view head) try {
  const char* at = head.data();
  const auto next = [&] { return protozero::decode_varint(&at, head.data() + head.size()); };
  if (next() != '\x0a') return false;
  next();
  std::uint64_t key = next();
  if (key == '\x08') {
    next();
    key = next();
  }
  if (key != '\x12') return false;
  const std::uint64_t length = next();
  const std::string_view name = head.substr(at - head.data(), length);
  return name.starts_with('/') || name == "Task Environment" || contains(name, "/device:") || contains(name, "/host:");
} catch (const protozero::exception&) {
  return false;
}

class PlaneReader {
 public:
  PlaneReader(Profile& profile, std::string_view message)
      : profile_(profile), message_(message), plane_(profile.add_plane(field_of(message, 2).bytes)) {}

  // Returns whether it added any.
  bool read(Protos& protos) {
    for_each_of(message_, 5, [&](std::string_view entry) {
      profile_.count();
      stat_names_[field_of(entry, 1).number] = field_of(field_of(entry, 2).bytes, 2).bytes;
    });
    bool has_protos = false;
    for_each_of(message_, 4, [&](std::string_view entry) {
      profile_.count();
      const std::string_view metadata = field_of(entry, 2).bytes;
      Event& kind = kinds_[field_of(entry, 1).number] = {.name = field_of(metadata, 2).bytes};
      for_each_of(metadata, 5, [&](std::string_view message) {
        const Stat stat = stat_of(message);
        kind.take(stat);
        if (stat.name != "Hlo Proto") return;
        protos.emplace(kind.name, stat.text);
        has_protos = true;
      });
    });
    for_each_of(message_, 6, [&](std::string_view stat) { profile_.describe(plane_, stat_of(stat)); });
    for_each_of(message_, 3, [&](std::string_view line) { read_line(line); });
    return has_protos;
  }

 private:
  std::string_view stat_name(std::int64_t id) const {
    const auto found = stat_names_.find(id);
    return found == stat_names_.end() ? "" : found->second;
  }

  Stat stat_of(std::string_view message) const {
    Stat stat;
    for_each_field(message, [&](const Field& field) {
      if (field.tag == 1) stat.name = stat_name(field.number);
      if (field.tag == 3 || field.tag == 4) stat.number = field.number;
      if (field.tag == 5 || field.tag == 6) stat.text = field.bytes;
      if (field.tag == 7) stat.text = stat_name(field.number);
    });
    return stat;
  }

  void read_line(std::string_view message) {
    const Profile::Line line = Profile::line_of(plane_, field_of(message, 1).number, field_of(message, 2).bytes);
    if (line.kind == Profile::Line::Kind::unused) return;
    const Nanoseconds origin = field_of(message, 3).number;
    for_each_of(message, 4, [&](std::string_view event) { profile_.add(line, event_of(event, origin)); });
  }

  Event event_of(std::string_view message, Nanoseconds origin) const {
    constexpr std::int64_t kPicoseconds = 1000;
    const auto kind = kinds_.find(field_of(message, 1).number);
    if (kind == kinds_.end()) throw protozero::exception();
    Event event = kind->second;
    std::int64_t offset_ps = 0;
    std::int64_t duration_ps = 0;
    for_each_field(message, [&](const Field& field) {
      if (field.tag == 2) offset_ps = field.number;
      if (field.tag == 3) duration_ps = field.number;
      if (field.tag == 4) event.take(stat_of(field.bytes));
    });
    if (origin > -kMaxTime && origin < kMaxTime && duration_ps >= 0) {
      const Nanoseconds start = origin + offset_ps / kPicoseconds;
      event.times = {start, start + duration_ps / kPicoseconds};
    }
    return event;
  }

  Profile& profile_;
  std::string_view message_;
  Profile::Plane plane_;
  std::unordered_map<std::int64_t, std::string_view> stat_names_;
  std::unordered_map<std::int64_t, Event> kinds_;  // what all events of one name share
};

// Holds one plane at a time, and those with HLO to the end.
class XplaneReader {
 public:
  explicit XplaneReader(Input& input) : input_(input), source_(input.reader()), profile_(input.name()) {}

  Recording read() {
    if (regular_file_size(input_.name()) > kMostXplaneBytes) refuse_size();
    try {
      for (std::size_t parts = 0; read_part(); ++parts) {
        if (parts == kMostParts) throw protozero::exception();
      }
    } catch (const protozero::exception&) {
      throw Error(fmt::format("{} is a damaged XPlane profile: the part at byte {} cannot be decoded", input_.name(),
                              format_count(static_cast<std::int64_t>(part_start_))),
                  kRemedy);
    }
    Recording recording = profile_.finish(host_.empty() ? host_of_file(input_.name()) : host_, protos_);
    if (protos_.empty()) {
      recording.learn_more =
          "This profile holds no HLO. For FLOPs and bytes, leave enable_hlo_proto on in "
          "jax.profiler.ProfileOptions.";
    }
    absorb_twins(input_);
    return recording;
  }

 private:
  static constexpr const char* kRemedy = "copy it again, or give the trace.json.gz that JAX wrote beside it";

  [[noreturn]] void refuse_size() const {
    throw Error(input_.name() + " is damaged or too large: an XPlane profile holds at most 2 GiB",
                "profile fewer steps");
  }

  [[noreturn]] void refuse_cut() const {
    throw Error(fmt::format("{} is an XPlane profile that is cut off after {}", input_.name(),
                            format_bytes(static_cast<double>(offset_))),
                kRemedy);
  }

  // Nothing at the end of the file.
  std::optional<std::uint64_t> read_number() {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      char byte = 0;
      if (read_fully(source_, &byte, 1) == 0) {
        if (shift != 0) refuse_cut();
        return std::nullopt;
      }
      ++offset_;
      number |= std::uint64_t{static_cast<unsigned char>(byte) & 0x7FU} << shift;
      if ((byte & 0x80) == 0) return number;
    }
    throw protozero::exception();
  }

  // Grows with what arrives, since the length may be a lie.
  std::string read_bytes(std::uint64_t length) {
    constexpr std::size_t kFirstBlock = 1 << 20;
    if (length > kMostXplaneBytes || offset_ + length > kMostXplaneBytes) refuse_size();
    std::string bytes;
    while (bytes.size() < length) {
      const std::size_t held = bytes.size();
      bytes.resize(std::min<std::size_t>(length, std::max(4 * held, kFirstBlock)));
      const std::size_t got = read_fully(source_, bytes.data() + held, bytes.size() - held);
      offset_ += got;
      if (held + got < bytes.size()) refuse_cut();
    }
    return bytes;
  }

  bool read_part() {
    constexpr std::uint64_t kLengthDelimited = 2;
    part_start_ = offset_;
    const std::optional<std::uint64_t> key = read_number();
    if (!key) return false;
    if (*key % 8 != kLengthDelimited) throw protozero::exception();
    const std::optional<std::uint64_t> length = read_number();
    if (!length) refuse_cut();
    const std::string& bytes = kept_.emplace_back(read_bytes(*length));
    const std::uint64_t tag = *key / 8;
    if (tag == 4) host_ = bytes;
    if ((tag == 2 || tag == 3) && profile_.warnings().size() < kMostNotes) {
      profile_.warnings().add(WarningId::missing_data, "the profiler said: {}", shorten(bytes, 300));
    }
    if (tag != 1 || !PlaneReader(profile_, bytes).read(protos_)) kept_.pop_back();
    return true;
  }

  Input& input_;
  ReadBytes source_;
  Profile profile_;
  std::deque<std::string> kept_;
  Protos protos_;
  std::string host_;
  std::uint64_t offset_ = 0;
  std::uint64_t part_start_ = 0;
};

}  // namespace
}  // namespace gpuwhy::jax

constinit const gpuwhy::Format gpuwhy::kXplaneFormat{"XPlane profile", jax::is_xplane, read_with<jax::XplaneReader>};
