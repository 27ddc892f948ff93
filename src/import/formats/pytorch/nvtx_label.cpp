#include "import/formats/pytorch/nvtx_label.hpp"

#include <algorithm>

#include "import/formats/pytorch/json_text.hpp"
#include "import/formats/pytorch/metadata.hpp"

namespace gpuwhy::pytorch {

NvtxLabel parse_nvtx_label(std::string_view text) {
  constexpr std::string_view kSizes = ", sizes = ";
  const std::size_t sizes = text.find(kSizes);
  const std::size_t fields = std::min({text.find(", seq = "), text.find(", op_id = "), sizes});
  NvtxLabel label{.name = text.substr(0, fields)};
  if (label.name.starts_with("ProfilerStep#")) {
    label.kind = RangeKind::step;
  } else if (fields != kNowhere && label.name.find_first_of("#(") == kNowhere) {  // not "Optimizer.step#Adam.step"
    label.kind = RangeKind::op;
  }
  if (sizes != kNowhere) {
    const std::string_view rest = text.substr(sizes + kSizes.size());
    label.sizes = rest.substr(0, rest.find(", input_op_ids"));
  }
  return label;
}

std::optional<OperatorInputs> parse_nvtx_sizes(std::string_view sizes) { return parse_inputs({sizes}); }

}  // namespace gpuwhy::pytorch
