#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLabelWidth = 21;
constexpr std::size_t kBarWidth = 26;
constexpr std::size_t kMostItems = 5;

Tone tone_of(std::optional<Line> line) {
  if (!line || line == Line::unknown) return Tone::dim;
  return line == Line::useful ? Tone::good : line < Line::useful ? Tone::bad : Tone::warn;
}

struct TerminalBlock {
  const Console& console;

  std::string operator()(const Paragraph& block) const { return paragraph(console, block.tone, block.text); }
  std::string operator()(const Note& note) const { return paragraph(console, Tone::dim, note.text, 2); }

  std::string operator()(Table table) const {
    for (std::size_t i = table.columns.size(); i-- > 0;) {
      if (table.columns[i].secondary) table.drop_column(i);
    }
    return render_table(table, console);
  }

  std::string operator()(const std::vector<Figure>& figures) const {
    std::string text;
    for (const auto& [label, value, unit] : figures) {
      text += fmt::format("{}{}", text.empty() ? "" : " · ", trim(join({label, value, unit}, " ")));
    }
    return paragraph(console, Tone::plain, text);
  }

  std::string operator()(const std::vector<Fact>& facts) const {
    std::string text;
    for (const auto& [label, lines] : facts) {
      for (std::size_t i = 0; i < lines.size(); ++i) text += labelled(console, i == 0 ? label : "", lines[i]);
    }
    return text;
  }

  std::string operator()(const std::vector<LedgerBar>& bars) const {
    std::string text;
    for (const auto& [line, label, share, time] : bars) {
      text += fmt::format("  {}{}{:>5}{}\n", pad_right(label, kLabelWidth),
                          console.paint(tone_of(line), pad_right(bar(share, kBarWidth), kBarWidth)),
                          format_percent(share), pad_left(time, 10));
    }
    return text;
  }

  std::string operator()(const std::vector<RankedItem>& items) const {
    std::string text;
    std::vector<std::string> others;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i < kMostItems || items[i].saving.empty()) {
        text += in_full(items[i], i + 1);
      } else {
        others.push_back(items[i].brief);
      }
    }
    return others.empty() ? text : text + labelled(console, "Also:", join(others, ", "));
  }

  std::string in_full(const RankedItem& item, std::size_t number) const {
    constexpr std::size_t kIndent = 5;
    constexpr std::size_t kSavingWidth = 15;
    const Console narrow{console.colour, console.width - kSavingWidth};
    const std::string saving = console.paint(Tone::good, pad_left(item.saving, kSavingWidth));
    std::string text;
    for (const std::string& line : wrap(item.title, narrow.width - kIndent)) {
      text += text.empty() ? fmt::format("  {}. {}{}\n", number, pad_right(line, narrow.width - kIndent), saving)
                           : std::string(kIndent, ' ') + line + '\n';
    }
    text += paragraph(narrow, Tone::accent, item.detail, kIndent) + paragraph(console, Tone::dim, item.about, kIndent);
    return item.caveat.empty() ? text : text + paragraph(console, Tone::dim, item.caveat, kIndent);
  }
};

}  // namespace

std::string terminal_text(const Section& section, const Console& console) {
  std::string text, gap = "\n";
  if (section.standing == Section::Standing::announced) {
    const std::size_t rest = section.aside.empty() ? 0 : console.width - display_width(section.title);
    gap += console.paint(Tone::bold, section.title) + console.paint(Tone::dim, pad_left(section.aside, rest)) + '\n';
  }
  for (const Block& block : section.blocks) {
    const bool follows = std::holds_alternative<Note>(block) || std::holds_alternative<std::vector<Figure>>(block);
    const bool opens = section.standing == Section::Standing::announced && &block == section.blocks.data();
    text += (follows && !opens ? "" : std::exchange(gap, "\n")) + std::visit(TerminalBlock{console}, block);
  }
  return text;
}

std::string terminal_text(const Document& document, const Console& console) {
  const auto& [subject, verdict] = document.headline;
  std::string text = paragraph(console, Tone::bold, subject.empty() ? verdict : subject + " · " + verdict);
  for (const Section& section : document.sections) {
    if (section.standing != Section::Standing::secondary) text += terminal_text(section, console);
  }
  return text;
}

}  // namespace gpuwhy
