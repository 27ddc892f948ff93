#include "base/format.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace {

struct PageBlock {
  JsonWriter& json;

  void operator()(const Paragraph& block) const {
    json.field(block.tone == Tone::dim ? "note" : "paragraph", block.text);
  }
  void operator()(const Note& note) const { json.field("note", note.text); }
  void operator()(const Table& table) const {
    json.object("table", [&] { write_table(json, table); });
  }
  void operator()(const std::vector<Figure>& figures) const {
    json.array("figures", [&] {
      for (const auto& [label, value, unit] : figures) json.value(std::vector{label, value, unit});
    });
  }
  void operator()(const std::vector<Fact>& facts) const {
    json.objects("facts", facts, [&](JsonWriter& json, const Fact& fact) {
      json.field("label", fact.label);
      json.field("lines", fact.lines);
    });
  }
  void operator()(const std::vector<LedgerBar>& bars) const {
    json.objects("ledger", bars, [&](JsonWriter& json, const LedgerBar& row) {
      json.field("line", row.line ? name_of(*row.line) : "");
      json.field("share", format_percent(row.share));
      json.field("time", row.time);
    });
  }
  void operator()(const std::vector<RankedItem>& items) const {
    json.objects("ranked", items, [&](JsonWriter& json, const RankedItem& item) {
      json.field("title", item.title);
      json.field("detail", item.detail);
      json.field("saving", item.saving);
      json.field("about", item.about);
      json.field("caveat", item.caveat);
    });
  }
};

}  // namespace

void write_table(JsonWriter& json, const Table& table) {
  json.objects("columns", table.columns, [&](JsonWriter& json, const Table::Column& column) {
    json.field("title", column.title);
    json.field("left", column.align == kLeft);
  });
  json.objects("rows", table.rows, [&](JsonWriter& json, const Table::Row& row) {
    json.field("gpu", row.gpu);
    json.array("cells", [&] {
      for (const Cell& cell : row.cells) json.value(cell.text);
    });
    json.array("values", [&] {
      for (const Cell& cell : row.cells) json.value(cell.value);
    });
  });
}

void write_document(JsonWriter& json, const Document& document) {
  json.field("subject", document.headline.subject);
  json.field("verdict", document.headline.verdict);
  json.objects("sections", document.sections, [&](JsonWriter& json, const Section& section) {
    json.field("id", section.id);
    json.field("title", section.title);
    json.field("aside", section.aside);
    json.objects("blocks", section.blocks,
                 [&](JsonWriter& json, const Block& block) { std::visit(PageBlock{json}, block); });
  });
  json.field("warnings", document.warnings.texts());
}

}  // namespace gpuwhy
