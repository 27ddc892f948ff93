// A chain of memory-bound kernels passes one tensor through memory again and again. Traces do not identify tensors,
// so a chain is a run of such kernels over the same number of elements.
#include <algorithm>
#include <map>

#include "analysis/findings/rule.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kSideOperand = 1.0 / 8;  // a tensor this much smaller, such as row statistics, does not end a chain
constexpr std::size_t kLongestAside = 4;
constexpr std::size_t kLongestChain = 48;
constexpr double kShortestKernelNs = 2'000;
constexpr double kWorthSaying = 0.1;  // of the largest part of the saving: chains, the optimizer or layouts

using Chain = std::vector<Index>;  // of works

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
  return timeline.name(work.op).ends_with('_') &&
         work.cost.bytes.value_or(0) >= 2 * work.cost.read_bytes + work.cost.written_bytes;
}

// Each distinct chain, with how often it ran.
std::map<Chain, double> find_chains(const Account& account) {
  std::map<Chain, double> chains;
  // A counter file without a matmul was probably filtered, so its neighbours were not neighbours on the GPU.
  const auto is_math = [](const Work& work) { return does_matrix_math(work.category); };
  if (!account.has_timeline() && std::none_of(account.works().begin(), account.works().end(), is_math)) return chains;
  Chain chain;
  double elements = 0;
  std::size_t step = 0;
  std::size_t aside = 0;
  const auto end_chain = [&] {
    // Without steps, one kernel again and again is a loop over it, not a chain.
    const bool varied = std::adjacent_find(chain.begin(), chain.end(), std::not_equal_to()) != chain.end();
    // Copies in a row are of different tensors.
    const bool computes =
        std::any_of(chain.begin(), chain.end(), [&](Index i) { return account.works()[i].category != Category::copy; });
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

struct Fused {
  double before_ns = 0;
  double after_ns = 0;    // one read and one write
  double at_most_ns = 0;  // every extra operand read as well
};

Fused fuse(const Chain& chain, const Account& account, const Unclaimed& unclaimed) {
  Fused fused;
  double longest_ns = 0;
  double read = 0;
  double written = 0;
  double extra = 0;
  bool shaped = account.peaks.good_gbps().has_value();
  std::vector<double> times;
  for (const Index i : chain) {
    const Work& work = account.works()[i];
    const OpCost& cost = work.cost;
    times.push_back(unclaimed.left_ns(i) / work.calls);
    fused.before_ns += times.back();
    longest_ns = std::max(longest_ns, times.back());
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

constexpr const char* kFusedOptimizer = "Make the optimizer one kernel: pass it fused=True.";
constexpr const char* kChannelsLast = "Convert the model and its inputs with .to(memory_format=torch.channels_last).";
// A fused optimizer makes one pass with seven accesses, where the longest of its unfused passes has four.
constexpr double kFusedPasses = 7.0 / 4;

// A foreach optimizer makes one pass over all parameters for each operator, in several launches.
std::map<Index, Saving> fuse_optimizer(const Account& account, const Unclaimed& unclaimed) {
  std::map<NameId, double> passes;
  std::vector<Index> members;
  for (Index i = 0; i < account.works().size(); ++i) {
    const NameId kernel = account.works()[i].parts[0].name;
    const std::string_view name = account.timeline.name(kernel);
    if (!contains(name, "multi_tensor_apply")) continue;
    // Beside a fused optimizer, the other passes unscale, clip or average.
    if (contains(name, "Fused") || contains(name, "Adam")) return {};
    passes[kernel] += unclaimed.left_ns(i);
    members.push_back(i);
  }
  double before_ns = 0;
  double longest_ns = 0;
  for (const auto& [kernel, ns] : passes) {
    before_ns += ns;
    longest_ns = std::max(longest_ns, ns);
  }
  std::map<Index, Saving> savings;
  if (before_ns <= 0) return savings;
  for (const Index i : members)
    savings[i] = down_to(before_ns, longest_ns * kFusedPasses) * (unclaimed.left_ns(i) / before_ns);
  return savings;
}

bool is_optimizer(const Chain& chain, const Account& account) {
  return std::any_of(chain.begin(), chain.end(), [&](Index i) { return in_optimizer(account, account.works()[i]); });
}

// An optimizer that loops over parameters of one size looks like one chain, which repeats once for each of them.
Fused fuse_parameters(const Chain& chain, const Account& account, const Unclaimed& unclaimed) {
  Fused fused = fuse(chain, account, unclaimed);
  std::ptrdiff_t parameters = std::ssize(chain);
  double longest_ns = 0;
  for (const Index i : chain) {
    parameters = std::min(parameters, std::count(chain.begin(), chain.end(), i));
    longest_ns = std::max(longest_ns, unclaimed.left_ns(i) / account.works()[i].calls);
  }
  fused.after_ns = std::max(fused.after_ns, static_cast<double>(parameters) * longest_ns * kFusedPasses);
  fused.at_most_ns = std::max(fused.at_most_ns, fused.after_ns);
  return fused;
}

// cuDNN's tensor-core kernels take NHWC, so it converts NCHW tensors around each call. For FP32, see lower_precision.
std::map<Index, Saving> keep_channels_last(const Account& account, const Unclaimed& unclaimed) {
  std::map<Index, Saving> savings;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    double ns = 0;
    for (const Part& part : work.parts) {
      const std::string_view name = account.timeline.name(part.name);
      const bool converts = contains(name, "nchwToNhwc") || contains(name, "nhwcToNchw");
      if (converts && !contains(name, "Kernel<float")) ns += part.own_ns;
    }
    if (ns <= 0) continue;
    ns *= unclaimed.left_ns(i) / work.own_ns();
    savings[i] = {ns, 0.6 * ns, ns};
  }
  return savings;
}

std::string advice(const Chain& chain, const Account& account) {
  const Timeline& timeline = account.timeline;
  std::string names;
  for (const Index i : chain) {
    const Work& work = account.works()[i];
    names += lower(std::string(timeline.name(work.op)) + short_kernel_name(timeline.name(work.parts[0].name)));
  }
  const auto has = [&](std::string_view word) { return contains(names, word); };
  if (has("log_softmax") || has("nll_loss")) {
    return "Use torch.compile on the model and its loss together, so that the logits are cast and read once.";
  }
  std::string fix = "Fuse them with torch.compile(model), which also recomputes cheap results instead of storing them.";
  if (has("rsqrt") && has("mean")) return fix + " F.rms_norm does this chain in one kernel.";
  if ((has("tanh") || has("erf")) && has("mul")) return fix + " If this is a GELU, F.gelu does it in one kernel.";
  if (has("sigmoid") && has("mul")) return fix + " If this is a SiLU, F.silu does it in one kernel.";
  return fix;
}

std::string members_of(const Chain& chain, const Account& account) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const Index i : chain) {
    const Work& work = account.works()[i];
    const std::string_view op = account.timeline.name(work.op);
    std::string name = op.starts_with("aten::") ? std::string(op.substr(6))
                                                : short_kernel_name(account.timeline.name(work.parts[0].name));
    if (name.starts_with("elementwise ")) name.erase(0, name.find(' ') + 1);
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(shorten(name, 28));
  }
  const bool more = names.size() > kMostNamed;
  names.resize(std::min(names.size(), kMostNamed));
  return join(names, ", ") + (more ? ", ..." : "");
}

}  // namespace

std::optional<Proposal> find_fusion(const Account& account, const Unclaimed& unclaimed) {
  const std::map<Chain, double> chains = find_chains(account);
  std::map<Index, Saving> savings = fuse_optimizer(account, unclaimed);
  double optimizer_ns = 0;
  for (const auto& [i, saving] : savings) optimizer_ns += saving.ns;
  double model_ns = 0;
  const Chain* worst = nullptr;
  double worst_ns = 0;
  for (const auto& [chain, runs] : chains) {
    const bool optimizer = is_optimizer(chain, account);
    const Fused fused = optimizer ? fuse_parameters(chain, account, unclaimed) : fuse(chain, account, unclaimed);
    Saving saving = down_to(fused.before_ns, fused.after_ns) * runs;
    if (saving.ns <= 0) continue;
    saving.low_ns = std::clamp((fused.before_ns - fused.at_most_ns) * runs, 0.0, saving.low_ns);
    for (const Index i : chain)
      savings[i] += saving * (unclaimed.left_ns(i) / account.works()[i].calls / fused.before_ns);
    if (optimizer) {
      optimizer_ns += saving.ns;
      continue;
    }
    model_ns += saving.ns;
    if (saving.ns <= worst_ns) continue;
    worst = &chain;
    worst_ns = saving.ns;
  }

  Proposal proposal;
  double layout_ns = 0;
  for (const auto& [i, saving] : keep_channels_last(account, unclaimed)) {
    proposal.claim(i, Line::inefficient, saving);
    layout_ns += saving.ns;
  }
  double saved_bytes = 0;
  for (const auto& [i, saving] : savings) {
    proposal.claim(i, Line::memory_bound, saving);
    if (saving.ns > 0) saved_bytes += account.works()[i].bytes().value_or(0) * saving.ns / account.works()[i].own_ns();
  }
  Finding& finding = proposal.finding;
  const double most_ns = std::max({model_ns, optimizer_ns, layout_ns});
  const auto worth_saying = [&](double ns) { return ns > kWorthSaying * most_ns; };
  std::vector<std::string> fixes;
  if (worth_saying(model_ns)) {
    const Work& example = account.works()[*std::max_element(
        worst->begin(), worst->end(), [&](Index a, Index b) { return savings[a].ns < savings[b].ns; })];
    finding.summary = fmt::format(
        "Memory-bound kernels run in chains ({}){}.", members_of(*worst, account),
        example.cost.bytes ? ", moving " + bytes_per_step(account, saved_bytes) + " that fusion would not" : "");
    finding.where = label_of(account, example);
    finding.source = source_line(account.timeline, example.range);
    fixes.push_back(advice(*worst, account));
  } else if (optimizer_ns >= layout_ns) {
    finding.summary = "The optimizer passes over its state once for each operator.";
  }
  if (worth_saying(optimizer_ns)) fixes.emplace_back(kFusedOptimizer);
  if (worth_saying(layout_ns)) {
    finding.summary += fmt::format("{}Convolutions spend {} converting layouts.", finding.summary.empty() ? "" : " ",
                                   time_per_step(account, layout_ns));
    fixes.emplace_back(kChannelsLast);
  }
  finding.fix = join(fixes, " ");
  return proposal;
}

}  // namespace gpuwhy
