#include "present/html/chart_page.hpp"

#include "present/html/page.hpp"

namespace gpuwhy {
namespace embedded {
std::string_view charts_js();
}

namespace {

void write_axis(JsonWriter& json, std::string_view name, const ChartAxis& axis) {
  json.object(name, [&] {
    json.field("label", axis.label);
    json.field("log", axis.log);
  });
}

void write_series(JsonWriter& json, const ChartSeries& series) {
  using Style = ChartSeries::Style;
  json.field("name", series.name);
  json.field("line", series.style != Style::marks);
  json.field("marks", series.style == Style::marks || series.style == Style::line_and_marks);
  json.field("reference", series.style == Style::reference);
  json.array("points", [&] {
    for (const ChartPoint& point : series.points) {
      json.array([&] {
        json.value(point.x);
        json.value(point.y);
        if (!point.note.empty()) json.value(point.note);
      });
    }
  });
}

void write_card(JsonWriter& json, const ChartCard& card) {
  json.field("title", card.title);
  json.field("note", card.note);
  json.field("wide", card.wide);
  json.field("referenceLabel", card.reference_label);
  json.array("bars", [&] {
    for (const ChartBar& bar : card.bars) {
      json.object([&] {
        json.field("label", bar.label);
        json.field("value", bar.value);
        json.field("text", bar.text);
        json.field("reference", bar.reference);
      });
    }
  });
  write_axis(json, "x", card.x);
  write_axis(json, "y", card.y);
  json.array("series", [&] {
    for (const ChartSeries& series : card.series) json.object([&] { write_series(json, series); });
  });
  json.field("table", card.table);
}

}  // namespace

void write_cards(JsonWriter& json, const std::vector<ChartCard>& cards) {
  json.array("cards", [&] {
    for (const ChartCard& card : cards) json.object([&] { write_card(json, card); });
  });
}

std::string render_chart_page(const ChartPage& page) {
  JsonWriter json(JsonWriter::Layout::compact);
  json.object([&] {
    json.field("title", page.title);
    json.field("subtitle", page.subtitle);
    json.field("warnings", page.warnings.texts());
    write_cards(json, page.cards);
  });
  return render_page(page.title, json.text(), embedded::charts_js());
}

}  // namespace gpuwhy
