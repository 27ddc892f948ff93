#include "analysis/findings/signs/chains.hpp"

#include <algorithm>

#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr double kSideOperand = 1.0 / 8;  // a tensor this much smaller, such as row statistics, does not end a chain
constexpr std::size_t kLongestAside = 4;
constexpr std::size_t kLongestChain = 48;
constexpr double kShortestKernelNs = 2'000;

bool fusable(const Work& work) {
  if (!streams_memory(work.category) || work.kernel.compiled) return false;
  if (work.category == Category::pooling || work.category == Category::optimizer) return false;
  // Without an operator, these may be a library's own helpers, which no compiler reaches.
  const bool helper =
      work.category == Category::indexing || (work.category == Category::copy && work.kernel.element_bytes == 0);
  return work.has_shapes() || !helper;
}

// One in-place operator on two tensors, again and again, walks a list of them, as an average of the weights does.
bool updates_a_list(const Work& work, const Timeline& timeline) {
  return pytorch::is_in_place(timeline.name(work.op)) &&
         work.cost.bytes.value_or(0) >= 2 * work.cost.read_bytes + work.cost.written_bytes;
}

}  // namespace

std::map<Chain, double> find_chains(const Account& account) {
  std::map<Chain, double> chains;
  // A counter file without a matmul was probably filtered, so its neighbours were not neighbours on the GPU.
  const auto is_math = [](const Work& work) { return does_matrix_math(work.category); };
  if (!account.has_timeline() && std::ranges::none_of(account.works(), is_math)) return chains;
  Chain chain;
  double elements = 0;
  std::size_t step = 0;
  std::size_t aside = 0;
  const auto end_chain = [&] {
    // Without steps, one kernel again and again is a loop over it, not a chain.
    const bool varied = std::ranges::adjacent_find(chain, std::not_equal_to()) != chain.end();
    // Copies in a row are of different tensors.
    const bool computes =
        std::ranges::any_of(chain, [&](Index i) { return account.works()[i].category != Category::copy; });
    if (chain.size() >= 2 && computes) {
      const bool loops = account.window.steps.empty() || updates_a_list(account.works()[chain[0]], account.timeline);
      if (varied || !loops) ++chains[chain];
    }
    chain.clear();
    elements = 0;
  };
  for (const Call& call : account.work_table.sequence) {
    const Work& work = account.works()[call.work];
    const double size = work.cost.elements;
    aside = size > 0 && size <= kSideOperand * elements ? aside + 1 : 0;
    const bool same_tensor = chain.empty() || size == elements || (aside > 0 && aside <= kLongestAside);
    const std::size_t now = account.window.step_at(call.start);
    if (!fusable(work) || !same_tensor || now != step || chain.size() == kLongestChain) end_chain();
    step = now;
    if (!fusable(work)) continue;
    chain.push_back(call.work);
    elements = std::max(elements, size);
  }
  end_chain();
  return chains;
}

Fused fuse(const Chain& chain, const Account& account, const Unclaimed& unclaimed) {
  Fused fused;
  double longest_ns = 0;
  double read = 0;
  double written = 0;
  double extra = 0;
  bool shaped = account.peaks.good_gbps().has_value();
  for (const Index i : chain) {
    const Work& work = account.works()[i];
    const OpCost& cost = work.cost;
    const double call_ns = unclaimed.left_ns(i) / work.calls;
    fused.before_ns += call_ns;
    longest_ns = std::max(longest_ns, call_ns);
    if (read == 0 || cost.read_bytes > 4 * read) read = cost.read_bytes;
    if (cost.written_bytes > kSideOperand * written) written = cost.written_bytes;
    extra += std::max(cost.bytes.value_or(0) - cost.read_bytes - cost.written_bytes, 0.0);
  }
  shaped = shaped && read + written > 0;
  if (shaped) {
    // Where an earlier fix shrank the members, it shrinks their fusion too.
    fused.after_ns = std::min((read + written) / *account.peaks.good_gbps(), longest_ns);
    fused.at_most_ns = fused.after_ns + extra / *account.peaks.good_gbps();
  } else {
    // Sizes are unknown, so the longest member stands for the fused kernel.
    fused.after_ns = longest_ns;
    fused.at_most_ns = (fused.before_ns + longest_ns) / 2;
  }
  fused.after_ns = std::max(fused.after_ns, kShortestKernelNs);
  // Fusing takes nothing from the one member that matters if the others are slight.
  if (fused.before_ns < 1.25 * longest_ns) fused.after_ns = std::max(fused.after_ns, longest_ns);
  return fused;
}

}  // namespace gpuwhy
