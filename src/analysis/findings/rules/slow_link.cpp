// Large messages cross a link far below its peak, or far slower than they cross the others.
#include "analysis/findings/signs/collectives.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::slow_link(const Account& account, const Unclaimed&) {
  constexpr std::size_t kWidestList = 40;
  if (!account.traffic.slow_link) return std::nullopt;
  const SlowLink& slow = *account.traffic.slow_link;
  const CollectiveRow& row = account.traffic.rows[slow.row];
  if (!row.link) return std::nullopt;
  const std::string against =
      slow.others_gbps ? fmt::format("other ranks reach {} GB/s", format_number(slow.others_gbps))
      : row.link->gbps ? fmt::format("{} peaks at {} GB/s", label_of(row.link->kind), format_number(row.link->gbps))
                       : "even one network card of 100 Gb/s carries 12.5 GB/s";

  Proposal proposal;
  const double ns = claim_part(account, &Exchange::slow_ns, {ActionId::check_links}, kAllOfIt, proposal);
  proposal.finding.summary =
      fmt::format("A link is slow: {} move {} at {} GB/s, where {}. That costs {}.", words_for(row),
                  format_bytes(slow.bytes), format_number(slow.gbps), against, time_per_step(account, ns));
  const std::optional<int> rank = account.timeline.gpu().rank;
  if (rank && slow.peer >= 0) {
    proposal.finding.where = fmt::format("rank {} and its peer {}", *rank, slow.peer);
  } else if (!row.ranks.empty()) {
    proposal.finding.where = "ranks " + shorten(row.ranks, kWidestList);
  }
  if (row.link->kind != LinkKind::network) proposal.finding.caveat = "This takes these ranks to share a node.";
  return proposal;
}

}  // namespace gpuwhy
