// A recording's records, gathered by process and GPU but not yet interpreted.
#pragma once

#include "import/core/input.hpp"
#include "import/core/sense/readings.hpp"
#include "record/labels.hpp"
#include "record/payloads.hpp"

namespace gpuwhy::run_import {

// What one process traced in one window. Times are checked, and names and GPUs exist.
struct TracedWindow {
  std::size_t process = 0;
  Nanoseconds opened = 0;
  std::optional<Nanoseconds> closed;
  bool requested = false;
  std::vector<record::KernelOrCopy> work;
  std::vector<record::Call> calls;  // one for each correlation id
  std::vector<record::Mark> marks;
  std::vector<record::Node> nodes;  // beside the first of `work`
  std::vector<record::Turn> turns;  // by thread, then by time
  std::vector<record::LabelledCall> labelled;
  std::vector<record::StackSample> samples;
};

// The tables that one process's labels point into, with an empty entry for position 0. Every position in them and in
// the process's windows exists, and a frame or an operator comes after the one around it.
struct LabelTables {
  std::vector<record::StackFrame> frames{1};
  std::vector<record::Operands> inputs{1};
  std::vector<record::OperatorCall> operators{1};
  std::vector<record::CapturedKernel> captured;

  // Visits an operator and those around it, innermost first, to a bounded depth.
  void for_each_around(std::uint32_t op, const auto& visit) const {
    constexpr int kDeepest = 128;
    for (int depth = 0; op != 0 && depth < kDeepest; op = operators[op].parent, ++depth) visit(op);
  }
};

// Likewise, those that its purposes point into.
struct PayloadTables {
  std::vector<record::Instruction> instructions{1};
  std::vector<record::Exchange> exchanges{1};
  std::vector<record::Communicator> communicators;
};

struct Contents {
  Recording recording;  // with names, devices, counters, telemetry and warnings, but no timeline
  record::Start start;
  std::vector<record::Process> processes;
  std::vector<LabelTables> labels;      // beside them
  std::vector<PayloadTables> payloads;  // likewise
  std::vector<TracedWindow> windows;    // in order of opening; names are those of `recording`
  // The readings since the first process appeared, again, so that they can be cut at the end of start-up.
  std::vector<record::Telemetry> readings;
  std::map<std::uint32_t, ReadingCheck> checks;  // by GPU; not yet finished
};

// Reads up to the end or the first damage. Throws Error if the format is a later one or nothing can be read.
Contents read_contents(Input& input);

}  // namespace gpuwhy::run_import
