// The forms in which `report` and `demo` print their result.
#pragma once

#include <string>
#include <vector>

#include "cli/flags/report_flags.hpp"

namespace gpuwhy {

struct ReportForm {
  bool json = false;
  bool csv = false;
  bool markdown = false;

  void add_to(std::vector<Option>& options);
  // Throws Error if more than one was asked for.
  void check() const;
  void print(const Report& report, const ReportFlags& flags) const;
};

}  // namespace gpuwhy
