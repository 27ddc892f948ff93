#include "present/html/telemetry_cards.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpuwhy {
namespace {

using Style = ChartSeries::Style;

double rounded(double value, double parts_of_one) { return std::round(value * parts_of_one) / parts_of_one; }

class Charts {
 public:
  Charts(const TelemetrySeries& telemetry, std::size_t points)
      : telemetry_(telemetry), points_(std::min(points, telemetry.track().size())) {
    const double seconds = 1.0 * telemetry.duration().value_or(0) / kSecond;
    const double unit = seconds > 3 * 3600 ? 3600 : seconds > 5 * 60 ? 60 : 1;
    length_ = seconds > 0 ? seconds / unit : telemetry.count();
    axis_.label = seconds <= 0 ? "readings" : unit == 3600 ? "hours" : unit == 60 ? "minutes" : "seconds";
  }

  // Means over equal parts of the logged time. It has no points if `value` never gives one.
  template <typename Value>
  ChartSeries series(std::string name, double scale, const Value& value) const {
    const std::vector<double>& weights = telemetry_.weights();
    const double whole = std::accumulate(weights.begin(), weights.end(), 0.0);
    std::vector<double> sums(points_), known(points_), seen(points_);
    double before = 0;
    for (std::size_t i = 0; i < weights.size() && whole > 0; before += weights[i++]) {
      const auto part = std::min(static_cast<std::size_t>((before + weights[i] / 2) / whole * points_), points_ - 1);
      seen[part] += weights[i];
      if (const std::optional<double> reading = value(telemetry_.track()[i])) {
        sums[part] += *reading * weights[i];
        known[part] += weights[i];
      }
    }
    ChartSeries line{.name = std::move(name), .style = Style::line};
    if (std::ranges::none_of(known, [](double weight) { return weight > 0; })) return line;
    for (std::size_t part = 0; part < points_; ++part) {
      const double mean = known[part] > 0 ? rounded(sums[part] / known[part] * scale, 10) : NAN;
      if (seen[part] > 0) line.points.push_back({rounded((part + 0.5) / points_ * length_, 1000), mean});
    }
    return line;
  }

  ChartSeries metric(std::string name, Metric metric, double scale = 1) const {
    return series(std::move(name), scale, [&](const Reading& reading) { return reading[metric]; });
  }

  ChartSeries limit(std::string name, std::optional<double> value) const {
    ChartSeries line{.name = std::move(name), .style = Style::reference};
    if (value) line.points = {{0, *value}, {length_, *value}};
    return line;
  }

  // Left out if it has nothing but limits.
  void add(std::string title, std::string unit, std::vector<ChartSeries> lines, bool wide = false) {
    std::erase_if(lines, [](const ChartSeries& line) { return line.points.empty(); });
    if (lines.empty() || lines.front().style == Style::reference) return;
    cards_.push_back(
        {.title = std::move(title), .x = axis_, .y = {std::move(unit)}, .series = std::move(lines), .wide = wide});
  }

  // The last card fills its row if it would be alone in it.
  std::vector<ChartCard> take() {
    const auto is_half = [](const ChartCard& card) { return !card.wide; };
    if (std::ranges::count_if(cards_, is_half) % 2 == 1) cards_.back().wide = true;
    return std::move(cards_);
  }

 private:
  const TelemetrySeries& telemetry_;
  std::size_t points_;
  double length_ = 0;
  ChartAxis axis_;
  std::vector<ChartCard> cards_;
};

}  // namespace

std::vector<ChartCard> telemetry_cards(const TelemetrySeries& telemetry, const GpuUse& use, std::size_t points) {
  if (telemetry.track().size() < 3) return {};
  Charts charts(telemetry, points);
  // Measured saturation would only repeat a counter's line.
  const auto saturation = [&](const Reading& reading) {
    return use.saturation.evidence == Evidence::measured ? std::nullopt : saturation_of(reading, use.limits).value;
  };
  charts.add("Load", "%",
             {charts.series("GPU-Util", 100, utilization_of),
              charts.series("saturation, estimated from power and heat", 100, saturation),
              charts.metric("SM activity", Metric::sm_active, 100), charts.metric("tensor", Metric::tensor_active, 100),
              charts.metric("DRAM", Metric::dram_active, 100)},
             true);
  charts.add("Power", "W",
             {charts.metric("drawn", Metric::power_watts), charts.limit("limit", use.limits.power_watts)});
  charts.add(
      "SM clock", "MHz",
      {charts.metric("clock", Metric::sm_clock_mhz), charts.limit("most", telemetry.max(Metric::max_sm_clock_mhz))});
  charts.add("Temperature", "°C",
             {charts.metric("GPU", Metric::temperature_c), charts.limit("slowdown", use.limits.slowdown_c)});
  const std::optional<double> total = telemetry.max(Metric::memory_total_bytes);
  charts.add("Memory", "GB",
             {charts.metric("in use", Metric::memory_used_bytes, 1e-9),
              charts.limit("total", total ? std::optional(*total * 1e-9) : std::nullopt)});
  return charts.take();
}

}  // namespace gpuwhy
