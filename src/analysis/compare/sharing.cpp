#include "analysis/compare/sharing.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

// More processes must raise throughput by this factor to be worth their memory and latency.
constexpr double kWorthwhile = 1.1;

// Each rate is over whole steps, so it does not depend on where the edges of the timed stretch fell.
ShareFigures measure(const ShareRow& row) {
  ShareFigures figures{.processes = row.processes};
  std::vector<double> lengths;
  for (const std::vector<Interval>& steps : row.steps) {
    figures.rates.push_back(1.0 * kSecond * steps.size() / (steps.back().end - steps.front().start));
    for (const Interval& step : steps) lengths.push_back(static_cast<double>(step.length()));
  }
  const std::vector<double>& rates = figures.rates;
  figures.total_rate = std::accumulate(rates.begin(), rates.end(), 0.0);
  figures.actual_step_ns = row.processes * kSecond / figures.total_rate;
  figures.fairness = figures.total_rate * figures.total_rate /
                     (row.processes * std::inner_product(rates.begin(), rates.end(), rates.begin(), 0.0));
  figures.median_step_ns = quantile(lengths, 0.5);
  figures.slow_step_ns = quantile(lengths, 0.99);
  return figures;
}

std::string describe_losses(const std::vector<double>& losses) {
  const auto [least, most] = std::minmax_element(losses.begin(), losses.end());
  if (*most < 0.02) return "adds little or no throughput";
  if (*least < 0.01 || format_percent(*least) == format_percent(*most)) {
    return fmt::format("loses up to {} of the throughput", format_percent(*most));
  }
  return fmt::format("loses {:.0f}-{} of the throughput", *least * 100, format_percent(*most));
}

}  // namespace

std::vector<std::optional<ShareFigures>> figures_of(const SharedLoad& load) {
  std::vector<std::optional<ShareFigures>> all(load.rows.size());
  std::optional<double> previous_rate;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (load.rows[i].outcome != ShareRow::Outcome::measured || (i > 0 && !all.front())) continue;
    ShareFigures& figures = all[i].emplace(measure(load.rows[i]));
    figures.expected_step_ns = figures.processes * kSecond / all.front()->total_rate;
    figures.loss = 1 - figures.total_rate / all.front()->total_rate;
    if (previous_rate) figures.further_loss = 1 - figures.total_rate / *previous_rate;
    previous_rate = figures.total_rate;
  }
  return all;
}

std::optional<std::int64_t> copies_that_fit(const SharedLoad& load) {
  if (!load.copy_bytes || !load.free_bytes) return std::nullopt;
  auto copies = static_cast<std::int64_t>(*load.free_bytes / *load.copy_bytes);
  for (const ShareRow& row : load.rows) {
    if (row.outcome == ShareRow::Outcome::out_of_memory) copies = std::min<std::int64_t>(copies, row.processes - 1);
  }
  return copies;
}

std::optional<ShareFigures> best_sharing(const SharedLoad& load) {
  const std::vector<std::optional<ShareFigures>> all = figures_of(load);
  double most = 0;
  for (const auto& figures : all) most = std::max(most, figures ? figures->total_rate : 0);
  for (const auto& figures : all) {
    if (figures && figures->total_rate * kWorthwhile > most) return figures;
  }
  return std::nullopt;
}

std::string recommend_sharing(const ShareResult& result) {
  std::vector<std::string> sentences;
  std::vector<std::string> better_alone;
  std::vector<double> losses;
  for (const SharedLoad& load : result.loads) {
    const std::optional<ShareFigures> best = best_sharing(load);
    if (!best) continue;
    const std::string name = result.loads.size() == 1 ? "this job" : shorten(load.name, 40);
    if (best->processes > 1) {
      sentences.push_back(
          fmt::format("Run {} copies of {} on each GPU: together they do {:.2f} times the work of one, at {:.2f} times "
                      "its step time.",
                      best->processes, name, 1 - best->loss, best->processes / (1 - best->loss)));
      continue;
    }
    const std::size_t before = losses.size();
    for (const auto& figures : figures_of(load)) {
      if (figures && figures->processes > 1) losses.push_back(figures->loss);
    }
    if (losses.size() > before) {
      better_alone.push_back(name);
    } else {
      sentences.push_back(fmt::format("Give {} a GPU to itself: it was not seen to run in company.", name));
    }
  }
  if (!better_alone.empty()) {
    sentences.push_back(fmt::format(
        "Run {} one copy at a time: sharing {}, and each copy waits for the others' turns. It pays only for jobs that "
        "leave the GPU idle.",
        join(better_alone, ", "), describe_losses(losses)));
    if (!result.mps) sentences.emplace_back("If they must share, start MPS and measure again.");
  }
  return sentences.empty() ? "Nothing ran, so there is nothing to recommend." : join(sentences, " ");
}

}  // namespace gpuwhy
