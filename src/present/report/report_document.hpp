#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "analysis/report.hpp"
#include "present/document.hpp"

namespace gpuwhy {

// How much a form has room for. Whatever is left out is counted in a note.
struct Room {
  std::size_t gpus = 0;  // rows of them, as are the next four
  std::size_t errors = 0;
  std::size_t kernels = 0;
  std::size_t parts = 0;     // of the program
  std::size_t groups = 0;    // that were asked for
  double smallest_line = 0;  // of the ledger; those below this share are summed
  std::size_t width = 0;     // in characters, for the load over time
  bool kernels_asked = false;
  bool one_screen = false;  // so the findings are only named
};
Room room_on_terminal(std::size_t width, bool kernels_asked);
inline constexpr Room kRoomInMarkdown{
    .gpus = 32, .errors = 100, .kernels = 15, .parts = 8, .groups = 40, .width = 80};  // a pull request's comment
inline constexpr Room kRoomOnPage{
    .gpus = 4096, .errors = 100, .parts = 10, .groups = 100};  // it draws kernels and the load over time itself

Document report_document(const Report& report, const Room& room);

// For the page, which can show any GPU: that one's headline, and only the sections that are about a single GPU.
Document gpu_document(const Report& report, std::size_t gpu, const Room& room);

struct View;
struct SectionRow {
  std::string_view id;
  Section (*make)(const View&);
  bool of_one_gpu = false;  // rather than of the whole report
};
std::span<const SectionRow> report_sections();

// "2025-02-23 16:24:18", "Jul 23 13:42:46" or "4015.437 s after boot"; empty if the log does not say.
std::string format_time(const XidIncident& incident);

}  // namespace gpuwhy
