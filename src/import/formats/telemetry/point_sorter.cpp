#include "import/formats/telemetry/point_sorter.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <queue>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr std::size_t kPointsAhead = 2048;

std::string spill_folder() { return environment("TMPDIR", "/tmp"); }

}  // namespace

void PointSorter::fail() const {
  throw Error(fmt::format("cannot sort {} by time in {}: {}", name_, spill_folder(), std::strerror(errno)),
              "set TMPDIR to a writable folder with free space");
}

void PointSorter::add(const Point& point) {
  if (points_.size() == held_) spill();
  points_.push_back(point);
}

void PointSorter::spill() {
  if (!file_) {
    std::string path = spill_folder() + "/gpuwhy-XXXXXX";
    file_.reset(fdopen(mkstemp(path.data()), "w+b"));
    if (!file_) fail();
    unlink(path.c_str());
  }
  std::ranges::stable_sort(points_, earlier);
  if (std::fwrite(points_.data(), sizeof(Point), points_.size(), file_.get()) != points_.size()) fail();
  const std::size_t start = runs_.empty() ? 0 : runs_.back().end;
  runs_.push_back({start, start + points_.size()});
  points_.clear();
}

bool PointSorter::read_ahead(Run& run) {
  if (!run.ahead.empty()) return true;
  if (run.next == run.end) return false;
  run.ahead.resize(std::min(kPointsAhead, run.end - run.next));
  if (fseeko(file_.get(), static_cast<off_t>(run.next * sizeof(Point)), SEEK_SET) != 0 ||
      std::fread(run.ahead.data(), sizeof(Point), run.ahead.size(), file_.get()) != run.ahead.size()) {
    fail();
  }
  run.next += run.ahead.size();
  std::ranges::reverse(run.ahead);
  return true;
}

void PointSorter::drain(const std::function<void(const Point&)>& visit) {
  if (runs_.empty()) {
    std::ranges::stable_sort(points_, earlier);
    for (const Point& point : points_) visit(point);
    return points_.clear();
  }
  spill();
  const auto later = [this](std::size_t a, std::size_t b) {
    const Point& first = runs_[a].ahead.back();
    const Point& second = runs_[b].ahead.back();
    return std::tie(first.time, first.order, a) > std::tie(second.time, second.order, b);
  };
  std::priority_queue<std::size_t, std::vector<std::size_t>, decltype(later)> heads(later);
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    if (read_ahead(runs_[run])) heads.push(run);
  }
  while (!heads.empty()) {
    const std::size_t run = heads.top();
    heads.pop();
    visit(runs_[run].ahead.back());
    runs_[run].ahead.pop_back();
    if (read_ahead(runs_[run])) heads.push(run);
  }
  runs_.clear();
  file_.reset();
}

}  // namespace gpuwhy::telemetry
