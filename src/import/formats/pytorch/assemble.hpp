#pragma once

#include "import/formats/pytorch/collector.hpp"
#include "import/formats/pytorch/metadata.hpp"

namespace gpuwhy::pytorch {

// Gives each GPU its device, rank and host, and each of its events the call that launched it.
Recording assemble(Collected trace, const Header& header);

}  // namespace gpuwhy::pytorch
