// The NVIDIA driver's Xid errors, and GPUs that failed to start, in dmesg, the journal, syslog or a bug report.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/text/line_reader.hpp"
#include "import/core/text/pci_address.hpp"
#include "import/core/text/timestamp.hpp"
#include "import/core/xid_collector.hpp"
#include "import/formats.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kDriver = "NVRM:";
constexpr std::string_view kJournalTime = "\"__REALTIME_TIMESTAMP\"";
constexpr int kFellOffTheBus = 79;
constexpr std::size_t kMostUuids = 100'000;
constexpr std::size_t kLongestPrefix = 400;

std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == kNowhere ? "" : text.substr(at + mark.size());
}

std::string_view until(std::string_view text, std::string_view stops) {
  return text.substr(0, text.find_first_of(stops));
}

std::size_t find_clock(std::string_view text) {
  for (std::size_t at = 0; at + 8 <= text.size(); ++at) {
    const std::string_view clock = text.substr(at, 8);
    if (clock[2] == ':' && clock[5] == ':' && is_digit(clock[0]) && is_digit(clock[3]) && is_digit(clock[7])) return at;
  }
  return kNowhere;
}

// "[ 4015.437442]"
std::optional<double> uptime_in(std::string_view prefix) {
  for (prefix = after(prefix, "["); !prefix.empty(); prefix = after(prefix, "[")) {
    const std::string_view inside = trim(until(prefix, "]"));
    const std::optional<double> seconds = contains(inside, ".") ? parse_number(inside) : std::nullopt;
    if (seconds >= 0.0 && seconds < 4e9) return seconds;
  }
  return std::nullopt;
}

// /dev/kmsg: "4,181,9000000005,-;", with microseconds since boot in third place.
std::optional<double> kmsg_uptime_in(std::string_view prefix) {
  const std::vector<std::string_view> fields = split(until(prefix, ";"), ',');
  if (fields.size() < 4 || !contains(prefix, ";") || !parse_number(fields[0])) return std::nullopt;
  const std::optional<double> microseconds = parse_number(fields[2]);
  return microseconds >= 0.0 && microseconds < 4e15 ? std::optional(*microseconds / 1e6) : std::nullopt;
}

// dmesg -T names the month in the user's language. These are the German, French, Spanish, Italian and Portuguese names
// that do not start as the English ones do.
std::string_view english_month(std::string_view word) {
  constexpr std::string_view kNames[] = {"jan ene gen", "feb fév fev",     "mar mär mrz",  "apr avr abr",
                                         "may mai mag", "jun juin giu",    "jul juil lug", "aug aoû ago",
                                         "sep set",     "oct okt ott out", "nov",          "dec dez déc dic"};
  const std::string name = lower(word);
  for (const std::string_view names : kNames) {
    for (const std::string_view start : split(names, ' ')) {
      if (name.starts_with(start)) return names.substr(0, 3);
    }
  }
  return "";
}

// A log copied from a web page or a chat has no-break spaces in it.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view kNoBreak = "\xC2\xA0";
  std::string plain;
  while (!text.empty()) {
    const bool no_break = text.starts_with(kNoBreak);
    const char c = no_break ? ' ' : text[0];
    if (c != ' ' || !plain.ends_with(' ')) plain += c;
    text.remove_prefix(no_break ? kNoBreak.size() : 1);
  }
  return plain;
}

// The text of one field in a line of journalctl -o json.
std::string_view journal_field(std::string_view line, std::string_view quoted_name) {
  return until(after(after(line, quoted_name), "\""), "\"");
}

// "May 02 18:39:32 node7 kernel: ", RFC 5424's "<4>1 2025-05-02T18:39:32Z node7 kernel - - - ", or "node7: [...] " from
// pdsh.
std::string_view host_in(std::string_view prefix) {
  const std::size_t clock = find_clock(prefix);
  if (const std::size_t gap = clock == kNowhere ? kNowhere : prefix.rfind(' ', clock); gap != kNowhere) {
    const std::string_view version = prefix.substr(0, gap);
    if ((version == "1" || version.ends_with(">1")) && prefix[clock - 1] == 'T') {
      const std::string_view host = until(after(prefix.substr(clock), " "), " ");
      return host == "-" ? "" : host;
    }
  }
  const std::size_t end = prefix.find(" kernel:");
  if (end == kNowhere) {
    const std::string_view first = until(prefix, " ");
    const bool labelled = first.ends_with(':') && first != "kernel:" && prefix.substr(first.size()).starts_with(" [");
    return labelled ? first.substr(0, first.size() - 1) : "";
  }
  // BusyBox puts the facility and the level after the host: "node7 kern.warn kernel: ".
  prefix = prefix.substr(0, std::min(end, prefix.find(" kern.")));
  const std::string_view word = prefix.substr(prefix.rfind(' ') + 1);
  return word.find_first_of(":]") == kNowhere ? word : "";
}

std::string process_in(std::string_view details) {
  const std::string_view name = until(after(details, "name="), ",");
  const std::string_view pid = until(after(details, "pid="), ", ");
  if (!name.empty() && !contains(name, "<unknown>")) return std::string(name.substr(0, 64));
  return !pid.empty() && is_digit(pid[0]) ? fmt::format("pid {}", pid.substr(0, 16)) : "";
}

// "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"
std::optional<Recovery> recovery_in(std::string_view details) {
  std::string_view wanted = after(details, " to 0x");
  const std::optional<std::uint32_t> number = take_integer<std::uint32_t>(wanted, 16);
  return number ? std::optional(recovery_numbered(*number)) : std::nullopt;
}

// Where the kernel says that the driver could not take a GPU: "nvidia: probe of 0000:3b:00.0 failed with error -1", or
// from newer kernels "nvidia 0000:3b:00.0: probe with driver nvidia failed with error -1".
std::size_t find_failed_probe(std::string_view text) {
  if (!contains(text, " failed with error ")) return kNowhere;
  const std::size_t newer = text.find(": probe with driver nvidia failed");
  return newer != kNowhere ? text.rfind("nvidia ", newer) : text.find("nvidia: probe of ");
}

class KernelLog {
 public:
  explicit KernelLog(Input& input) : lines_(input.name(), input.reader()) {}

  Recording read() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (line->starts_with('[')) note_minute(until(line->substr(1, 32), "]"));
      if (contains(*line, kDriver) || find_failed_probe(*line) != kNowhere) {
        has_driver_ = true;
        contains(*line, "\xC2\xA0") ? read_line(with_plain_spaces(*line)) : read_line(*line);
      } else if (contains(*line, "SXid (")) {
        ++switch_lines_;
      }
    }
    return finish();
  }

 private:
  // What earlier lines of one host said, for messages that run over several.
  struct Story {
    std::string named_gpu;
    std::set<std::string> refused_gpus;  // in the probe that is under way
    bool probe_told = false;             // the kernel has named those itself
  };

  // dmesg -H stamps the first line of each minute "Mar14 10:01", and the others "+0.000012".
  void note_minute(std::string_view stamp) {
    if (stamp.size() == 11 && stamp[5] == ' ' && stamp[8] == ':') {
      minute_ = times_.read(fmt::format("{} {}", english_month(stamp), stamp.substr(3)));
      by_minute_ = true;
    } else {
      by_minute_ = trim(stamp).starts_with('+');
    }
  }

  void read_line(std::string_view line) {
    const bool of_driver = contains(line, kDriver);
    const std::size_t at = std::min(of_driver ? line.find(kDriver) : find_failed_probe(line), line.size());
    const std::string_view message = trim(line.substr(at + (of_driver ? kDriver.size() : 0)));
    by_minute_ &= line.starts_with('[');
    journal_time_ = line.starts_with('{') ? journal_field(line, kJournalTime) : "";
    if (journal_time_.empty()) return read_message(line.substr(0, std::min(at, kLongestPrefix)), message);
    read_message(fmt::format(" {} kernel:", journal_field(line, "\"_HOSTNAME\"").substr(0, kLongestPrefix)),
                 until(message, "\""));
  }

  void read_message(std::string_view prefix, std::string_view message) {
    if (message.starts_with("Xid (")) return read_xid(prefix, message.substr(5));
    if (message.starts_with("Xid") && contains(message, "(PCI:")) ++damaged_;
    if (message.starts_with("GPU at PCI:") && uuids_.size() < kMostUuids) {
      const std::string_view uuid = until(after(message, ": GPU-"), " ,\"").substr(0, 64);
      if (!uuid.empty())
        uuids_[{std::string(host_in(prefix)), pci_address(after(message, "PCI:"))}] = fmt::format("GPU-{}", uuid);
    }
    Story& story = stories_[std::string(host_in(prefix))];
    // Some drivers tell of a lost GPU with no Xid, in a sentence that runs over three lines.
    const std::string address = pci_address(after(message, message.starts_with("GPU at ") ? "GPU at " : "GPU "));
    if (!address.empty()) story.named_gpu = address;
    if (contains(message, "fallen off the bus") && !story.named_gpu.empty()) {
      add(prefix, {.code = kFellOffTheBus, .gpu = story.named_gpu, .lines = 0});
    }
    read_failed_start(prefix, message, address, story);
  }

  // Old drivers do not say which GPU failed, and neither does the line that sums up the failed probes.
  void read_failed_start(std::string_view prefix, std::string_view message, const std::string& address, Story& story) {
    if (contains(message, "RmInitAdapter failed")) {
      add(prefix, {.code = kFailedStart, .gpu = address});
    } else if (contains(message, "rm_init_adapter") && contains(message, " failed")) {
      add(prefix, {.code = kFailedStart, .gpu = address, .lines = 0});
    } else if (find_failed_probe(message) != kNowhere) {
      const std::string gpu = pci_address(after(message, contains(message, "probe of ") ? "probe of " : "nvidia "));
      add(prefix, {.code = kFailedStart, .gpu = gpu});
      story.probe_told = true;
    } else if (message.starts_with("BAR") || message.starts_with("The NVIDIA GPU ")) {
      story.refused_gpus.insert(address.empty() ? pci_address(after(message, "(PCI:")) : address);
    } else if (contains(message, "probe routine failed for")) {
      if (story.refused_gpus.empty()) story.refused_gpus.emplace();
      for (const std::string& gpu : story.refused_gpus) {
        if (!story.probe_told) add(prefix, {.code = kFailedStart, .gpu = gpu});
      }
      story = {};
    }
  }

  // "PCI:0000:9b:00): 119, pid=2024380, name=nvidia-smi, Timeout after 6s"
  void read_xid(std::string_view prefix, std::string_view text) {
    XidEvent event{.gpu = pci_address(text.starts_with("PCI:") ? text.substr(4) : text)};
    std::string_view details = trim(after(text, "):"));
    event.code = take_integer<int>(details).value_or(0);
    const bool cut = lines_.unterminated() && details.empty();
    if (event.code <= 0 || event.gpu.empty() || cut) {
      ++damaged_;
      return;
    }
    event.process = process_in(details);
    event.nonfatal = contains(details, " Nonfatal ");
    if (event.code == kRecoveryXid) event.recovery = recovery_in(details);
    add(prefix, std::move(event));
  }

  // "Di Mär  4 10:01:02 2025". The month is told by its place, as a weekday may look like one: "mar" is also Tuesday.
  std::optional<Timestamp> time_after_month(std::string_view prefix, std::size_t clock) {
    const auto take_last_word = [](std::string_view& text) {
      text = trim(text);
      const std::string_view word = text.substr(text.find_last_of(" [:") + 1);
      text.remove_suffix(word.size());
      return word;
    };
    std::string_view date = prefix.substr(0, clock);
    const std::string_view day = take_last_word(date);
    if (day.size() > 2 || !parse_number(day)) return std::nullopt;
    const std::string_view month = english_month(take_last_word(date));
    return month.empty() ? std::nullopt : times_.read(fmt::format("{} {} {}", month, day, prefix.substr(clock, 48)));
  }

  std::optional<Timestamp> time_in(std::string_view prefix) {
    if (!journal_time_.empty()) return times_.read(journal_time_);
    if (by_minute_) {
      has_minutes_ = true;
      return minute_;
    }
    if (const std::size_t clock = find_clock(prefix); clock != kNowhere) {
      if (const std::optional<Timestamp> stamp = time_after_month(prefix, clock)) return stamp;
      // Before the clock stands a date such as "2024-11-15T", and before that anything.
      std::size_t start = clock - std::min<std::size_t>(clock, 11);
      while (start > 0 && is_digit(prefix[start]) && is_digit(prefix[start - 1])) --start;
      const std::optional<Timestamp> stamp = times_.read(prefix.substr(start, 64));
      return stamp ? stamp : times_.read(prefix.substr(clock, 8));
    }
    std::optional<double> seconds = uptime_in(prefix);
    if (!seconds) seconds = kmsg_uptime_in(prefix);
    return seconds ? std::optional(Timestamp{std::llround(*seconds * kSecond), Clock::elapsed}) : std::nullopt;
  }

  void add(std::string_view prefix, XidEvent event) {
    if (const std::optional<Timestamp> stamp = time_in(prefix)) {
      event.time = event.last_time = stamp->time;
      event.clock = stamp->clock;
      event.utc_offset = stamp->utc_offset;
    }
    event.host = host_in(prefix);
    if (const auto uuid = uuids_.find({event.host, event.gpu}); uuid != uuids_.end()) event.uuid = uuid->second;
    const std::int64_t undated = !event.time || event.clock == Clock::time_of_day ? event.lines : 0;
    if (events_.add(std::move(event))) undated_ += undated;
  }

  Recording finish() {
    if (!has_driver_ && switch_lines_ == 0) {
      throw Error(lines_.name() + " is a kernel log with no line from the NVIDIA driver",
                  "save the log of the GPU's host, from its boot: journalctl -k -o short-iso > kernel.log");
    }
    Warnings& warnings = recording_.warnings;
    warnings.add_count(WarningId::skipped_rows, "skipped {}", damaged_, "damaged or cut-off Xid line");
    warnings.add_count(WarningId::unused_data,
                       "skipped {}: those are NVSwitch errors, which Fabric Manager's guide explains", switch_lines_,
                       "SXid line");
    warnings.add_count(
        WarningId::unreliable_times,
        "{} with no readable date counted towards an earlier incident; save the log with: journalctl -k -o short-iso",
        undated_, "Xid line");
    if (has_minutes_) {
      warnings.add(WarningId::unreliable_times,
                   "dmesg -H gives times only to the minute, and wrong ones if lines were filtered out; use dmesg -T");
    }
    recording_.xids = events_.take();
    recording_.kind = SourceKind::log;
    return std::move(recording_);
  }

  LineReader lines_;
  TimestampReader times_;
  Recording recording_;
  std::map<std::pair<std::string, std::string>, std::string> uuids_;
  XidCollector events_;
  std::map<std::string, Story> stories_;  // by host
  std::string journal_time_;              // of this line
  std::optional<Timestamp> minute_;
  bool by_minute_ = false;  // this line's time is `minute_`
  bool has_minutes_ = false;
  std::int64_t undated_ = 0;
  bool has_driver_ = false;
  std::int64_t switch_lines_ = 0;
  std::int64_t damaged_ = 0;
};

bool has_xid(std::string_view head) {
  const std::string text = with_plain_spaces(head);
  return contains(text, "NVRM: Xid (") || contains(text, kJournalTime);
}

bool has_journal_line(std::string_view text) {
  const std::size_t at = text.find(" kernel: ");
  if (at == kNowhere) return false;
  text = text.substr(0, at);
  return find_clock(text.substr(text.rfind('\n') + 1)) != kNowhere;
}

bool is_kernel_log(std::string_view head) {
  const std::string_view first = until(trim(head), "\n");
  return contains(head, kDriver) || contains(head, "SXid (") || find_failed_probe(head) != kNowhere ||
         has_journal_line(head) || contains(head, "] Linux version ") || contains(head, "Start of NVIDIA bug report") ||
         (first.starts_with('[') && uptime_in(until(first, "]")) && contains(first, "] "));
}

}  // namespace

const Format kXidLog{"kernel log", has_xid, read_with<KernelLog>};
const Format kKernelLog{"kernel log", is_kernel_log, read_with<KernelLog>};

}  // namespace gpuwhy
