// nvidia-smi -q -x. Each <gpu> is parsed on its own, so a looped or cut-off log reads like a single snapshot.
#include <algorithm>
#include <pugixml.hpp>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/formats.hpp"
#include "import/formats/telemetry/log.hpp"

namespace gpuwhy {
namespace {

using namespace telemetry;

constexpr std::size_t kXmlBlock = std::size_t{64} << 10;
constexpr std::size_t kLargestGpu = std::size_t{4} << 20;
constexpr int kDeepestXmlField = 4;

void read_fields(const pugi::xml_node& node, std::string_view section, int depth, Row& row) {
  for (const pugi::xml_node& child : node.children()) {
    const std::string_view name = child.name();
    // "aggregate" counts the errors of the board's whole life, long since repaired.
    if (name == "aggregate" || name == "mig_devices" || name == "supported_clocks") continue;
    if (!child.text().empty()) {
      const std::optional<Column> column = find_field(Source::nvidia_query, section, name);
      if (!row.note_failure(child.text().get()) && column) row.set(*column, trim(child.text().get()));
    } else if (depth < kDeepestXmlField) {
      read_fields(child, name, depth + 1, row);
    }
  }
}

class XmlLog {
 public:
  explicit XmlLog(Input& input) : read_(input.reader()), log_(input.name(), Source::nvidia_query) {}

  Recording read() {
    for (bool more = true; more;) {
      const std::size_t had = text_.size();
      text_.resize(had + kXmlBlock);
      text_.resize(had + read_(text_.data() + had, kXmlBlock));
      more = text_.size() > had;
      text_.erase(0, take_gpus(text_));
      if (text_.size() > kLargestGpu) {
        throw Error(fmt::format("{} has over {} MiB between one </gpu> and the next", log_.name(), kLargestGpu >> 20),
                    "save the output of nvidia-smi -q -x again");
      }
    }
    if (find_gpu(text_) != kNowhere) ++damaged_;
    log_.warnings().add_count(WarningId::skipped_rows, "skipped {}", damaged_, "damaged or cut-off <gpu> element");
    return log_.finish();
  }

 private:
  static std::size_t find_gpu(std::string_view text) {
    for (std::size_t at = text.size(); at > 0 && (at = text.rfind("<gpu", at - 1)) != kNowhere;) {
      if (at + 4 < text.size() && contains("> \t\r\n", text.substr(at + 4, 1))) return at;
    }
    return kNowhere;
  }

  // Returns how much of the text is done with.
  std::size_t take_gpus(std::string_view text) {
    constexpr std::string_view kEnd = "</gpu>";
    std::size_t done = 0;
    for (std::size_t end = 0; (end = text.find(kEnd, done)) != kNowhere; done = end + kEnd.size()) {
      const std::string_view part = text.substr(done, end + kEnd.size() - done);
      const std::size_t start = std::min(find_gpu(part), part.size());
      note_poll(part.substr(0, start));
      read_gpu(part.substr(start));
    }
    return done;
  }

  void note_poll(std::string_view between) {
    constexpr std::string_view kTime = "<timestamp>";
    if (find_gpu(between) != kNowhere) ++damaged_;
    const std::size_t at = between.rfind(kTime);
    if (at == kNowhere) return;
    between.remove_prefix(at + kTime.size());
    time_ = log_.read_time(trim(between.substr(0, between.find('<'))));
  }

  void read_gpu(std::string_view xml) {
    pugi::xml_document document;
    if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8)) {
      ++damaged_;
      return;
    }
    const pugi::xml_node gpu = document.child("gpu");
    Row board;
    board.who.pci = gpu.attribute("id").value();
    board.reading.time = time_;
    read_fields(gpu, "", 1, board);
    for (const pugi::xml_node& device : gpu.child("mig_devices").children("mig_device")) {
      Row instance;
      read_fields(device, "", 1, instance);
      const std::string id = instance.who.mig_id;
      instance.who = board.who;
      instance.who.mig_id = id;
      instance.reading.time = time_;
      // The compute instances of one GPU instance each list its memory.
      if (!id.empty() && id != device.previous_sibling().child_value("gpu_instance_id")) log_.add(instance);
    }
    log_.add(board);
    log_.end_poll();
  }

  ReadBytes read_;
  Log log_;
  std::string text_;
  std::optional<Nanoseconds> time_;
  std::int64_t damaged_ = 0;
};

bool detect_xml(std::string_view head) { return contains(head, "<nvidia_smi_log"); }

}  // namespace

const Format kNvidiaSmiXml{"nvidia-smi query", detect_xml, read_with<XmlLog>};

}  // namespace gpuwhy
