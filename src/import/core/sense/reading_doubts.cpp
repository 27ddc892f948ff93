#include "import/core/sense/reading_doubts.hpp"

#include <cmath>

#include "base/format.hpp"
#include "model/metric_range.hpp"

namespace gpuwhy {
namespace {

std::string quantity_of(Metric metric, double value) {
  if (!std::isfinite(value)) return "one that is not a number";
  switch (dimension_of(metric)) {
    case Dimension::share:
      return fmt::format("a share of {:.4g}%", 100.0L * value);
    case Dimension::power:
      return fmt::format("{} of {:.4g} W", metric == Metric::power_watts ? "a power" : "a power limit", value);
    case Dimension::energy:
      return fmt::format("an energy of {:.4g} J", value);
    case Dimension::temperature:
      return fmt::format("a temperature of {:.4g} C", value);
    case Dimension::frequency:
      return fmt::format("a clock of {:.4g} MHz", value);
    case Dimension::memory:
      return fmt::format("{:.4g} GB of memory", value / 1e9);
    case Dimension::time:
      return fmt::format("{:.4g} s of throttling", value);
    case Dimension::none:
      break;
  }
  return fmt::format("a count of {:.4g}", value);
}

Warning warning_of(ReadingDoubt doubt, const ReadingDoubts::Tally& tally, const std::string& first_gpu) {
  const std::string gpus =
      tally.gpus == 1 ? first_gpu : first_gpu + " and " + format_count(tally.gpus - 1, "other GPU");
  const std::string first = quantity_of(tally.metric, tally.value);
  const auto say = [&](WarningId id, std::string_view noun, std::string_view text) {
    return Warning{id, fmt::format(fmt::runtime(text), format_count(tally.count, noun), gpus, first, tally.against)};
  };
  constexpr WarningId kId = WarningId::impossible_values;
  switch (doubt) {
    case ReadingDoubt::far_over_limit:
      return say(kId, "reading",
                 "left out the power in {0} of {1}, as a fault of the sensor: the first is {2}, against a limit of "
                 "{3:.0f} W");
    case ReadingDoubt::no_power:
      return say(WarningId::ambiguous_values, "reading", "took the power as unknown in {0} of 0 W from a GPU at work");
    case ReadingDoubt::over_total:
      return say(kId, "reading", "left out the memory use in {0} of {1}, which is more than it has: the first is {2}");
    case ReadingDoubt::out_of_line:
      return say(kId, "value", "left out {0} of {1} that the readings before and after contradict, the first {2}");
    case ReadingDoubt::stray_time:
      return say(WarningId::unreliable_times, "reading",
                 "moved {0} of {1} back between its neighbours, as its time was far from theirs; if the rows are from "
                 "different hosts, log a \"hostname\" column");
    case ReadingDoubt::counter_step:
      return say(kId, "step",
                 tally.metric == Metric::energy_joules
                     ? "the energy counter of {1} fell, leapt or stalled in {0}, for which any power readings stand in"
                     : "left out {0} in which a counter of throttled time of {1} fell or leapt");
    case ReadingDoubt::stays_over_limit:
      return say(kId, "",
                 "left out the power of {1}, as a fault of the sensor: it keeps up {2}, against a limit of {3:.0f} W");
    case ReadingDoubt::power_without_work:
      return say(kId, "",
                 "took the load of {1} as unknown, since GPU-Util is always 0 beside {2}: one of them is wrong");
    case ReadingDoubt::counter_pace:
      return say(kId, "",
                 "left out the energy counter of {1}, which gives {2}: that is too much for the card, or too little");
    case ReadingDoubt::missed_bursts:
      return say(WarningId::ambiguous_values, "",
                 "the energy counter of {1} gives {2}, but its power readings {3:.0f} W; the counter was kept, as "
                 "polls may miss bursts of work");
    case ReadingDoubt::impossible:
    case ReadingDoubt::count_:
      break;
  }
  return say(kId, "value", "left out {0} of {1} that no GPU could give, the first {2}");
}

}  // namespace

void ReadingDoubts::note(ReadingDoubt doubt, Metric metric, double value, double against) {
  Tally& tally = tallies_[static_cast<std::size_t>(doubt)];
  if (tally.count++ == 0) tally = {1, 1, metric, value, against};
}

void ReadingDoubts::add(const ReadingDoubts& of_gpu, const DeviceInfo& device) {
  first_gpus_.resize(kKinds);
  for (std::size_t i = 0; i < kKinds; ++i) {
    const Tally& more = of_gpu.tallies_[i];
    if (more.count == 0) continue;
    if (tallies_[i].count != 0) {
      tallies_[i].count += more.count;
      ++tallies_[i].gpus;
      continue;
    }
    tallies_[i] = more;
    first_gpus_[i] = device.index                  ? fmt::format("GPU {}", *device.index)
                     : !device.pci_address.empty() ? "the GPU at " + device.pci_address
                                                   : "the GPU";
    if (!device.host.empty()) first_gpus_[i] += " on " + device.host;
  }
}

Warnings ReadingDoubts::warnings() const {
  Warnings warnings;
  for (std::size_t i = 0; i < first_gpus_.size(); ++i) {
    if (tallies_[i].count != 0) warnings.add(warning_of(static_cast<ReadingDoubt>(i), tallies_[i], first_gpus_[i]));
  }
  return warnings;
}

}  // namespace gpuwhy
