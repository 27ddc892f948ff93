// Under torch.autograd.profiler.emit_nvtx, PyTorch labels a range "aten::mm, seq = 4, op_id = 9, sizes = [[8, 2], []]".
#pragma once

#include <optional>
#include <string_view>

#include "model/timeline.hpp"

namespace gpuwhy::pytorch {

struct NvtxLabel {
  std::string_view name;
  std::string_view sizes;  // empty unless shapes were recorded
  RangeKind kind = RangeKind::annotation;
};

// Any other text is an annotation of that name.
NvtxLabel parse_nvtx_label(std::string_view text);

// The label states no element types. Nothing if it is malformed.
std::optional<OperatorInputs> parse_nvtx_sizes(std::string_view sizes);

}  // namespace gpuwhy::pytorch
