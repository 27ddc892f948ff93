#include "present/html/chart_page.hpp"

#include <algorithm>
#include <cctype>

#include "present/html/page.hpp"
#include "present/writers/writers.hpp"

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
  json.field("marks", series.style != Style::line && series.style != Style::reference);
  json.field("reference", series.style >= Style::reference);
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
  json.objects("bars", card.bars, [&](JsonWriter& json, const ChartBar& bar) {
    json.field("label", bar.label);
    json.field("value", bar.value);
    json.field("text", bar.text);
    json.field("reference", bar.reference);
  });
  write_axis(json, "x", card.x);
  write_axis(json, "y", card.y);
  json.objects("series", card.series, write_series);
  if (!card.table.empty()) json.object("table", [&] { write_table(json, table_of(card)); });
}

}  // namespace

Table table_of(const ChartCard& card) {
  Table table;
  for (const std::string& title : card.table.front()) {
    const auto has_word = [i = table.columns.size()](const std::vector<std::string>& row) {
      return i < row.size() && std::isalpha(static_cast<unsigned char>(row[i][0])) != 0;
    };
    table.columns.push_back(
        {title, std::any_of(card.table.begin() + 1, card.table.end(), has_word) ? kLeft : Table::Align::right});
  }
  for (std::size_t i = 1; i < card.table.size(); ++i) table.add({card.table[i].begin(), card.table[i].end()});
  return table;
}

void write_cards(JsonWriter& json, const std::vector<ChartCard>& cards) { json.objects("cards", cards, write_card); }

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
