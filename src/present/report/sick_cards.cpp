#include "present/report/sections.hpp"

namespace gpuwhy {

Section sick_section(const View& view) {
  const Report& report = view.report;
  std::vector<Fact> facts;
  std::size_t count = 0;
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    if (!report.gpus[i].sick() || ++count > view.room.errors) continue;
    const HeldClock& held = *report.gpus[i].use->held_clock;
    facts.push_back({report.gpus[i].label, {symptom_of(held), std::string(remedy_for(held.cause))}});
  }
  if (count == 0) return {};
  Section section{count == 1 ? "Sick card" : "Sick cards", {facts}, Section::Standing::announced};
  note_left_out(section, count - facts.size());
  if (report.ran_on_sick_card()) {
    section.blocks.emplace_back(Note{"The figures that follow show the fault, so no change to the program is ranked."});
  }
  return section;
}

}  // namespace gpuwhy
