#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// The address that starts the text, in the kernel log's spelling: "00000000:9B:00.0" gives "0000:9b:00". Empty if there
// is none.
std::string pci_address(std::string_view text);

}  // namespace gpuwhy
