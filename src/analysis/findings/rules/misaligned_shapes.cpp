// A size that is no multiple of 16 bytes keeps a 16-bit, 8-bit or TF32 matmul from the fast kernels.
#include <algorithm>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr std::int64_t kPadding = 64;
constexpr double kGuessedSpeedup = 3;
// Where the kernel's name does not confirm the fault, other causes may share the blame.
constexpr double kMostUnconfirmedSpeedup = 2;

bool on_tensor_pipe(std::optional<Precision> pipe) {
  return pipe == Precision::fp16 || pipe == Precision::tf32 || pipe == Precision::fp8 || pipe == Precision::int8;
}

// The size to pad: the one that the model found, or else any odd one.
std::int64_t odd_size(const Work& work, Precision pipe) {
  if (work.cost.unaligned_size != 0 || !work.cost.gemm) return work.cost.unaligned_size;
  for (const std::int64_t size : {work.cost.gemm->n, work.cost.gemm->k, work.cost.gemm->m}) {
    if (size % alignment_of(pipe) != 0) return size;
  }
  return 0;
}

// The pipe that the work would use once aligned, if it is misaligned now.
std::optional<Precision> hindered_pipe(const Work& work) {
  if (!does_matrix_math(work.category) || work.kernel.matrix_vector) return std::nullopt;
  if (on_tensor_pipe(work.pipe) && (work.kernel.unaligned || work.cost.unaligned_size != 0)) return work.pipe;
  // Older libraries answer such a shape with a kernel that has no tensor cores at all.
  const bool fell_back = work.cost.unaligned_size != 0 && work.cost.precision == Precision::fp16;
  return fell_back ? work.cost.precision : std::nullopt;
}

Action remedy_for(const Work& work, Precision pipe) {
  const std::int64_t size = odd_size(work, pipe);
  if (size == 0) return {work.has_shapes() ? ActionId::contiguous_operand : ActionId::pad_dimension};
  return {ActionId::pad_dimension, Resize{size, round_up(size, size > 8 * kPadding ? kPadding : 16)}};
}

}  // namespace

std::optional<Proposal> rules::misaligned_shapes(const Account& account, const Unclaimed& unclaimed) {
  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const std::optional<Precision> pipe = hindered_pipe(work);
    if (!pipe) continue;
    const double left = unclaimed.left_ns(i);
    const bool confirmed = work.kernel.unaligned || work.pipe != pipe;
    if (const auto good = good_ns(work, account.peaks, *pipe)) {
      proposal.shorten(i, Line::inefficient, remedy_for(work, *pipe), left,
                       std::max(*good, confirmed ? 0 : left / kMostUnconfirmedSpeedup));
    } else if (confirmed) {
      proposal.claim(i, Line::unknown, remedy_for(work, *pipe), guessed(left, kGuessedSpeedup));
    }
  }
  if (proposal.claims.empty()) return std::nullopt;

  const Work& main = account.works()[proposal.main().work];
  const std::int64_t size = odd_size(main, *hindered_pipe(main));
  const std::string time = time_per_step(account, claimed_works_ns(account, proposal));
  proposal.finding.summary =
      size == 0 ? fmt::format("Matmuls take {} in kernels for rows that are no multiple of 16 bytes.", time)
                : fmt::format("A size of {} is no multiple of {}, which forces slow kernels for {}.", size,
                              alignment_of(*hindered_pipe(main)), time);
  return proposal;
}

}  // namespace gpuwhy
