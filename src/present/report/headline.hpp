// The sentences that every form of the report shares. They may hold text from the input, unescaped.
#pragma once

#include <string>
#include <vector>

#include "analysis/job/gpu_label.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

// The GPU that the report is mainly about: that of the first finding, else the busiest. There must be one.
std::size_t main_gpu(const Report& report);

// "NVIDIA H200 · 10 steps of 144 ms · busy 96% of the time, but useful math is 10% of peak (97 of 989 TFLOP/s)"
std::string verdict_of(const GpuReport& gpu);

// What to say when there are no findings.
std::string without_findings(const Report& report);

// "60-75 ms" a step where there is a timeline, else "40-50%".
std::string saving_range(const Report& report, const Finding& finding);
// The heading for that: "saves per step".
std::string saving_heading(const Report& report);

// Start-up, removed overhead and the lines that could not be measured.
std::vector<std::string> ledger_notes(const GpuReport& gpu);

// The GPU that a finding is of, where the findings are of several. Otherwise empty: the verdict names it.
std::string finding_label(const Report& report, const Finding& finding);

}  // namespace gpuwhy
