#include "import/core/sense/screen.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy::sense {

void Screen::warn(Warnings& warnings) const {
  std::int64_t total = 0;
  std::vector<std::string> kinds;
  for (const auto& [what, values] : counts_) {
    total += values;
    kinds.push_back(counts_.size() == 1 ? std::string(what) : fmt::format("{} ({})", what, format_count(values)));
  }
  if (total == 0) return;
  warnings.add(WarningId::impossible_values, "set aside {}: {}", format_count(total, "impossible value"),
               join(kinds, ", "));
}

}  // namespace gpuwhy::sense
