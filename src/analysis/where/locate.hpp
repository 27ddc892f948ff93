#pragma once

#include <span>

#include "analysis/report.hpp"
#include "analysis/where/items.hpp"

namespace gpuwhy {

// `kernels` is the account's table of them.
Where locate(const Account& account, std::span<const KernelRow> kernels, std::optional<GroupBy> grouping,
             bool keep_stacks);

// Parts of that.
std::vector<Group> groups_by_range(const Account& account);
std::vector<StackNode> stacks_of(const Timeline& timeline, std::span<const Item> items);
std::vector<Group> most_time_first(std::vector<Group> groups);

}  // namespace gpuwhy
