// Attention written out as matmul, softmax, matmul.
#include "analysis/findings/signs/written_attention.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::unfused_attention(const Account& account, const Unclaimed& unclaimed) {
  return fuse_attention(account, unclaimed, Softmaxes::eager);
}

}  // namespace gpuwhy
