#include "model/warning_digest.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

// Without the words that are likely a name or a number.
Warning pattern_of(const Warning& warning) {
  Warning pattern{warning.id};
  for (const std::string_view word : split(warning.text, ' ')) {
    if (word.find_first_of("0123456789/.") == kNowhere) pattern.text += word;
  }
  return pattern;
}

}  // namespace

void WarningDigest::append(const Warnings& warnings, std::int64_t logs) {
  for (const Warning& warning : warnings) {
    const auto [entry, fresh] = logs_.try_emplace(warning, 0);
    entry->second += logs;
    if (fresh) order_.emplace_back(entry);
  }
}

Warnings WarningDigest::finish() const {
  Warnings kept;
  std::map<Warning, int> alike;
  std::map<WarningId, int> of_id;
  std::map<WarningId, std::int64_t> left_out;
  for (const Counts::const_iterator& entry : order_) {
    const auto& [warning, logs] = *entry;
    if (++alike[pattern_of(warning)] > kMostAlike || ++of_id[warning.id] > kMostOfOneId) {
      ++left_out[warning.id];
    } else {
      kept.push_back(warning);
      if (logs > 1) kept.back().text += fmt::format(" (in each of {})", format_count(logs, "log"));
    }
  }
  for (const auto& [id, count] : left_out)
    kept.add(id, "and {} of the kind {}", format_count(count, "more warning"), name_of(id));
  return kept;
}

}  // namespace gpuwhy
