#include "analysis/findings/signs/collectives.hpp"

#include <numeric>

#include "analysis/collectives/names.hpp"
#include "analysis/findings/signs/program_signs.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// That a range of PyTorch's wrappers shows; `unknown` if there is none.
Parallelism wrapper_of(const Recording& recording) {
  Parallelism found = Parallelism::unknown;
  for (NameId id = 0; id < recording.names.size() && found != Parallelism::sharded; ++id) {
    if (const Parallelism shown = parallelism_of_range(recording.names[id]); shown != Parallelism::unknown)
      found = shown;
  }
  return found;
}

// Gradients are reduced only in the backward pass, and tensor parallelism reduces in every layer of the forward one.
bool reduces_in_layers(const Account& account, Index row, bool trains) {
  constexpr double kFewestInTraining = 4, kFewestOtherwise = 16, kLeastForward = 0.25;
  const Timeline& timeline = account.timeline;
  double calls = 0, forward = 0;
  for (const Exchange& call : account.traffic.calls) {
    if (call.row != row) continue;
    calls += call.share;
    forward += timeline.site_of(timeline.range_of(timeline[call.position])).pass == Pass::forward ? call.share : 0;
  }
  const double steps = std::max<double>(static_cast<double>(account.window.steps.size()), 1);
  return trains ? forward >= std::max(kFewestInTraining * steps, kLeastForward * calls)
                : calls >= kFewestOtherwise * steps;
}

}  // namespace

std::vector<double> by_work(const Account& account, const CallPart& part) {
  std::vector<double> ns(account.works().size());
  for (const Exchange& call : account.traffic.calls) {
    if (const Index work = account.work_table.work_of[call.position]; work != kNone) ns[work] += part(call);
  }
  return ns;
}

CallPart wait_for(WaitCause cause) {
  return [cause](const Exchange& call) { return call.cause == cause ? call.wait_ns : 0; };
}

double claim_part(const Account& account, const CallPart& part, const Action& action, double ns, Proposal& proposal) {
  const std::vector<double> parts = by_work(account, part);
  const double all_ns = std::accumulate(parts.begin(), parts.end(), 0.0);
  if (all_ns <= 0) return 0;
  ns = std::min(ns, all_ns);
  for (Index i = 0; i < parts.size(); ++i) proposal.remove(i, Line::communication, action, parts[i] * ns / all_ns);
  return ns;
}

Parallelism parallelism_of(const Account& account, Index row) {
  using enum CollectiveKind;
  const CollectiveKind kind = account.traffic.rows[row].kind;
  const Parallelism named = parallelism_named(account.traffic.rows[row].purpose);
  const bool gathers = kind == all_gather || kind == reduce_scatter;
  // Experts, and divided weights, are often laid over the group that is named for data.
  if (named != Parallelism::unknown && named != Parallelism::data && named != Parallelism::sharded) return named;
  if (kind == all_to_all) return Parallelism::expert;
  if (kind == send || kind == receive) return Parallelism::pipeline;
  if (kind == send_receive)
    return account.peers && account.peers->pipeline ? Parallelism::pipeline : Parallelism::unknown;
  if (kind != all_reduce && !gathers) return Parallelism::unknown;
  if (named != Parallelism::unknown) return gathers ? Parallelism::sharded : Parallelism::data;

  const Program program = program_of(account);
  const Parallelism wrapper = wrapper_of(account.timeline.recording());
  if (program.serves) return Parallelism::tensor;
  if (gathers && wrapper == Parallelism::sharded) return wrapper;
  const bool trains = program.trains || wrapper != Parallelism::unknown;
  if (kind != all_gather && reduces_in_layers(account, row, trains)) return Parallelism::tensor;
  if (!gathers) return wrapper == Parallelism::sharded ? Parallelism::unknown : Parallelism::data;
  // Sequence parallelism gathers in the forward pass as FSDP does, but it also scatters there.
  for (Index other_row = 0; other_row < account.traffic.rows.size(); ++other_row) {
    const CollectiveRow& beside = account.traffic.rows[other_row];
    const bool twin = beside.kind == reduce_scatter && beside.group == account.traffic.rows[row].group;
    if (twin && reduces_in_layers(account, other_row, trains)) return Parallelism::tensor;
  }
  return Parallelism::sharded;
}

std::string words_for(const CollectiveRow& row) {
  constexpr std::string_view kPlurals[] = {
      "all-reduces", "all-gathers", "reduce-scatters", "all-to-alls", "broadcasts",         "reduces",    "gathers",
      "scatters",    "barriers",    "sends",           "receives",    "sends and receives", "collectives"};
  static_assert(std::size(kPlurals) == static_cast<std::size_t>(CollectiveKind::other) + 1);
  const std::string_view kind = kPlurals[static_cast<std::size_t>(row.kind)];
  if (!row.group_size || row.size_assumed || is_point_to_point(row.kind)) return std::string(kind);
  return fmt::format("{} among {}", kind, format_count(*row.group_size, "rank"));
}

}  // namespace gpuwhy
