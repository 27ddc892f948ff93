#include "analysis/load/host_names.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kWordBreaks = "-_. ";
constexpr std::size_t kMostWordsInName = 12;
constexpr std::size_t kLongestNodeNumber = 3;  // digits; more are a date or a job's number

bool is_decimal_digit(char c) { return kDigits.find(c) != kNowhere; }

bool is_numeral(std::string_view text) { return !text.empty() && text.find_first_not_of(kDigits) == kNowhere; }

std::string_view without_endings(std::string_view name) {
  static const std::set<std::string> kEndings{"gz",    "zst", "csv", "tsv",  "txt",    "log",  "json",
                                              "jsonl", "xml", "out", "prom", "gpuwhy", "dmesg"};
  for (std::size_t dot = name.rfind('.'); dot != kNowhere && dot > 0; dot = name.rfind('.')) {
    if (!kEndings.contains(lower(name.substr(dot + 1)))) break;
    name = name.substr(0, dot);
  }
  return name;
}

std::vector<std::string_view> words_of_name(std::string_view name) {
  std::vector<std::string_view> words;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of(kWordBreaks));
    if (!word.empty()) words.push_back(word);
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return words;
}

// From the start of one word of a text to the end of another.
std::string text_between(std::string_view first, std::string_view last) { return {first.begin(), last.end()}; }

// How many of their first parts all the paths share, or with `from_end` of their last.
std::size_t shared_parts(const std::vector<const PathParts*>& paths, bool from_end) {
  const PathParts& first = *paths.front();
  auto shared = std::ssize(first);
  for (const PathParts* path : paths) {
    shared = std::min(
        shared, from_end
                    ? std::mismatch(first.rbegin(), first.rend(), path->rbegin(), path->rend()).first - first.rbegin()
                    : std::ranges::mismatch(first, *path).in1 - first.begin());
  }
  return shared;
}

std::string joined_parts(const PathParts& path, std::size_t skipped, std::size_t cut) {
  if (skipped + cut >= path.size()) return path.back();
  return join({path.begin() + static_cast<std::ptrdiff_t>(skipped), path.end() - static_cast<std::ptrdiff_t>(cut)},
              "/");
}

// Of "2025-06-14" or "20250614" at the start of a text, with any time of day after it; 0 if there is none.
std::size_t length_of_date(std::string_view text) {
  if (text.size() < 8 || !text.starts_with("20")) return 0;
  const std::size_t gap = kWordBreaks.find(text[4]) == kNowhere ? 0 : 1;
  std::size_t end = 8 + 2 * gap;
  if (text.size() < end || (gap != 0 && text[7] != text[4])) return 0;
  const std::string_view month = text.substr(4 + gap, 2), day = text.substr(end - 2, 2);
  if (!is_numeral(text.substr(0, 4)) || !is_numeral(month) || !is_numeral(day) || month > "12" || day > "31") return 0;
  for (std::size_t left = 6; end < text.size();) {  // digits
    const std::size_t start = end + (std::string_view("T:-_ ").find(text[end]) == kNowhere ? 0 : 1);
    const std::size_t stop = std::min(text.find_first_not_of(kDigits, start), text.size()), digits = stop - start;
    const bool of_address = stop + 1 < text.size() && text[stop] == '.' && is_decimal_digit(text[stop + 1]);
    if (digits == 0 || digits % 2 != 0 || digits > left || of_address) break;
    left -= digits;
    end = stop + (text.substr(stop).starts_with('Z') ? 1 : 0);
  }
  return end < text.size() && is_decimal_digit(text[end]) ? 0 : end;
}

std::string without_date(std::string name) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::size_t length =
        at > 0 && is_decimal_digit(name[at - 1]) ? 0 : length_of_date(std::string_view(name).substr(at));
    if (length == 0) continue;
    const std::size_t start = at > 0 && kWordBreaks.find(name[at - 1]) != kNowhere ? at - 1 : at;
    name.erase(start, at + length - start);
    return name.erase(0, name.find_first_not_of(kWordBreaks));
  }
  return name;
}

std::string without_digits(std::string_view name) {
  std::string text(name);
  std::erase_if(text, is_decimal_digit);
  return text;
}

// Words that people number, or put after a host's name, and that tell no node from another.
bool is_common_word(std::string_view name) {
  static const std::set<std::string_view> kWords{"run",  "job",  "slurm", "exp",  "test",    "trial", "day",
                                                 "week", "part", "log",   "logs", "out",     "v",     "nvidia",
                                                 "smi",  "dmon", "dcgm",  "gpus", "metrics", "local", "localdomain"};
  const std::string letters = without_digits(name);
  return name == "gpu" ||
         std::ranges::all_of(words_of_name(letters), [](std::string_view word) { return kWords.contains(word); });
}

bool has_domain(std::string_view name) {
  const std::size_t label = short_host(name).size();
  return label < name.size() && !is_common_word(name.substr(label + 1));
}

bool contradict(std::string_view a, std::string_view b) {
  if (short_host(a) == short_host(b)) return has_domain(a) && has_domain(b) && !is_same_host(a, b);
  return without_digits(short_host(a)) == without_digits(short_host(b));
}

}  // namespace

std::string plain_host(std::string_view name) {
  const std::size_t colon = name.find(':');
  return lower(colon != kNowhere && is_numeral(name.substr(colon + 1)) ? name.substr(0, colon) : name);
}

std::string_view short_host(std::string_view plain) {
  const std::string_view label = plain.substr(0, plain.find('.'));
  return is_numeral(label) ? plain : label;
}

bool is_same_host(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return short_host(a) == short_host(b) && b.starts_with(a) && (a.size() == b.size() || b[a.size()] == '.');
}

PathParts parts_of(std::string_view path) {
  PathParts parts;
  for (const std::filesystem::path& part : std::filesystem::path(path).lexically_normal().relative_path())
    parts.push_back(part.string());
  if (parts.empty()) parts.emplace_back();
  parts.back() = std::string(without_endings(parts.back()));
  return parts;
}

PathParts parts_of_kernel_log(std::string_view path) {
  static const std::set<std::string> kPlainWords{"dmesg",  "kern", "kernel", "kmsg",   "syslog", "messages", "journal",
                                                 "nvidia", "bug",  "report", "errors", "xid",    "log",      "old"};
  PathParts parts = parts_of(path);
  std::vector<std::string_view> words = words_of_name(parts.back());
  const auto is_plain = [](std::string_view word) { return kPlainWords.contains(lower(word)); };
  // Logs are rotated to "kern.log.1" or "messages-20250601".
  if (words.size() > 1 && is_numeral(words.back()) && is_plain(words[words.size() - 2]) &&
      (parts.back()[parts.back().size() - words.back().size() - 1] == '.' || words.back().size() >= 8)) {
    words.pop_back();
  }
  while (!words.empty() && is_plain(words.back())) words.pop_back();
  const auto first = std::ranges::find_if_not(words, is_plain);
  parts.back() = first == words.end() ? "kernel" : text_between(*first, words.back());
  return parts;
}

PathParts without_dates(const PathParts& path) {
  PathParts parts;
  for (const std::string& part : path) parts.push_back(without_date(part));
  const std::string_view file = parts.back(), stem = file.substr(0, file.rfind('.'));
  const std::string_view last = file.substr(std::min(stem.size() + 1, file.size()));
  const bool rotated = (is_numeral(last) || last == "old") && without_endings(stem) != stem;
  parts.back() = std::string(without_endings(rotated ? stem : file));
  std::erase(parts, "");
  return parts.empty() ? PathParts{"log"} : parts;
}

std::size_t shared_folders(std::span<const PathParts> paths) {
  if (paths.empty()) return 0;
  std::vector<const PathParts*> all;
  std::size_t folders = paths.front().size() - 1;
  for (const PathParts& path : paths) {
    all.push_back(&path);
    folders = std::min(folders, path.size() - 1);
  }
  return std::min(folders, shared_parts(all, false));
}

std::vector<std::string> names_from_files(std::span<const PathParts> paths) {
  std::map<std::string_view, std::vector<const PathParts*>> by_file;
  for (const PathParts& path : paths) by_file[path.back()].push_back(&path);
  std::vector<std::string> names(paths.size());
  std::map<std::string, std::set<PathParts>> bearers;
  for (const auto& [file, alike] : by_file) {
    const std::size_t skipped = shared_parts(alike, false), cut = shared_parts(alike, true);
    for (const PathParts* path : alike) {
      std::string& name = names[path - paths.data()];
      name = joined_parts(*path, skipped, cut);
      bearers[lower(name)].insert(*path);
    }
  }
  const std::size_t shared = shared_folders(paths);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (bearers[lower(names[i])].size() > 1) names[i] = joined_parts(paths[i], shared, 0);
  }
  return names;
}

std::vector<std::string> names_within(std::string_view part) {
  const std::string text = lower(part);
  std::vector<std::string_view> words = words_of_name(text);
  words.resize(std::min(words.size(), kMostWordsInName));
  std::vector<std::string> names{text};
  for (std::size_t length = words.size(); length > 0; --length) {
    for (std::size_t first = 0, next = length; next <= words.size(); ++first, ++next) {
      const bool cuts_number =
          next < words.size() && is_numeral(words[next]) && words[next].size() <= kLongestNodeNumber;
      std::string name = text_between(words[first], words[next - 1]);
      if (!cuts_number && name != text && !is_numeral(words[first])) names.push_back(std::move(name));
    }
  }
  return names;
}

NodeNames node_names_in(const PathParts& path, std::size_t first) {
  NodeNames names;
  const auto start = path.begin() + static_cast<std::ptrdiff_t>(std::min(first, path.size() - 1));
  for (const std::string& part : without_dates({start, path.end()})) {
    for (std::string& name : names_within(part)) {
      const bool is_address = without_digits(name) == "...";
      const bool numbered = name.find_first_of(kDigits) != kNowhere && !is_common_word(short_host(name));
      if (is_address || numbered || has_domain(name)) names.push_back(std::move(name));
    }
  }
  return names;
}

bool are_different_nodes(const NodeNames& a, const NodeNames& b) {
  const auto lacks = [](const NodeNames& names, const std::string& name) {
    return std::ranges::none_of(names, [&](const std::string& it) { return is_same_host(it, name); });
  };
  // "n1" within "n1.east" is the same host as "n1.west", so for domains the pair alone counts.
  return std::ranges::any_of(a, [&](const std::string& one) {
    return std::ranges::any_of(b, [&](const std::string& other) {
      return contradict(one, other) && (short_host(one) == short_host(other) || (lacks(b, one) && lacks(a, other)));
    });
  });
}

}  // namespace gpuwhy
