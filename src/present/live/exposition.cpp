#include "present/live/exposition.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/format.hpp"
#include "model/prometheus.hpp"

namespace gpuwhy {

Labels Labels::with(std::string_view name, std::string_view value) const {
  Labels more = *this;
  if (value.empty()) return more;
  more.text_.append(text_.empty() ? "" : ",").append(name).append("=").append(prometheus_string(value));
  return more;
}

void Exposition::add(const Family& family, const Labels& labels, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return;
  const auto same = [&](const Block& block) { return block.family.name == family.name; };
  auto block = std::ranges::find_if(blocks_, same);
  if (block == blocks_.end()) block = blocks_.insert(block, {family, ""});
  block->samples += family.name;
  if (!labels.text().empty()) block->samples.append("{").append(labels.text()).append("}");
  fmt::format_to(std::back_inserter(block->samples), " {:.13g}\n", *value);
}

std::string Exposition::text() const {
  std::string out;
  for (const auto& [family, samples] : blocks_) {
    fmt::format_to(std::back_inserter(out), "# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help,
                   family.type == MetricType::counter ? "counter" : "gauge");
    out += samples;
  }
  return out;
}

}  // namespace gpuwhy
