#include "import/formats/telemetry/xid_signs.hpp"

#include <algorithm>

namespace gpuwhy::telemetry {

std::vector<XidSigns::Sign> XidSigns::read(const Row& row, bool first_poll) {
  std::vector<Sign> signs;
  if (row.xid && row.xid != latest_ && (*row.xid != 0 || !latest_ || row.who.mig_id.empty())) {
    if (*row.xid != 0) signs.push_back({*row.xid, latest_.has_value()});
    latest_ = row.xid;
  }
  // A code's series ends once its window has none.
  std::erase_if(counts_, [&](const auto& known) {
    const auto same = [&](const XidCount& now) {
      return known.first == std::tuple(row.who.mig_id, now.code, now.in_window);
    };
    return std::get<bool>(known.first) && std::get<std::string>(known.first) == row.who.mig_id &&
           std::ranges::none_of(row.xid_counts, same);
  });
  for (const XidCount& now : row.xid_counts) {
    double& before = counts_[{row.who.mig_id, now.code, now.in_window}];
    const bool restarted = !now.in_window && now.count > 0 && now.count < before;
    if ((now.count > before || restarted) && std::ranges::find(signs, now.code, &Sign::code) == signs.end()) {
      signs.push_back({now.code, !first_poll});
    }
    before = now.count;
  }
  return signs;
}

}  // namespace gpuwhy::telemetry
