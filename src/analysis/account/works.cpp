#include "analysis/account/works.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/account/operators.hpp"
#include "analysis/account/pieced_costs.hpp"

namespace gpuwhy {
namespace {

// One call of an operator, or one lone event.
struct Instance {
  OperatorMatch match;
  Index first = kNone;  // positions in the timeline
  Index main = kNone;
  Index work = kNone;
  Index pieced = kNone;  // into the pieced calls
  double time_ns = 0;
  double inside_ns = 0;
  double own_ns = 0;
};

// Events of no duration still count as calls.
double weight_of(const GpuEvent& event) {
  return static_cast<double>(std::max<Nanoseconds>(event.end - event.start, 1));
}

double inside_of(const GpuEvent& event, const Window& window) {
  if (event.start < event.end) return static_cast<double>(window.overlap({event.start, event.end}));
  return window.overlap({event.start - 1, event.end + 1}) > 0 ? 1 : 0;
}

// Keeps a mean over calls whose lengths differ.
void move_towards(const OpCost& call, double weight, OpCost& mean) {
  for (const auto amount : {&OpCost::flops, &OpCost::bytes}) {
    const double before = (mean.*amount).value_or(0);
    mean.*amount = before + weight * ((call.*amount).value_or(0) - before);
  }
}

class Gatherer {
 public:
  Gatherer(const Timeline& timeline, const Window& window, const Sweep& sweep)
      : timeline_(timeline), window_(window), sweep_(sweep), operators_(timeline) {}

  WorkTable run() && {
    std::vector<Index> instance_of = find_instances();
    for (Instance& instance : instances_) {
      if (instance.inside_ns > 0) add_call(instance);
    }
    sites_.resize(result_.works.size());
    for (Index i = 0; i < timeline_.size(); ++i) {
      const double inside = inside_of(timeline_[i], window_);
      if (inside > 0) add_event(instances_[instance_of[i]], i, inside);
      instance_of[i] = inside > 0 ? instances_[instance_of[i]].work : kNone;
    }
    result_.work_of = std::move(instance_of);
    for (Index i = 0; i < result_.works.size(); ++i) {
      Work& work = result_.works[i];
      if (work.scaled) work.cost = scaled(work.cost, work.time_ns() / lent_ns_[i]);
      if (!work.cost.known()) work.cost = lone_cost(work);
      for (const auto& [site, share] : sites_[i]) work.sites.push_back(share);
      std::ranges::stable_sort(work.sites, std::ranges::greater(), &SiteShare::time_ns);
    }
    return std::move(result_);
  }

 private:
  bool outranks(const GpuEvent& a, const GpuEvent& b) const {
    const auto rank = [&](const GpuEvent& event) {
      return std::tuple(does_matrix_math(timeline_.class_of(event.name).category), event.kind == EventKind::kernel,
                        event.end - event.start);
    };
    return rank(a) > rank(b);
  }

  std::vector<Index> find_instances() {
    std::vector<Index> instance_of(timeline_.size());
    std::vector<Index> by_range(timeline_.host().ranges.size(), kNone);
    instances_.reserve(timeline_.size());
    const std::vector<OperatorMatch> matches = operators_.match_all(window_.steps);
    pieced_ = pieced_calls(timeline_, window_, operators_, matches);
    std::vector<Index> piece_of(pieced_.empty() ? 0 : timeline_.size(), kNone), by_piece(pieced_.size(), kNone);
    for (Index piece = 0; piece < pieced_.size(); ++piece) {
      for (const Index position : pieced_[piece].positions) piece_of[position] = piece;
    }
    for (Index i = 0; i < timeline_.size(); ++i) {
      const GpuEvent& event = timeline_[i];
      const OperatorMatch& match = matches[i];
      const Index piece = piece_of.empty() ? kNone : piece_of[i];
      Index lone = kNone;
      Index& index = piece != kNone ? by_piece[piece] : match.shared() ? by_range[match.range] : lone;
      if (index == kNone || (piece == kNone && instances_[index].match.echo != match.echo)) {
        index = static_cast<Index>(instances_.size());
        instances_.push_back({.match = match, .first = i, .main = i, .pieced = piece});
      }
      Instance& instance = instances_[index];
      if (outranks(event, timeline_[instance.main])) instance.main = i;
      instance.time_ns += weight_of(event);
      instance.inside_ns += inside_of(event, window_);
      instance.own_ns += sweep_.own_ns[i];
      instance_of[i] = index;
    }
    return instance_of;
  }

  void add_call(Instance& instance) {
    const GpuEvent& main = timeline_[instance.main];
    const OperatorMatch& match = instance.match;
    const NameId op = match.range == kNone ? 0 : timeline_.host().ranges[match.range].name;
    const Index inputs = match.shared() ? timeline_.host().ranges[match.range].inputs : kNone;
    const Lane lane = timeline_.lane_of(main);
    const std::map<Index, Nanoseconds>& unlike = timeline_.host().unlike_labels;
    const auto lent = match.shared() ? unlike.find(match.range) : unlike.end();
    const bool scaled = lent != unlike.end() && instance.pieced == kNone;
    const PiecedCall* pieced = instance.pieced == kNone ? nullptr : &pieced_[instance.pieced];
    const Key key{op,
                  inputs,
                  operators_.result_inputs(match),
                  main.name,
                  main.geometry,
                  lane,
                  scaled,
                  pieced != nullptr ? pieced->group : Group{}};
    const auto [entry, fresh] = works_.try_emplace(key, result_.works.size());
    if (fresh) {
      const KernelClass& kernel = timeline_.class_of(main.name);
      result_.works.push_back({.op = op,
                               .range = match.range,
                               .lane = lane,
                               .parts = {{.name = main.name, .geometry = main.geometry}},
                               .kernel = kernel,
                               .cost = pieced != nullptr ? pieced->cost : operators_.cost(match, kernel),
                               .scaled = scaled});
    }
    instance.work = entry->second;
    Work& work = result_.works[instance.work];
    work.calls += instance.inside_ns / instance.time_ns;
    if (pieced != nullptr) move_towards(pieced->cost, instance.inside_ns / instance.time_ns / work.calls, work.cost);
    if (scaled) lent_ns_[instance.work] += static_cast<double>(lent->second) * instance.inside_ns / instance.time_ns;
    if (lane == Lane::compute)
      result_.sequence.push_back({instance.work, timeline_[instance.first].start, instance.own_ns});
  }

  void add_event(const Instance& instance, Index position, double inside) {
    Work& work = result_.works[instance.work];
    const GpuEvent& event = timeline_[position];
    auto part = std::ranges::find_if(
        work.parts, [&](const Part& p) { return p.name == event.name && p.geometry == event.geometry; });
    if (part == work.parts.end()) part = work.parts.insert(part, {.name = event.name, .geometry = event.geometry});
    const double share = inside / weight_of(event);
    const double time_ns = share * static_cast<double>(event.end - event.start);
    const bool borrows = instance.match.echo != 0 && !timeline_.has_label(event);
    const Index site = timeline_.site_at(borrows ? instance.match.range : timeline_.range_of(event));
    if (site != kNone) {
      SiteShare& at = sites_[instance.work].try_emplace(site, SiteShare{site}).first->second;
      at.time_ns += time_ns;
      at.calls += inside / instance.time_ns;
    }
    part->calls += share;
    part->time_ns += time_ns;
    part->own_ns += sweep_.own_ns[position];
    part->moved_bytes += share * static_cast<double>(event.bytes);
    part->pageable = part->pageable || event.pageable;
    if (event.kind == EventKind::copy_on_device) copies_.emplace(event.name, 2);
    if (event.kind == EventKind::memset) copies_.emplace(event.name, 1);
  }

  // Without a model of its operator, a copy still knows its size, and a few kernels show theirs in their grid.
  OpCost lone_cost(const Work& work) const {
    const Part& main = work.parts[0];
    if (work.parts.size() > 1) return work.cost;
    if (const auto copy = copies_.find(main.name); copy != copies_.end() && main.moved_bytes > 0) {
      return {.category = Category::copy, .bytes = copy->second * main.moved_bytes / work.calls};
    }
    if (main.geometry == kNone || main.calls > work.calls * 1.01) return work.cost;
    const OpCost cost = cost_from_geometry(timeline_.name(work.op), timeline_.name(main.name),
                                           timeline_.recording().geometries[main.geometry]);
    return cost.known() ? cost : work.cost;
  }

  using Group = decltype(PiecedCall::group);
  using Key = std::tuple<NameId, Index, Index, NameId, Index, Lane, bool, Group>;

  const Timeline& timeline_;
  const Window& window_;
  const Sweep& sweep_;
  OperatorFinder operators_;
  std::vector<PiecedCall> pieced_;
  std::vector<Instance> instances_;
  std::map<Key, Index> works_;
  std::map<NameId, double> copies_;                // how many times each touches its bytes
  std::vector<std::map<Index, SiteShare>> sites_;  // for each work
  std::map<Index, double> lent_ns_;                // of the labelled calls behind each scaled work
  WorkTable result_;
};

}  // namespace

std::optional<double> Part::sm_active() const {
  if (counters && counters->sm_active) return counters->sm_active;
  return occupancy ? std::optional(occupancy->sm_active) : std::nullopt;
}

double Work::time_ns() const {
  double total = 0;
  for (const Part& part : parts) total += part.time_ns;
  return total;
}

double Work::own_ns() const {
  double total = 0;
  for (const Part& part : parts) total += part.own_ns;
  return total;
}

WorkTable gather_works(const Timeline& timeline, const Window& window, const Sweep& sweep) {
  return Gatherer(timeline, window, sweep).run();
}

WorkTable gather_totals(const Timeline& timeline) {
  WorkTable work_table;
  std::vector<Index> work_of_totals;
  for (const KernelTotals& totals : timeline.gpu().kernel_totals) {
    const KernelClass& kernel = timeline.class_of(totals.name);
    const auto calls = static_cast<double>(totals.calls);
    const auto time = static_cast<double>(totals.time_ns.value_or(0));
    work_of_totals.push_back(static_cast<Index>(work_table.works.size()));
    if (calls <= 0) continue;
    work_table.works.push_back(
        {.lane = kernel.category == Category::communication ? Lane::communication : Lane::compute,
         .calls = calls,
         .parts = {{.name = totals.name,
                    .geometry = totals.geometry,
                    .calls = calls,
                    .time_ns = time,
                    .own_ns = time,
                    .counters = totals.counters}},
         .kernel = kernel});
  }
  for (const Index totals : timeline.gpu().launch_order) {
    const Work& work = work_table.works[work_of_totals[totals]];
    if (work.lane == Lane::compute)
      work_table.sequence.push_back({work_of_totals[totals], 0, work.own_ns() / work.calls});
  }
  return work_table;
}

}  // namespace gpuwhy
