// What `run` leaves besides its recording. The program owns stdout, so each form of the report takes a file.
#pragma once

#include "cli/flags/report_flags.hpp"
#include "record/records.hpp"

namespace gpuwhy {

struct RunOutputs {
  ReportFlags report;
  std::optional<std::string> json;
  std::optional<std::string> csv;
  std::optional<std::string> markdown;
  bool no_report = false;
  bool no_html = false;
  std::vector<std::string> unwritten;  // the files that flags name, until each is written

  void add_to(std::vector<Option>& options);
  // Fills in %h, %r and %p, and checks the flags. Call it before the program starts. Throws Error.
  void prepare(const record::Start& start, const std::string& recording);
  void write(const std::string& recording);
};

}  // namespace gpuwhy
