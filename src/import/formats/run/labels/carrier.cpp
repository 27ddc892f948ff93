#include "import/formats/run/labels/carrier.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy::run_import {
namespace {

Looks looks_of(const record::KernelOrCopy& work) { return {work.name, work.grid, work.bytes}; }

Interval time_of(const record::Call& call) {
  return {call.start.ns, call.start.ns + static_cast<Nanoseconds>(call.duration)};
}

// Some kernels keep their grid whatever the shapes, so where those vary, a kernel's time must agree too.
bool has_same_shapes(const Lender::Borrowed& borrowed, Nanoseconds time_ns) {
  if (borrowed.likeness != Loan::Likeness::same_nearby) return borrowed.likeness == Loan::Likeness::same;
  const Nanoseconds lent_ns = borrowed.launch->time_ns;
  return std::abs(time_ns - lent_ns) <= std::max(lent_ns / 5, 2 * kMicrosecond);
}

}  // namespace

Carrier::Carrier(const Contents& contents, Recording& recording)
    : contents_(contents), names_(recording.names), sites_(recording) {
  for (const TracedWindow& window : contents.windows) {
    for (const record::Mark& mark : window.marks) ranges_.insert(mark.name);
  }
  for (const LabelTables& tables : contents.labels) {
    Process& process = processes_.emplace_back(Meanings(tables, ranges_, recording, sites_));
    std::vector<Lender::Launch> launches;
    for (const record::CapturedKernel& kernel : tables.captured) {
      const bool follows = !launches.empty() && (&kernel - 1)->capture == kernel.capture;
      launches.push_back({{kernel.name, kernel.grid}, kernel.origin, 0, follows});
    }
    if (!launches.empty()) process.captured.emplace(std::move(launches), tables, names_);
  }
}

// By thread, and in order. Allocations are left out, since they differ from step to step.
std::vector<Carrier::Issued> Carrier::calls_in(const TracedWindow& window) const {
  std::vector<Issued> calls(window.calls.size());
  std::unordered_map<std::uint32_t, Issued*> by_correlation;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    calls[i] = {&window.calls[i], {window.calls[i].name}};
    by_correlation[window.calls[i].correlation] = &calls[i];
  }
  for (const record::LabelledCall& label : window.labelled) {
    if (const auto call = by_correlation.find(label.correlation); call != by_correlation.end()) {
      call->second->origin = &label.origin;
    }
  }
  for (Index i = 0; i < window.work.size(); ++i) {
    const auto call = by_correlation.find(window.work[i].correlation);
    if (call == by_correlation.end()) continue;
    call->second->work.push_back(i);
    call->second->time_ns += static_cast<Nanoseconds>(window.work[i].duration);
  }
  std::erase_if(calls, [&](const Issued& each) {
    return each.work.empty() && !contains(names_[each.call->name], "Synchronize");
  });
  for (Issued& each : calls) {
    if (each.work.empty()) continue;
    std::ranges::stable_sort(each.work, {}, [&](Index i) { return window.work[i].start.ns; });
    each.looks = looks_of(window.work[each.work[0]]);
    if (window.work[each.work[0]].in_graph) each.looks = {each.call->name, each.looks.grid, each.work.size()};
  }
  std::ranges::stable_sort(calls, {},
                           [](const Issued& each) { return std::pair(each.call->thread, each.call->start.ns); });
  return calls;
}

CarriedLabels Carrier::carry(const TracedWindow& window, HostLabels& labels) {
  CarriedLabels carried{std::vector(window.work.size(), kNone), std::vector(window.calls.size(), kNone)};
  Process& process = processes_[window.process];
  if (window.labelled.empty() && !process.eager && !process.captured) return carried;
  const std::vector<Issued> calls = calls_in(window);

  // A window without labels of its own borrows from the last that had some.
  std::vector<Lender::Launch> launches;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].origin == nullptr) continue;
    const bool follows = i > 0 && calls[i - 1].origin != nullptr && calls[i - 1].call->thread == calls[i].call->thread;
    launches.push_back({calls[i].looks, *calls[i].origin, calls[i].time_ns, follows});
    carried.labelled.insert(calls[i].call->correlation);
  }
  if (!launches.empty() || !process.eager) {
    process.eager.emplace(std::move(launches), contents_.labels[window.process], names_);
  }

  const Lender::Launch* own = process.eager->launches().data();
  for (auto first = calls.begin(); first != calls.end();) {
    const auto last =
        std::find_if(first, calls.end(), [&](const Issued& each) { return each.call->thread != first->call->thread; });
    carry_thread({first, last}, own, process, window, labels, carried);
    first = last;
  }
  if (!process.captured) return carried;
  LabelWriter writer(*process.captured, process.meanings, labels);
  for (const Issued& each : calls) {
    if (!each.work.empty() && window.work[each.work[0]].in_graph) carry_graph(each, process, window, writer, carried);
  }
  return carried;
}

// `own` moves through the lender's launches as the labelled calls come.
void Carrier::carry_thread(std::span<const Issued> calls, const Lender::Launch*& own, Process& process,
                           const TracedWindow& window, HostLabels& labels, CarriedLabels& carried) {
  std::vector<Looks> unlabelled;
  for (const Issued& each : calls) {
    if (each.origin == nullptr) unlabelled.push_back(each.looks);
  }
  const std::vector<Lender::Borrowed> loans = process.eager->lend(unlabelled);
  auto loan = loans.begin();
  LabelWriter writer(*process.eager, process.meanings, labels);
  for (const Issued& each : calls) {
    const Lender::Borrowed borrowed = each.origin != nullptr ? Lender::Borrowed{own++, Loan::Likeness::same} : *loan++;
    if (borrowed.launch == nullptr) continue;
    const Index label = writer.add(*borrowed.launch, has_same_shapes(borrowed, each.time_ns), time_of(*each.call));
    carried.of_call[each.call - window.calls.data()] = label;
    // What surrounds the launch of a graph is no operator of its kernels, but its line is theirs.
    const bool of_graph = !each.work.empty() && window.work[each.work[0]].in_graph;
    if (of_graph) {
      const HostRange& launch = labels.ranges[label];
      labels.ranges.push_back(
          {.start = launch.start, .end = launch.end, .site = launch.site, .kind = RangeKind::python});
    }
    for (const Index work : each.work) carried.of_work[work] = of_graph ? labels.ranges.size() - 1 : label;
  }
}

// A graph's shapes are fixed, so a kernel with the same name and grid is the same, and any other is not.
void Carrier::carry_graph(const Issued& launch, Process& process, const TracedWindow& window, LabelWriter& writer,
                          CarriedLabels& carried) {
  std::vector<Index> kernels;
  std::vector<Looks> looks;
  for (const Index work : launch.work) {
    if (window.work[work].kind != EventKind::kernel) continue;
    kernels.push_back(work);
    looks.push_back(looks_of(window.work[work]));
  }
  const auto [loans, fresh] = process.graphs.try_emplace(looks);
  if (fresh) loans->second = process.captured->lend(looks);
  writer.close();
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Lender::Launch* lent = loans->second[i].launch;
    if (lent != nullptr && lent->looks == looks[i]) {
      carried.of_work[kernels[i]] = writer.add(*lent, true, time_of(*launch.call));
    }
  }
}

}  // namespace gpuwhy::run_import
