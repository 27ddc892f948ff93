#include "cli/flags/output_paths.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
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
  if (!status && errno != ENOENT) return false;
  const Destination target = Destination::of(path);
  if (target.stream) return (fcntl(*target.stream, F_GETFL) & O_ACCMODE) != O_RDONLY;
  if (status && !S_ISREG(status->st_mode)) return !S_ISDIR(status->st_mode) && access(path.c_str(), W_OK) == 0;
  // A regular file is replaced by renaming, which needs its folder.
  return !path.empty() && access(target.folder().c_str(), W_OK) == 0;
}

// By that name, or as in `--html page.html > page.html`. Anything may share /dev/null.
bool is_standard_output(const std::string& path) {
  if (Destination::of(path).stream == STDOUT_FILENO) return true;
  const std::optional<struct stat> status = status_of(path);
  struct stat output {};
  return status && !S_ISCHR(status->st_mode) && fstat(STDOUT_FILENO, &output) == 0 && status->st_dev == output.st_dev &&
         status->st_ino == output.st_ino;
}

// Markdown that version 0.1 wrote has no mark at its end, where its last line names the evidence.
bool ends_as_markdown(std::string_view tail) {
  const std::size_t last = tail.rfind("\n\nEvidence: ");
  return tail.ends_with(kMarkdownEnd) || (last != kNowhere && tail.find('\n', last + 2) == tail.size() - 1);
}

// Each writer declares what marks its files, so their layout is free to change.
bool has_foreign_content(const std::string& path, OutputForm form) {
  const std::optional<struct stat> status = status_of(path);
  if (!status || !S_ISREG(status->st_mode) || status->st_size == 0 || Destination::of(path).stream) return false;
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
  if (!has_foreign_content(path, OutputForm::page)) return;
  // The name of a link says nothing about the file that would be lost.
  const std::string name = lower(Destination::of(path).path);
  if (name.ends_with(".html") || name.ends_with(".htm")) {
    return print_notice(fmt::format("warning: --html replaces {}, which gpuwhy did not write", path));
  }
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
  if (is_standard_output(a) && is_standard_output(b)) return true;
  if (const auto first = status_of(a), second = status_of(b); first && second) {
    return S_ISREG(first->st_mode) && first->st_dev == second->st_dev && first->st_ino == second->st_ino;
  }
  const auto resolved = [](const std::string& path) {
    std::error_code failure;
    const auto whole =
        std::filesystem::weakly_canonical(std::filesystem::absolute(Destination::of(path).path, failure), failure);
    return failure ? path : whole.string();
  };
  return resolved(a) == resolved(b);
}

std::FILE* result_stream(std::initializer_list<std::optional<std::string>> files, std::string_view printing_flag) {
  for (const std::optional<std::string>& file : files) {
    if (!file || !is_standard_output(*file)) continue;
    if (printing_flag.empty()) return stderr;
    throw Error(fmt::format("{} prints to stdout, and {} goes there too", printing_flag, *file),
                "name another file, or leave one of them out");
  }
  return stdout;
}

std::optional<std::string> page_beside(const std::string& recording) {
  constexpr std::string_view kExtension = ".gpuwhy";
  const std::size_t stem = recording.size() - (recording.ends_with(kExtension) ? kExtension.size() : 0);
  const std::string page = recording.substr(0, stem) + ".html";
  return is_writable(page) && !has_foreign_content(page, OutputForm::page) ? std::optional(page) : std::nullopt;
}

}  // namespace gpuwhy
