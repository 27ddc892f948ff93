#include "import/import.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "import/core/graphs/lending.hpp"
#include "import/core/sense/sense.hpp"
#include "import/core/source/folder.hpp"
#include "import/core/timeline/sites.hpp"
#include "import/duplicates.hpp"
#include "import/formats.hpp"
#include "import/formats/jax/folder.hpp"
#include "import/shared_budget.hpp"

namespace gpuwhy {
namespace {

constexpr int kMostFolderDepth = 3;

Recording read_as(const Format& format, Input& input) {
  Recording recording = format.read(input);
  recording.path = input.name();
  if (recording.format.empty()) recording.format = format.name;
  check_sense(recording);
  find_sites(recording);
  recording.warnings.insert(recording.warnings.begin(), input.warnings().begin(), input.warnings().end());
  return recording;
}

// Among several files, the reader must know which to fetch again.
void name_cut_file(Recording& recording) {
  for (Warning& warning : recording.warnings) {
    if (warning.id == WarningId::cut_off) warning.text.insert(0, recording.path + ": ");
  }
}

class Importer {
 public:
  explicit Importer(const ImportOptions& options) : options_(options) {}

  std::vector<Recording> import_all(std::vector<std::string> paths) {
    jax::put_fullest_first(paths);
    for (const std::string& path : paths) expect(is_folder(path) ? list_folder(path).files : std::vector{path});
    several_ = paths.size() > 1 || std::ranges::any_of(paths, is_folder);
    std::unique_ptr<Input> side_file;  // as a shell's *.csv names them; only alone are they an error
    for (const std::string& path : paths) {
      if (is_folder(path)) {
        import_folder(path);
      } else if (!was_absorbed(path)) {
        std::unique_ptr<Input> input = open(path);
        const Format& format = format_of(*input);
        format.side_file ? side_file.swap(input) : keep(format, *input);
      }
    }
    if (recordings_.empty() && side_file) keep(format_of(*side_file), *side_file);
    return std::move(recordings_);
  }

 private:
  // What a folder held besides recordings.
  struct Skipped {
    std::vector<Error> foreign;
    std::vector<Error> unusable;       // in a known format
    std::vector<Error> repeated;       // the same run as another file, in less detail
    std::vector<std::string> earlier;  // folders with runs before the one that was read
    std::size_t folders = 0;
  };

  void import_folder(const std::string& path) {
    const std::size_t first = recordings_.size(), read_before = read_;
    Skipped skipped;
    import_listing(list_folder(path), 0, skipped);
    if (read_ == read_before) refuse_folder(path, skipped);
    Warnings& warnings = recordings_[std::min(first, recordings_.size() - 1)].warnings;
    const auto note = [&](const std::vector<Error>& errors, std::string_view noun) {
      if (errors.empty()) return;
      warnings.add(WarningId::skipped_files, "skipped {} in {}: {}{}", format_count(std::ssize(errors), noun), path,
                   errors.front().what(), errors.size() > 1 ? ", and so on" : "");
    };
    note(skipped.unusable, "unusable file");
    note(skipped.repeated, "second view");
    note(skipped.foreign, "other file");
    if (!skipped.earlier.empty()) {
      warnings.add(WarningId::skipped_files,
                   "read the latest profile in {}, and skipped {}; for one, name it, as in {}", path,
                   format_count(std::ssize(skipped.earlier), "earlier folder"), skipped.earlier.front());
    }
    if (skipped.folders != 0) {
      warnings.add(WarningId::skipped_files, "did not look into {} in {}", format_count(skipped.folders, "folder"),
                   path);
    }
  }

  // Profilers often write one folder per host or rank. Beside recordings, though, a folder is usually another run.
  // A kernel log is no run.
  void import_listing(Listing listing, int depth, Skipped& skipped) {
    jax::put_fullest_first(listing.files);
    const std::size_t before = read_ - kernel_logs_;
    const std::map<std::string, std::string> fuller = fuller_views(listing.files);
    for (const std::string& file : listing.files) {
      if (fuller.contains(file)) {
        skipped.repeated.emplace_back(fmt::format("{} shows the same run as {}", file, fuller.at(file)), "");
        done_bytes_ += regular_file_size(file).value_or(0);
      } else {
        import_member(file, skipped);
      }
    }
    if (read_ - kernel_logs_ != before || depth == kMostFolderDepth) {
      skipped.folders += listing.folders.size();
      return;
    }
    std::ranges::move(jax::take_earlier_runs(listing.folders), std::back_inserter(skipped.earlier));
    std::vector<Listing> inner;
    for (const std::string& folder : listing.folders) expect(inner.emplace_back(list_folder(folder)).files);
    for (std::size_t i = 0; i < inner.size(); ++i) {
      import_listing(std::move(inner[i]), jax::leads_to_runs(listing.folders[i]) ? depth : depth + 1, skipped);
    }
  }

  void import_member(const std::string& path, Skipped& skipped) {
    const std::uint64_t done_after = done_bytes_ + regular_file_size(path).value_or(0);
    bool recognized = false;
    try {
      const std::unique_ptr<Input> input = open(path);
      const Format& format = format_of(*input);
      recognized = true;
      if (!format.side_file && !was_absorbed(path)) keep(format, *input);
    } catch (const Error& error) {
      (recognized ? skipped.unusable : skipped.foreign).push_back(error);
    }
    done_bytes_ = done_after;
  }

  [[noreturn]] static void refuse_folder(const std::string& path, const Skipped& skipped) {
    const std::vector<Error>& errors = skipped.unusable.empty() ? skipped.foreign : skipped.unusable;
    if (errors.empty()) throw Error(path + " holds no recording", "name a trace, or the folder that holds it");
    throw Error(fmt::format("nothing in {} can be reported: {}", path, errors.front().what()), errors.front().remedy());
  }

  void expect(const std::vector<std::string>& files) {
    for (const std::string& file : files) total_bytes_ += regular_file_size(file).value_or(0);
  }

  std::unique_ptr<Input> open(const std::string& path) {
    // /dev/stdin may stand for a regular file, but nothing that belongs to it lies beside it.
    if (path == "-" || path == "/dev/stdin" || !regular_file_size(path)) {
      return std::make_unique<Input>(path == "-" ? "standard input" : path, "", open_file(path, nullptr), options_);
    }
    return std::make_unique<Input>(path, path, open_file(path, [this](std::size_t size) { advance(size); }), options_);
  }

  void advance(std::size_t bytes) {
    done_bytes_ += bytes;
    if (options_.progress && total_bytes_ != 0) options_.progress(std::min(1.0, 1.0 * done_bytes_ / total_bytes_));
  }

  bool was_absorbed(const std::string& path) const {
    return !absorbed_.empty() && absorbed_.contains(resolved_path(path));
  }

  void keep(const Format& format, Input& input) {
    Recording recording = read_as(format, input);
    ++read_;
    if (recording.kind == SourceKind::log && recording.gpus.empty()) ++kernel_logs_;
    if (several_) name_cut_file(recording);
    for (const std::string& path : input.absorbed()) absorbed_.insert(resolved_path(path));
    if (several_ && duplicates_.skip(recording, recordings_)) return;
    recordings_.push_back(std::move(recording));
    budget_.admit(recordings_);
  }

  const ImportOptions& options_;
  std::vector<Recording> recordings_;
  Duplicates duplicates_;
  SharedBudget budget_;
  std::set<std::string> absorbed_;
  std::size_t read_ = 0;         // recordings, with those that were duplicates
  std::size_t kernel_logs_ = 0;  // among them
  bool several_ = false;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t done_bytes_ = 0;
};

}  // namespace

std::vector<Recording> import_paths(const std::vector<std::string>& paths, const ImportOptions& options) {
  std::vector<Recording> recordings = Importer(options).import_all(paths);
  lend_captures(recordings);
  return recordings;
}

Recording import_bytes(const std::string& name, std::string_view bytes, const ImportOptions& options) {
  Input input(name, "", read_from(bytes), options);
  return read_as(format_of(input), input);
}

}  // namespace gpuwhy
