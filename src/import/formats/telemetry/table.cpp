#include "import/formats/telemetry/table.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/formats/telemetry/log.hpp"
#include "import/formats/telemetry/unnamed_gpus.hpp"

namespace gpuwhy::telemetry {
namespace {

struct Bound {
  std::size_t place = 0;
  Column column;
};

// The columns of one GPU in a wide table, or those of one run's host.
struct Group {
  std::string run;
  std::optional<int> gpu;
  std::vector<Bound> columns;
};

class TableLog {
 public:
  explicit TableLog(TableReader& table) : table_(table), log_(table.name(), Source::common), unnamed_(log_) {}

  Recording read() {
    bind();
    for (const std::string& line : table_.preamble()) log_.add_complaint(line);
    const TableReader::Shortcut shortcut = [this](std::string_view line, char separator) {
      return read_line(line, separator) || log_.add_complaint(line);
    };
    while (table_.next(shortcut)) {
      if (table_.header().size() != width_) bind();
      if (table_.cells().front().starts_with('#')) continue;  // a comment, or the units under dmon's header
      if (!fits() || !(groups_.empty() ? read_row() : read_wide_row())) table_.skip_row();
    }
    unnamed_.finish();
    log_.warnings().append(table_.warnings());
    return log_.finish();
  }

 private:
  void bind() {
    const std::vector<std::string_view> header(table_.header().begin(), table_.header().end());
    const Source source = source_of(header).value_or(Source::common);
    log_.set_source(source);
    width_ = header.size();
    least_width_ = 0;
    std::vector<std::string> unknown;
    shared_.clear();
    groups_.clear();
    stamped_index_ = !header.empty() && is_stamped_index(header.front(), source);
    for (std::size_t place = 0; place < width_; ++place) {
      if (!header[place].empty()) least_width_ = place + 1;
      if (place == 0 && stamped_index_) continue;
      if (const std::optional<GpuColumn> wide = find_gpu_column(header[place])) {
        group_for(*wide).columns.push_back({place, wide->column});
      } else if (const std::optional<Column> column = find_column(source, header[place])) {
        if (belongs(*column, header[place], source)) shared_.push_back({place, *column});
      } else if (source == Source::common && !header[place].empty()) {
        unknown.push_back(shorten(header[place], 30));
      }
    }
    // The tools' own columns are all known, but a script may have named something of use in its own way.
    if (!unknown.empty())
      log_.warnings().add({WarningId::unused_data, shorten("made no use of the columns " + join(unknown, ", "), 200)});
    by_place_.assign(width_, std::nullopt);
    for (const Bound& bound : shared_) by_place_[bound.place] = bound.column;
    names_gpus_ = stamped_index_ || has(Role::index) || has(Role::uuid) || has(Role::pci);
    if (has(Role::process) && source == Source::dmon) {
      throw Error(log_.name() + " lists processes (nvidia-smi pmon), whose figures do not add up to a GPU's",
                  "log the GPUs with: nvidia-smi dmon -s pucvm -o DT");
    }
  }

  // "timestamp device": a loop wrote the time and a blank before each of the tool's lines.
  static bool is_stamped_index(std::string_view name, Source source) {
    const std::size_t blank = name.rfind(' ');
    if (blank == kNowhere || find_column(source, name)) return false;
    const std::optional<Column> first = find_column(source, name.substr(0, blank));
    const std::optional<Column> second = find_column(source, name.substr(blank + 1));
    return first && second && first->role() == Role::time && second->role() == Role::index;
  }

  // rocm-smi's "Node" numbers its GPUs a second time, and a training run's own columns may have any name.
  static bool belongs(const Column& column, std::string_view name, Source source) {
    if (source == Source::wandb) return column.role() == Role::time || column.role() == Role::elapsed;
    return column.role() != Role::unused && !(source == Source::rocm_smi && equal_ignoring_case(name, "node"));
  }

  Group& group_for(const GpuColumn& wide) {
    const auto same = [&](const Group& group) { return group.run == wide.run && group.gpu == wide.gpu; };
    const auto found = std::ranges::find_if(groups_, same);
    return found != groups_.end() ? *found : groups_.emplace_back(Group{wide.run, wide.gpu});
  }

  bool has(Role role) const {
    return std::ranges::any_of(shared_, [&](const Bound& bound) { return bound.column.role() == role; });
  }

  // With a cell too many or too few, the others may stand in the wrong columns.
  bool fits() const {
    const Cells cells = table_.cells();
    if (cells.size() <= width_) return cells.size() >= least_width_;
    return std::all_of(cells.begin() + width_, cells.end(), [](std::string_view cell) { return cell.empty(); });
  }

  void fill(const std::vector<Bound>& columns) {
    const Cells cells = table_.cells();
    for (const Bound& bound : columns) row_.set(bound.column, cells[bound.place], table_.decimal_mark());
  }

  // False for a row without the time that the others have, such as a spreadsheet's totals.
  bool stamp() {
    log_.stamp(row_, table_.decimal_mark());
    timed_ |= row_.reading.time.has_value();
    return row_.reading.time || !timed_;
  }

  // Anything doubtful is left to the table reader.
  bool read_line(std::string_view line, char separator) {
    if (stamped_index_ || !groups_.empty() || table_.header().size() != width_) return false;
    row_.clear();
    if (!row_.set_line(by_place_, line, separator) || !row_.has_values() || row_.unreadable != 0) return false;
    if (!add_row()) table_.skip_row();
    return true;
  }

  bool read_row() {
    row_.clear();
    fill(shared_);
    if (stamped_index_) {
      const std::string_view cell = table_.cells().front();
      const std::size_t blank = cell.rfind(' ');
      if (blank == kNowhere) return false;
      row_.time_text = trim(cell.substr(0, blank));
      row_.set(index_column_, cell.substr(blank + 1));
    }
    return add_row();
  }

  bool add_row() {
    if (!stamp() || (row_.unreadable != 0 && !row_.has_values())) return false;
    const bool identified = row_.who.index || !row_.who.uuid.empty() || !row_.who.pci.empty();
    if (identified_ && !identified && row_.who.mig_id.empty() && !row_.foreign) {
      if (!row_.failure.empty()) log_.add_unplaced_failure(row_);
      return false;
    }
    identified_ |= identified;
    names_gpus_ || !row_.who.host.empty() ? log_.add(row_) : unnamed_.add(row_, table_.headers_read());
    return true;
  }

  bool read_wide_row() {
    for (const Group& group : groups_) {
      if (!group.gpu) continue;
      row_.clear();
      fill(group.columns);
      if (!row_.has_values() && row_.unreadable == 0) continue;  // another run's row
      fill(shared_);
      for (const Group& host : groups_) {
        if (!host.gpu && host.run == group.run) fill(host.columns);
      }
      if (!stamp()) return false;
      row_.who.index = group.gpu;
      if (!group.run.empty()) row_.who.host = group.run;
      log_.add(row_);
    }
    return true;
  }

  TableReader& table_;
  Log log_;
  UnnamedGpus unnamed_;
  Row row_;
  std::vector<Bound> shared_;
  std::vector<std::optional<Column>> by_place_;  // the same columns
  std::vector<Group> groups_;
  std::size_t width_ = 0;
  std::size_t least_width_ = 0;
  Column index_column_ = *find_column(Source::common, "index");
  bool stamped_index_ = false;
  bool names_gpus_ = false;
  bool timed_ = false;
  bool identified_ = false;
};

}  // namespace

Recording read_table(TableReader& table) { return TableLog(table).read(); }

}  // namespace gpuwhy::telemetry
