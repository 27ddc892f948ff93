#include "analysis/where/locate.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/account/roofline.hpp"

namespace gpuwhy {
namespace {

// A site, with its modules as classes, and the instances that it has of them.
struct Spot {
  Site site;
  LibraryLine library;
  NameId module = 0;  // the innermost
  NameId owner = 0;   // that of the innermost line
  std::string owner_class;
};

Spot spot_of(const Timeline& timeline, Index site) {
  const std::vector<Frame>& frames = timeline.recording().frames;
  const auto class_of = [&](NameId module) { return std::string(class_of_module(timeline.name(module))); };
  Spot spot{timeline.site(site)};
  bool inside = true;  // of the innermost line
  for (Index at = timeline.site(site).frame; at != kNone && spot.owner == 0; at = frames[at].caller) {
    if (spot.module == 0) spot.module = frames[at].module;
    if (!inside) spot.owner = frames[at].module;
    inside = inside && frames[at].author == Author::machinery;
  }
  spot.site.module = class_of(spot.module);
  spot.owner_class = class_of(spot.owner);
  if (const Frame* frame = timeline.library_frame(site)) {
    spot.library = {std::string(timeline.name(frame->file)), frame->line, std::string(timeline.name(frame->function)),
                    spot.owner_class};
  }
  return spot;
}

// What the items of a group have in common.
struct Key {
  std::string name;
  Site site;
  LibraryLine library;
  auto operator<=>(const Key&) const = default;
};
struct Membership {
  Key key;
  NameId instance = 0;
};

Site line_of(const Site& site) { return {site.file, site.line, site.function}; }

class Grouper {
 public:
  Grouper(const Timeline& timeline, std::span<const Item> items) : items_(items) {
    for (const Item& item : items) {
      if (!spots_.contains(item.site)) spots_.emplace(item.site, spot_of(timeline, item.site));
    }
  }

  template <typename Sorter>
  std::vector<Group> group(Sorter&& membership_of) const {
    struct Tally {
      Spent spent;
      std::set<NameId> instances;
      std::map<Key, std::pair<double, const Spot*>> lines;
    };
    std::map<Key, Tally> tallies;
    for (const Item& item : items_) {
      const Spot& spot = spots_.at(item.site);
      const std::optional<Membership> member = membership_of(item, spot);
      if (!member) continue;
      Tally& tally = tallies[member->key];
      tally.spent += item.spent;
      if (member->instance != 0) tally.instances.insert(member->instance);
      auto& [ns, example] = tally.lines[{"", line_of(spot.site), spot.library}];
      ns += item.spent.total_ns();
      if (example == nullptr) example = &spot;
    }
    std::vector<Group> groups;
    for (const auto& [key, tally] : tallies) {
      const Spot& main =
          *std::ranges::max_element(tally.lines, {}, [](auto& line) { return line.second.first; })->second.second;
      Site site = line_of(main.site);
      site.module = key.site.module;
      site.pass = key.site.pass;
      groups.push_back({key.name, static_cast<int>(tally.instances.size()), site, main.library, tally.spent});
    }
    return most_time_first(std::move(groups));
  }

 private:
  std::span<const Item> items_;
  std::map<Index, Spot> spots_;
};

Membership by_site(const Item& item, const Spot& spot) {
  Site site = spot.site;
  site.pass = item.pass;
  return {{"", site, spot.library}, spot.module};
}

Membership by_line(const Item& /*item*/, const Spot& spot) {
  return {{spot.owner_class, line_of(spot.site), spot.library}, spot.owner};
}

// People change their own lines, each named after the module that it calls, but a library's modules only as a whole.
Membership by_part(const Item& /*item*/, const Spot& spot) {
  if (spot.library.file.empty()) return {{spot.site.module, line_of(spot.site)}, spot.module};
  return {{spot.owner != 0 ? spot.owner_class : spot.library.function, line_of(spot.site)}, spot.owner};
}

std::vector<Group> categories_of(std::span<const KernelRow> kernels, const Peaks& peaks) {
  std::map<Category, Spent> categories;
  for (const KernelRow& row : kernels) {
    if (!row.time_ns) continue;
    const auto time_ns = static_cast<double>(*row.time_ns);
    Spent spent{.time_ns = time_ns, .flops = row.flops, .bytes = row.bytes};
    if (row.gbps > 0) spent.bytes_ns = *row.bytes / *row.gbps;
    if (may_do_math(row.category) && !row.flops) spent.uncounted_ns = time_ns;
    if (row.flops && peaks.reference_tflops()) spent.at_peak_ns = reference_ns(*row.flops, row.precision, peaks);
    categories[row.category] += spent;
  }
  std::vector<Group> groups;
  groups.reserve(categories.size());
  for (const auto& [category, spent] : categories)
    groups.push_back({.name = std::string(name_of(category)), .spent = spent});
  return most_time_first(std::move(groups));
}

std::vector<Group> groups_by(GroupBy grouping, const Account& account, const Grouper& grouper, const Where& where) {
  switch (grouping) {
    case GroupBy::line:
      return grouper.group(by_line);
    case GroupBy::module:
      return grouper.group([](const Item&, const Spot& spot) { return Membership{{spot.site.module}, spot.module}; });
    case GroupBy::op:
      return grouper.group([&](const Item& item, const Spot&) {
        return item.work == nullptr ? std::nullopt : std::optional(Membership{{name_of(*item.work, account.timeline)}});
      });
    case GroupBy::pass:
      return grouper.group([](const Item& item, const Spot&) {
        return Membership{{item.pass == Pass::unknown ? "" : std::string(name_of(item.pass))}};
      });
    case GroupBy::range:
      return groups_by_range(account);
    default:
      return where.categories;
  }
}

}  // namespace

std::vector<Group> most_time_first(std::vector<Group> groups) {
  std::erase_if(groups, [](const Group& group) { return group.spent.total_ns() < 0.5; });
  std::ranges::stable_sort(groups, std::ranges::greater(), [](const Group& group) { return group.spent.total_ns(); });
  return groups;
}

Where locate(const Account& account, std::span<const KernelRow> kernels, std::optional<GroupBy> grouping,
             bool keep_stacks) {
  const std::vector<Item> items = items_of(account);
  const Grouper grouper(account.timeline, items);
  const auto any_site = [&](auto test) {
    return std::ranges::any_of(items, [&](const Item& item) { return test(account.timeline.site(item.site)); });
  };
  Where where{.categories = categories_of(kernels, account.peaks), .grouping = grouping};
  for (const Item& item : items) where.all += item.spent;
  if (any_site([](const Site& site) { return site != Site{}; })) where.sites = grouper.group(by_site);
  if (any_site([](const CallSite& site) { return site.frame != kNone; })) {
    where.parts = grouper.group(by_part);
    if (keep_stacks) where.stacks = stacks_of(account.timeline, items);
  }
  if (grouping) where.groups = groups_by(*grouping, account, grouper, where);
  return where;
}

}  // namespace gpuwhy
