#include "model/units.hpp"

namespace gpuwhy {

std::optional<Precision> parse_precision(std::string_view name) {
  if (name == "bf16") return Precision::fp16;
  for (int i = 0; i < kPrecisionCount; ++i) {
    if (name_of(static_cast<Precision>(i)) == name) return static_cast<Precision>(i);
  }
  return std::nullopt;
}

}  // namespace gpuwhy
