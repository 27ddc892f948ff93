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

bool are_siblings(std::string_view a, std::string_view b) {
  const auto letters = [](std::string_view name) {
    std::string text(short_host(name));
    std::erase_if(text, [](char c) { return kDigits.find(c) != kNowhere; });
    return text;
  };
  return short_host(a) != short_host(b) && letters(a) == letters(b);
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

}  // namespace gpuwhy
