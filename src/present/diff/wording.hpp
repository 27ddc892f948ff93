// The sentences and tables that every form of a diff shares.
#pragma once

#include "analysis/compare/diff.hpp"
#include "present/document.hpp"

namespace gpuwhy {

std::string_view name_of(Diff::Verdict verdict);
std::string_view name_of(FindingChange::Status status);

std::string diff_headline(const Diff& diff);            // "3.01× faster: a step went from 144 ms to 48.0 ms (-67%)"
std::string run_line(const RunSummary& run);            // "naive.json · NVIDIA H200 · 2 steps"
std::string gate_line(const Diff& diff, double limit);  // "Gate passed: ..."
std::string saving_line(const FindingChange& finding);  // "predicted 60-75 ms, saved about 68 ms"
std::string phase_label(const PhaseChange& change);     // "decode at batch 32 → 64"
Table plan_table(const Diff& diff);
std::string plan_line(const Diff& diff);           // "Predicted: 40-52%. Measured: 46%."; empty if no change is gone
std::vector<Table> diff_tables(const Diff& diff);  // phases, the ledger, lines, kinds of kernel and kernels

// Unknown where the run cannot measure the line.
std::optional<double> line_time(const Diff& diff, Line line, double Change::*side);

}  // namespace gpuwhy
