// What JAX's name for an instruction, and its Python stack, say of where it came from.
#pragma once

#include "import/core/hlo/hlo.hpp"
#include "import/core/timeline/site_table.hpp"

namespace gpuwhy::hlo {

// Into Recording::sites, or kNone. Named scopes, such as Flax's, become modules, and transpose(...) the backward pass.
Index site_of(const Metadata& metadata, SiteTable& sites);

}  // namespace gpuwhy::hlo
