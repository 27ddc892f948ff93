// Written out, the scores cross memory several times. A fused kernel never stores them at all.
#include "analysis/findings/signs/written_attention.hpp"

#include <algorithm>
#include <map>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/signs/attention_fallback.hpp"
#include "analysis/findings/signs/generated_attention.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::ptrdiff_t kFurthest = 14;  // calls between a softmax and its matmuls
constexpr double kFlashEfficiency = 0.6;  // of a good matmul's rate
constexpr double kRecomputation = 1.25;   // the backward pass does five matmuls in the place of four
constexpr double kShortestFlashNs = 5'000;
constexpr double kLeastSmActive = 0.25;

struct Softmax {
  bool logarithmic = false;  // as in a loss
  bool backward = false;
};

Softmax softmax_of(const Timeline& timeline, const Work& work) {
  const std::string name =
      lower(std::string(timeline.name(work.op)) + " " + std::string(timeline.name(work.parts[0].name)));
  // softmax_warp_forward's last two template arguments say whether it is logarithmic and masked.
  return {contains(name, "log_softmax") || contains(name, "logsoftmax") || contains(name, ", true, false>"),
          contains(name, "backward")};
}

bool touches_scores(const Work& work, double scores) {
  if (!work.cost.gemm) return work.cost.elements == scores;
  const GemmShape& shape = *work.cost.gemm;
  const double each = scores / static_cast<double>(shape.batch);
  return 1.0 * shape.m * shape.n == each || 1.0 * shape.m * shape.k == each || 1.0 * shape.k * shape.n == each;
}

// Adds the calls from the softmax at `from` out to its matmuls on one side. Returns whether it reached any.
bool walk(const Account& account, std::ptrdiff_t from, std::ptrdiff_t direction, int matmuls,
          std::vector<const Call*>& members) {
  const std::vector<Call>& sequence = account.work_table.sequence;
  const double scores = account.works()[sequence[from].work].cost.elements;
  std::vector<const Call*> passed;
  int found = 0;
  for (std::ptrdiff_t at = from + direction; found < matmuls && std::abs(at - from) <= kFurthest; at += direction) {
    if (at < 0 || at >= std::ssize(sequence)) break;
    const Work& work = account.works()[sequence[at].work];
    const bool involved = scores == 0 || touches_scores(work, scores);
    if (work.category == Category::matmul) {
      if (!involved) break;
      members.insert(members.end(), passed.begin(), passed.end());
      members.push_back(&sequence[at]);
      passed.clear();
      ++found;
    } else if (work.category != Category::elementwise && work.category != Category::copy) {
      if (scores == 0 || work.category == Category::softmax) break;
      if (involved) passed.push_back(&sequence[at]);
    } else if (involved || work.category == Category::copy) {
      passed.push_back(&sequence[at]);
    }
  }
  return found > 0;
}

double fused_ns(const Account& account, const Unclaimed& unclaimed, const Call& matmul, bool backward, bool fell_back) {
  const Work& work = account.works()[matmul.work];
  const double left = unclaimed.left_ns(matmul.work) / work.calls;
  const bool fp32_stays =
      !fell_back && work.pipe == Precision::fp32 && unclaimed.left_ns(matmul.work) >= 0.99 * work.own_ns();
  const auto rate = account.peaks.good_tflops(fp32_stays ? Precision::fp32 : Precision::fp16);
  if (!work.cost.flops || !rate) return left * 0.8;
  return std::min(left, math_ns(*work.cost.flops * (backward ? kRecomputation : 1), *rate * kFlashEfficiency));
}

}  // namespace

std::optional<Proposal> fuse_attention(const Account& account, const Unclaimed& unclaimed, Softmaxes kinds) {
  const std::vector<Call>& sequence = account.work_table.sequence;
  std::map<Index, Softmax> softmaxes;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    // Without shapes, a softmax of a few long rows is more likely a sampler's.
    const bool plausible = work.has_shapes() || work.parts[0].sm_active().value_or(1) >= kLeastSmActive;
    const bool compiled = kinds == Softmaxes::eager_or_compiled && work.kernel.compiled &&
                          work.category == Category::reduction &&
                          contains(account.timeline.name(work.parts[0].name), "softmax");
    if ((work.category == Category::softmax || compiled) && plausible)
      softmaxes[i] = softmax_of(account.timeline, work);
  }

  const bool fell_back = attention_fell_back(account);
  const Action action{fell_back ? ActionId::fused_sdpa_backend : ActionId::sdpa};
  std::map<Index, Gain> gains;
  const Work* example = nullptr;
  double bytes = 0;
  const auto fuse = [&](const std::vector<const Call*>& members, bool backward, const auto& multiplies) {
    const auto left_of = [&](const Call* call) {
      return unclaimed.left_ns(call->work) / account.works()[call->work].calls;
    };
    double before = 0;
    double after = 0;
    for (const Call* call : members) {
      const Work& work = account.works()[call->work];
      before += left_of(call);
      bytes += work.cost.bytes.value_or(0);
      if (multiplies(work)) after += fused_ns(account, unclaimed, *call, backward, fell_back);
    }
    if (before <= 0) return false;
    // The fused kernel's time is charged to the members in proportion, beyond the useful math that they keep anyway.
    const auto spare_of = [&](const Call* call) {
      return left_of(call) -
             static_cast<double>(unclaimed.works[call->work][Line::useful]) / account.works()[call->work].calls;
    };
    double spare = 0;
    for (const Call* call : members) spare += spare_of(call);
    const Gain gain = down_to(spread_of(action), before, std::max(after, kShortestFlashNs));
    for (const Call* call : members) gains[call->work] += gain * (spare > 0 ? spare_of(call) / spare : 0);
    return true;
  };
  std::vector<const Call*> members;
  for (std::ptrdiff_t at = 0; at < std::ssize(sequence); ++at) {
    const auto softmax = softmaxes.find(sequence[at].work);
    if (softmax == softmaxes.end() || softmax->second.logarithmic) continue;
    const bool backward = softmax->second.backward;
    members = {&sequence[at]};
    if (!walk(account, at, -1, backward ? 2 : 1, members) || !walk(account, at, 1, backward ? 2 : 1, members)) continue;

    if (!fuse(members, backward, [](const Work& work) { return work.category == Category::matmul; })) continue;
    if (example == nullptr || !backward) example = &account.works()[sequence[at].work];
  }
  const bool named = example != nullptr;
  for (const std::vector<const Call*>& run :
       named ? std::vector<std::vector<const Call*>>() : generated_attentions(account)) {
    const auto matmuls = std::ranges::count_if(
        run, [&](const Call* call) { return is_as_narrow_as_a_head(account.works()[call->work]); });
    if (fuse(run, matmuls > 2, is_as_narrow_as_a_head)) example = &account.works()[run[0]->work];
  }
  if (example == nullptr) return std::nullopt;

  Proposal proposal;
  for (const auto& [work, gain] : gains) proposal.claim(work, Line::memory_bound, action, gain);
  Finding& finding = proposal.finding;
  finding.summary = example->cost.bytes
                        ? fmt::format("Attention is written out: its matmuls, softmax, masks and casts move {}.",
                                      bytes_per_step(account, bytes))
                        : "Attention is written out: a softmax runs between two matmuls, so the scores cross memory.";
  if (!named) finding.caveat = "XLA does not name its kernels, so this holds if those narrow matmuls are attention's.";
  proposal.example = example;
  return proposal;
}

}  // namespace gpuwhy
