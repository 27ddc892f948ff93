#include "import/formats/telemetry/log.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/text/pci_address.hpp"
#include "import/formats/telemetry/ambiguities.hpp"
#include "import/formats/telemetry/two_dies.hpp"

namespace gpuwhy::telemetry {
namespace {

// Readings kept whole, over all GPUs: about 32 MB.
constexpr std::size_t kTrackBudget = 65536;

std::string how_to_record(Source source) {
  if (is_amd(source)) return "log its load with: amd-smi metric --usage --power --temperature --mem-usage --csv -w 1";
  if (source == Source::wandb) return "export the run's system metrics, such as the GPU Utilization chart";
  return "log its load with: nvidia-smi -l 1 --format=csv --query-gpu=timestamp,index,name,utilization.gpu,memory.used,"
         "memory.total,power.draw,power.limit,temperature.gpu,clocks.sm,clocks_throttle_reasons.active";
}

void fill_in(std::string& known, const std::string& seen) {
  if (known.empty()) known = seen;
}

// The same board, with nothing new to learn of it.
bool is_named_so(const DeviceInfo& device, const Identity& who) {
  return device.index == who.index && device.uuid == who.uuid && device.host == who.host &&
         device.name.empty() == who.name.empty() && device.pci_address.empty() == who.pci.empty();
}

}  // namespace

std::optional<Nanoseconds> Log::read_time(std::string_view text, DecimalMark mark) {
  const std::optional<Timestamp> stamp = times_.read(text, mark);
  if (!stamp) return std::nullopt;
  clock_ = stamp->clock;
  return stamp->time;
}

void Log::stamp(Row& row, DecimalMark mark) {
  if (row.reading.time) return;
  if (!row.date_text.empty()) {
    const bool whole = row.time_text.empty() || row.time_text.size() > 18 || !contains(row.time_text, ":");
    if (!whole) row.time_text.insert(0, row.date_text + " ");
    if (row.time_text.empty()) row.time_text = row.date_text;
    row.date_text.clear();
  }
  if (!row.time_text.empty()) {
    row.reading.time = read_time(row.time_text, mark);
    if (!row.reading.time && row.unreadable++ == 0) row.first_unreadable = row.time_text;
    row.time_text.clear();
  } else if (row.elapsed) {
    row.reading.time = row.elapsed;
    clock_ = Clock::elapsed;
  }
}

void Log::add(Row& row) {
  if (row.foreign) return;
  stamp(row);
  row.complete();
  ++rows_;
  measured_ |= row.has_values();
  if (unreadable_ == 0 && row.unreadable != 0) first_unreadable_ = row.first_unreadable;
  unreadable_ += row.unreadable;
  if (partitions_.size() != 0 && !(row.partition && partitions_.continues(row))) close_partitions();
  row.partition ? partitions_.add(row) : add_to_board(row);
}

void Log::close_partitions() {
  names_partitions_ = true;
  if (partitions_.size() > 1)
    warnings().add(WarningId::ambiguous_gpus,
                   "each board's compute partitions were read as one GPU, under the first one's number");
  Row board = partitions_.take();
  add_to_board(board);
}

void Log::add_to_board(Row& row) {
  Board& board = row.failure.empty() ? board_for(row.who) : failed_board_for(row);
  board.gpu.faults.remap_failed |= row.remap_failed;
  if (row.recovery) board.gpu.faults.recovery = row.recovery;
  board.clock_events |= row.clock_events;
  if (board.xids.concerns(row)) note_xids(board, row);
  if (row.who.mig_id.empty() && board.gpu.mig_instances.empty()) {
    board.has_own_rows = true;
    if (!row.who.tenant.empty()) board.gpu.tenant = row.who.tenant;
    return board.check.add_plausible(row.reading, board.gpu.telemetry);
  }
  if (board.poll.has(row.who.mig_id)) close_poll(board);
  if (!std::exchange(board.is_polling, true)) polling_.push_back(&board);
  row.who.mig_id.empty() ? board.poll.add_board(row.reading) : add_to_instance(board, row);
}

Log::Board& Log::board_for(const Identity& who) {
  // dcgmi lists an instance under its GPU, with no word of which that is.
  const bool orphan = !who.mig_id.empty() && !who.index && who.uuid.empty() && who.pci.empty();
  if (orphan && previous_ != nullptr) return *previous_;
  Board*& recent = recent_[static_cast<std::size_t>(who.index.value_or(0)) % recent_.size()];
  if (recent != nullptr && who.index && is_named_so(recent->gpu.device, who)) return *(previous_ = recent);
  who.write_board_key(key_);
  auto found = by_key_.find(key_);
  if (found == by_key_.end()) {
    if (boards_.size() == kMostGpus) {
      throw Error(fmt::format("{} names more than {} GPUs", name_, kMostGpus),
                  "split it by host, or check that its index column numbers the GPUs and not the rows");
    }
    found = by_key_.emplace(key_, &boards_.emplace_back()).first;
    boards_.back().gpu.telemetry.limit_track(track_limit_);
    share_out_tracks();
  }
  previous_ = recent = found->second;
  DeviceInfo& device = previous_->gpu.device;
  device.index = who.index;
  if (device.name.empty() && !who.name.empty()) name_board(*previous_, who.name);
  fill_in(device.uuid, who.uuid);
  fill_in(device.host, who.host);
  if (device.pci_address.empty() && !who.pci.empty()) device.pci_address = pci_address(who.pci);
  return *previous_;
}

void Log::name_board(Board& board, const std::string& name) {
  board.gpu.device.name = name;
  const auto [limit, added] = usual_limits_.try_emplace(name);
  if (added) limit->second = usual_power_limit(board.gpu.device);
  board.check.assume_limit(limit->second);
}

// A GPU that is down may no longer tell its UUID.
Log::Board& Log::failed_board_for(const Row& row) {
  const Identity& who = row.who;
  const std::string pci = pci_address(who.pci);
  const auto found = std::ranges::find_if(boards_, [&](const Board& board) {
    const DeviceInfo& device = board.gpu.device;
    return who.uuid.empty() && device.host == who.host &&
           (who.index ? device.index == who.index : device.pci_address == pci);
  });
  Board& board = found != boards_.end() ? *found : board_for(who);
  board.gpu.faults.failure = row.failure;
  ++board.gpu.faults.failed_polls;
  return board;
}

// After "GPU" comes "1: 0000:3B:00.0: Unknown Error", or from older drivers the address alone.
bool Log::add_complaint(std::string_view line) {
  constexpr std::string_view kWords = "Unable to determine the device handle";
  const std::size_t at = line.find(kWords);
  if (at == kNowhere) return false;
  Complaint complaint{.failure = kWords};
  if (const std::size_t gpu = line.find("GPU", at); gpu != kNowhere && complaints_.size() < kMostGpus) {
    std::string_view rest = trim(line.substr(gpu + 3));
    std::string_view after = rest;
    if (const std::optional<int> index = take_integer<int>(after); index >= 0 && after.starts_with(": ")) {
      complaint.index = index;
      rest = after.substr(2);
    }
    complaint.pci = pci_address(rest);
  }
  ++complaints_[complaint];
  return true;
}

void Log::place(const Complaint& complaint, std::int64_t polls) {
  std::vector<Board*> named;
  bool numbered = complaint.index.has_value();
  for (Board& board : boards_) {
    const DeviceInfo& device = board.gpu.device;
    const bool by_address = !device.pci_address.empty() && !complaint.pci.empty();
    if (by_address ? device.pci_address == complaint.pci : complaint.index && device.index == complaint.index) {
      named.push_back(&board);
    }
    numbered &= device.index && device.index != complaint.index && device.host.empty();
  }
  if (named.empty() && numbered) {  // it was down before the log began
    named.push_back(&board_for({.index = complaint.index, .pci = complaint.pci}));
    named.front()->gpu.telemetry.add({});
  }
  if (named.size() != 1) {
    return warnings().add(WarningId::gpu_fault,
                          "{} answered {} with \"{}\", and the log does not tell which one that is: drain the host",
                          complaint.pci.empty() ? "a GPU" : "the GPU at " + complaint.pci, format_count(polls, "poll"),
                          complaint.failure);
  }
  named.front()->gpu.faults.failure = complaint.failure;
  named.front()->gpu.faults.failed_polls += polls;
}

void Log::add_to_instance(Board& board, const Row& row) {
  std::vector<MigInstance>& instances = board.gpu.mig_instances;
  auto found = std::ranges::find_if(instances, [&](const auto& i) { return i.id == row.who.mig_id; });
  if (found == instances.end()) {
    if (instances.size() == kMostInstances) {
      throw Error(fmt::format("{} names more than {} MIG instances on one GPU", name_, kMostInstances), "split it");
    }
    instances.push_back({.id = row.who.mig_id});
    found = instances.end() - 1;
    found->telemetry.limit_track(0);  // only its means are reported
  }
  fill_in(found->profile, row.who.mig_profile);
  if (!row.who.tenant.empty()) found->tenant = row.who.tenant;
  found->telemetry.add(board.poll.add_instance(found->id, found->profile, board.gpu.device.name, row.reading));
}

void Log::close_poll(Board& board) {
  // A board that has rows of its own had this poll's before any instance was known.
  if (!board.poll.empty() && (board.poll.has_board() || !board.has_own_rows)) {
    board.check.add(board.poll.board(), board.gpu.telemetry);
  }
  board.poll = {};
}

void Log::end_poll() {
  for (Board* board : polling_) {
    close_poll(*board);
    board->is_polling = false;
  }
  polling_.clear();
}

void Log::note_xids(Board& board, const Row& row) {
  const DeviceInfo& device = board.gpu.device;
  for (const XidSigns::Sign& sign : board.xids.read(row, board.check.empty())) {
    const std::string number = device.index ? fmt::format("GPU {}", *device.index) : device.uuid;
    xids_.add({.code = sign.code,
               .gpu = device.pci_address.empty() ? number : device.pci_address,
               .time = sign.fresh ? row.reading.time : std::nullopt,
               .clock = clock_,
               .uuid = device.uuid,
               .host = device.host});
  }
}

void Log::share_out_tracks() {
  if (boards_.size() * track_limit_ <= kTrackBudget) return;
  track_limit_ /= 2;
  for (Board& board : boards_) board.gpu.telemetry.limit_track(track_limit_);
}

void Log::describe(Gpu& gpu) const {
  gpu.telemetry.set_clock(clock_);
  for (MigInstance& instance : gpu.mig_instances) instance.telemetry.set_clock(clock_);
  gpu.device.memory_bytes = gpu.telemetry.max(Metric::memory_total_bytes);
  if (source_ != Source::common && source_ != Source::wandb) {
    gpu.device.vendor = is_amd(source_) ? Vendor::amd : Vendor::nvidia;
  }
}

void Log::take_gpus() {
  ReadingDoubts doubts;
  std::int64_t pauses = 0;
  std::int64_t jumps = 0;
  std::int64_t untimed_throttling = 0;
  for (Board& board : boards_) {
    conclude(board.check, board.gpu, doubts);
    describe(board.gpu);
    const TelemetrySeries& series = board.gpu.telemetry;
    pauses = std::max(pauses, series.pauses());
    jumps = std::max(jumps, series.jumps());
    const bool timed = series.max(Metric::throttle_reasons) ||
                       std::ranges::any_of(kFaultCounters, [&](Metric m) { return series.rate(m).has_value(); });
    untimed_throttling += board.clock_events != 0 && !timed ? 1 : 0;
    recording_.gpus.push_back(std::move(board.gpu));
  }
  warnings().append(doubts.warnings());
  if (!times_.doubt().empty()) warnings().add({WarningId::unreliable_times, times_.doubt()});
  warnings().add_count(WarningId::missing_data, "left out {} in the logging", pauses, "long pause");
  warnings().add_count(WarningId::unreliable_times,
                       "time runs the wrong way at {}, and the parts were read one after another; if they are from "
                       "different hosts, give each its own file or log a \"hostname\" column",
                       jumps, "place");
  warnings().add_count(WarningId::gpu_fault,
                       "the exporter counts slowdowns by heat or a power fault on {}, but not how long they lasted; "
                       "to see that, export DCGM_FI_DEV_CLOCKS_EVENT_REASONS",
                       untimed_throttling, "GPU");
  std::ranges::stable_sort(recording_.gpus, {},
                           [](const Gpu& gpu) { return std::tie(gpu.device.host, gpu.device.index); });
  pair_dies(recording_.gpus);
}

Recording Log::finish() {
  if (partitions_.size() != 0) close_partitions();
  end_poll();
  for (const auto& [complaint, polls] : complaints_) place(complaint, polls);
  if (unreadable_ != 0) {
    warnings().add(WarningId::skipped_rows, "left out {} that no GPU could give, the first \"{}\"",
                   format_count(unreadable_, "value"), shorten(first_unreadable_, 40));
  }
  if (!measured_) {
    const std::string why = recording_.warnings.empty() ? "" : " (" + join(recording_.warnings.texts(), "; ") + ")";
    throw Error(name_ + " holds no reading of a GPU's load" + why, how_to_record(source_));
  }
  take_gpus();
  warnings().append(ambiguities_in(recording_.gpus, source_, names_partitions_));
  recording_.xids = xids_.take();
  recording_.kind = SourceKind::log;
  recording_.format = name_of(source_);
  return std::move(recording_);
}

}  // namespace gpuwhy::telemetry
