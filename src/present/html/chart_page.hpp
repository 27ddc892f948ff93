// A page of charts and tables, described as data. All text is plain; the page escapes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_writer.hpp"
#include "present/document.hpp"

namespace gpuwhy {

struct ChartPoint {
  double x = 0;
  double y = 0;
  std::string note;  // for the tooltip
};

struct ChartSeries {
  enum class Style { line, marks, line_and_marks, reference, reference_and_marks };  // a reference is dashed and grey

  std::string name;
  std::vector<ChartPoint> points;
  Style style = Style::line_and_marks;
};

struct ChartAxis {
  std::string label;
  bool log = false;
};

struct ChartBar {
  std::string label;
  double value = 0;
  std::string text;                 // beside the bar: "672 TFLOP/s"
  std::optional<double> reference;  // drawn as a tick: a datasheet figure or a prediction
};

// Shows whichever of bars, series and table it has, in that order.
struct ChartCard {
  std::string title;
  std::string note;
  std::vector<ChartBar> bars;
  std::string reference_label;  // what the bars' ticks are
  ChartAxis x;
  ChartAxis y;
  std::vector<ChartSeries> series;
  std::vector<std::vector<std::string>> table;  // the first row is the heading
  bool wide = false;                            // takes a whole row of the page, rather than half
};

struct ChartPage {
  std::string title;
  std::string subtitle;
  std::vector<ChartCard> cards;
  Warnings warnings;
};

// Columns that hold words are aligned left. The card must have a table.
Table table_of(const ChartCard& card);

std::string render_chart_page(const ChartPage& page);

// The field "cards", for another page that draws some with `chartCard`.
void write_cards(JsonWriter& json, const std::vector<ChartCard>& cards);

}  // namespace gpuwhy
