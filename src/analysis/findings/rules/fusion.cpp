// Data crosses memory more often than it must: in chains of kernels, in an optimizer's passes, or to change layout.
#include <algorithm>
#include <array>
#include <map>

#include "analysis/findings/signs/chains.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr double kWorthSaying = 0.1;  // of what the best of the three actions saves
constexpr Action kFuseOptimizer{ActionId::fused_optimizer};
constexpr Action kChannelsLast{ActionId::channels_last};
// A fused optimizer makes one pass with seven accesses, where the longest of its unfused passes has four.
constexpr double kFusedPasses = 7.0 / 4;

// A foreach optimizer makes one pass over all parameters for each operator, in several launches.
void fuse_optimizer(const Account& account, const Unclaimed& unclaimed, Proposal& proposal) {
  std::map<NameId, double> passes;
  std::vector<Index> members;
  for (Index i = 0; i < account.works().size(); ++i) {
    const NameId kernel = account.works()[i].parts[0].name;
    const std::string_view name = account.timeline.name(kernel);
    if (!pytorch::is_foreach_kernel(name)) continue;
    // Beside a fused optimizer, the other passes unscale, clip or average.
    if (pytorch::is_fused_optimizer(name)) return;
    passes[kernel] += unclaimed.left_ns(i);
    members.push_back(i);
  }
  double before_ns = 0;
  double longest_ns = 0;
  for (const auto& [kernel, ns] : passes) {
    before_ns += ns;
    longest_ns = std::max(longest_ns, ns);
  }
  if (before_ns <= 0) return;
  const Gain gain = down_to(spread_of(kFuseOptimizer), before_ns, longest_ns * kFusedPasses);
  for (const Index i : members)
    proposal.claim(i, Line::memory_bound, kFuseOptimizer, gain * (unclaimed.left_ns(i) / before_ns));
}

bool is_optimizer(const Chain& chain, const Account& account) {
  return std::ranges::any_of(chain, [&](Index i) { return in_optimizer(account, account.works()[i]); });
}

// An optimizer that loops over parameters of one size looks like one chain, which repeats once for each of them.
Fused fuse_parameters(const Chain& chain, const Account& account, const Unclaimed& unclaimed) {
  Fused fused = fuse(chain, account, unclaimed);
  std::ptrdiff_t parameters = std::ssize(chain);
  double longest_ns = 0;
  for (const Index i : chain) {
    parameters = std::min(parameters, std::ranges::count(chain, i));
    longest_ns = std::max(longest_ns, unclaimed.left_ns(i) / account.works()[i].calls);
  }
  fused.after_ns = std::max(fused.after_ns, static_cast<double>(parameters) * longest_ns * kFusedPasses);
  fused.at_most_ns = std::max(fused.at_most_ns, fused.after_ns);
  return fused;
}

// cuDNN's tensor-core kernels take NHWC, so it converts NCHW tensors around each call. For FP32, see lower_precision.
void keep_channels_last(const Account& account, const Unclaimed& unclaimed, Proposal& proposal) {
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    double ns = 0;
    for (const Part& part : work.parts) {
      const std::string_view name = account.timeline.name(part.name);
      const bool converts = contains(name, "nchwToNhwc") || contains(name, "nhwcToNchw");
      if (converts && !contains(name, "Kernel<float")) ns += part.own_ns;
    }
    if (ns > 0) proposal.remove(i, Line::inefficient, kChannelsLast, ns * unclaimed.left_ns(i) / work.own_ns());
  }
}

// torch.compile, and the library's own kernel for a chain that looks like one.
std::vector<Advice> advice_for(const Chain& chain, const Account& account) {
  const Timeline& timeline = account.timeline;
  std::string names;
  for (const Index i : chain) {
    const Work& work = account.works()[i];
    names += lower(std::string(timeline.name(work.op)) + short_kernel_name(timeline.name(work.parts[0].name)));
  }
  const auto has = [&](std::string_view word) { return contains(names, word); };
  if (has("log_softmax") || has("nll_loss")) return {{{ActionId::compile, CompileScope::model_and_loss}}};
  std::vector<Advice> advice{{{ActionId::compile, CompileScope::model}}};
  std::optional<LibraryKernel> kernel;
  if (has("sigmoid") && has("mul")) kernel = LibraryKernel::silu;
  if ((has("tanh") || has("erf")) && has("mul")) kernel = LibraryKernel::gelu;
  if (has("rsqrt") && has("mean")) kernel = LibraryKernel::rms_norm;
  if (kernel) advice.push_back({.action = {ActionId::library_kernel, *kernel}, .alternative = true});
  return advice;
}

std::string members_of(const Chain& chain, const Account& account) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const Index i : chain) {
    const Work& work = account.works()[i];
    const std::string_view op = account.timeline.name(work.op);
    std::string name = pytorch::is_aten(op) ? std::string(op.substr(op.find("::") + 2))
                                            : short_kernel_name(account.timeline.name(work.parts[0].name));
    if (name.starts_with("elementwise ")) name.erase(0, name.find(' ') + 1);
    if (std::ranges::find(names, name) == names.end()) names.push_back(shorten(name, 28));
  }
  const bool more = names.size() > kMostNamed;
  names.resize(std::min(names.size(), kMostNamed));
  return join(names, ", ") + (more ? ", ..." : "");
}

// The claims on the chains of the optimizer and of the model. Returns the model's chain that gains most, if any does.
std::optional<Chain> fuse_chains(const Account& account, const Unclaimed& unclaimed, Proposal& proposal) {
  std::array<std::map<Index, Gain>, 2> gains;  // of the model's works, and of the optimizer's
  std::optional<Chain> worst;
  double worst_ns = 0;
  for (const auto& [chain, runs] : find_chains(account)) {
    const bool optimizer = is_optimizer(chain, account);
    const Fused fused = optimizer ? fuse_parameters(chain, account, unclaimed) : fuse(chain, account, unclaimed);
    Gain gain =
        down_to(spread_of(optimizer ? kFuseOptimizer : Action{ActionId::compile}), fused.before_ns, fused.after_ns) *
        runs;
    if (gain.ns <= 0) continue;
    gain.low_ns = std::clamp((fused.before_ns - fused.at_most_ns) * runs, 0.0, gain.low_ns);
    for (const Index i : chain)
      gains[optimizer][i] += gain * (unclaimed.left_ns(i) / account.works()[i].calls / fused.before_ns);
    if (optimizer || gain.ns <= worst_ns) continue;
    worst = chain;
    worst_ns = gain.ns;
  }
  for (const auto& [i, gain] : gains[1]) proposal.claim(i, Line::memory_bound, kFuseOptimizer, gain);
  if (!worst) return worst;
  const Action compile = advice_for(*worst, account)[0].action;
  for (const auto& [i, gain] : gains[0]) proposal.claim(i, Line::memory_bound, compile, gain);
  return worst;
}

void describe_chain(const Account& account, const Chain& chain, Proposal& proposal) {
  double saved_bytes = 0;
  std::map<Index, double> saved_ns;
  for (const Claim& claim : proposal.claims) {
    if (claim.action == kChannelsLast) continue;
    const Work& work = account.works()[claim.work];
    saved_bytes += work.bytes().value_or(0) * claim.gain.ns / work.own_ns();
    saved_ns[claim.work] += claim.gain.ns;
  }
  const Work& example =
      account.works()[*std::ranges::max_element(chain, [&](Index a, Index b) { return saved_ns[a] < saved_ns[b]; })];
  Finding& finding = proposal.finding;
  finding.actions = advice_for(chain, account);
  finding.summary = fmt::format(
      "Memory-bound kernels run in chains ({}){}.", members_of(chain, account),
      example.cost.bytes ? ", moving " + bytes_per_step(account, saved_bytes) + " that fusion would not" : "");
  proposal.example = &example;
}

}  // namespace

std::optional<Proposal> rules::fusion(const Account& account, const Unclaimed& unclaimed) {
  Proposal proposal;
  keep_channels_last(account, unclaimed, proposal);
  fuse_optimizer(account, unclaimed, proposal);
  const std::optional<Chain> worst = fuse_chains(account, unclaimed, proposal);

  std::map<ActionId, double> ns;
  for (const Claim& claim : proposal.claims) ns[claim.action.id] += claim.gain.ns;
  const double layout_ns = ns[kChannelsLast.id];
  const double optimizer_ns = ns[kFuseOptimizer.id];
  const double least_ns = kWorthSaying * std::max({ns[ActionId::compile], optimizer_ns, layout_ns});
  Finding& finding = proposal.finding;
  if (ns[ActionId::compile] > least_ns) {
    describe_chain(account, *worst, proposal);
  } else if (optimizer_ns >= layout_ns) {
    finding.summary = "The optimizer passes over its state once for each operator.";
  }
  if (optimizer_ns > least_ns) finding.advise(kFuseOptimizer);
  if (layout_ns > least_ns) {
    finding.summary += fmt::format("{}Convolutions spend {} converting layouts.", finding.summary.empty() ? "" : " ",
                                   time_per_step(account, layout_ns));
    finding.advise(kChannelsLast);
  }
  return proposal;
}

}  // namespace gpuwhy
