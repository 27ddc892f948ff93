#include "cli/flags/output_paths.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/config/json_keys.hpp"
#include "present/html/page.hpp"
#include "present/json/report.hpp"
#include "present/trials/tryout.hpp"
#include "present/writers/csv.hpp"
#include "present/writers/perfetto.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace {

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

bool is_writable(const std::string& path) {
  const std::optional<struct stat> status = status_of(path);
  if (status && !S_ISREG(status->st_mode)) return !S_ISDIR(status->st_mode) && access(path.c_str(), W_OK) == 0;
  // A regular file is replaced by renaming, which needs its folder.
  const std::string folder = contains(path, "/") ? path.substr(0, path.rfind('/') + 1) : ".";
  return !path.empty() && access(folder.c_str(), W_OK) == 0;
}

// Markdown that version 0.1 wrote has no mark at its end, where its last line names the evidence.
bool ends_as_markdown(std::string_view tail) {
  const std::size_t last = tail.rfind("\n\nEvidence: ");
  return tail.ends_with(kMarkdownEnd) || (last != kNowhere && tail.find('\n', last + 2) == tail.size() - 1);
}

// Each writer declares what marks its files, so their layout is free to change.
bool has_foreign_content(const std::string& path, OutputForm form) {
  const std::optional<struct stat> status = status_of(path);
  if (!status || !S_ISREG(status->st_mode) || status->st_size == 0) return false;
  const std::streamoff sample = std::min<std::streamoff>(status->st_size, 1024);
  const auto text_at = [&](std::streamoff offset) {
    std::string text(sample, '\0');
    std::ifstream(path).seekg(offset).read(text.data(), sample);
    return text;
  };
  if (form == OutputForm::page) return !contains(text_at(0), kPageMark);
  if (form == OutputForm::timeline) return !text_at(0).starts_with(kPerfettoStart);
  if (form == OutputForm::csv) return !text_at(0).starts_with(kCsvStart);
  if (form == OutputForm::markdown) {
    return !text_at(0).starts_with(kMarkdownStart) || !ends_as_markdown(text_at(status->st_size - sample));
  }
  const auto keys = top_level_keys(path);
  if (form == OutputForm::recipe) return !keys.contains(kRecipeKey);
  return !std::ranges::all_of(form == OutputForm::trials ? kTryoutKeys : kReportKeys,
                              [&](std::string_view key) { return keys.contains(key); });
}

}  // namespace

void refuse_dash(const std::string& path) {
  if (path == "-") throw Error("an output cannot be named -", "name a file; for standard output, that is /dev/stdout");
}

void check_writable(const std::string& path) {
  refuse_dash(path);
  if (!is_writable(path)) throw Error(fmt::format("cannot write {}", path), "name a file in a writable folder");
}

void check_page_path(const std::string& path) {
  check_writable(path);
  const bool named_as_page = lower(path).ends_with(".html") || lower(path).ends_with(".htm");
  if (named_as_page || !has_foreign_content(path, OutputForm::page)) return;
  throw Error(fmt::format("--html would replace {}, which is not a page", path), "name the page: --html report.html");
}

void check_output_path(std::string_view flag, const std::string& path, OutputForm form) {
  if (form == OutputForm::page) return check_page_path(path);
  check_writable(path);
  if (!has_foreign_content(path, form)) return;
  throw Error(fmt::format("{0} would replace {1}, which is not an earlier output of {0}", flag, path),
              "choose another name, or remove it first");
}

bool same_file(const std::string& a, const std::string& b) {
  if (const auto first = status_of(a), second = status_of(b); first && second) {
    return S_ISREG(first->st_mode) && first->st_dev == second->st_dev && first->st_ino == second->st_ino;
  }
  const auto resolved = [](const std::string& path) {
    std::error_code failure;
    const auto whole = std::filesystem::weakly_canonical(std::filesystem::absolute(path, failure), failure);
    return failure ? path : whole.string();
  };
  return resolved(a) == resolved(b);
}

std::optional<std::string> page_beside(const std::string& recording) {
  constexpr std::string_view kExtension = ".gpuwhy";
  const std::size_t stem = recording.size() - (recording.ends_with(kExtension) ? kExtension.size() : 0);
  const std::string page = recording.substr(0, stem) + ".html";
  return is_writable(page) && !has_foreign_content(page, OutputForm::page) ? std::optional(page) : std::nullopt;
}

}  // namespace gpuwhy
