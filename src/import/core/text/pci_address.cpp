#include "import/core/text/pci_address.hpp"

#include <vector>

#include "base/format.hpp"
#include "import/core/text/number.hpp"

namespace gpuwhy {

std::string pci_address(std::string_view text) {
  std::vector<unsigned> parts;
  for (bool more = true; more && parts.size() < 3;) {
    const std::optional<unsigned> part = take_integer<unsigned>(text, 16);
    if (!part) break;
    parts.push_back(*part);
    more = text.starts_with(':');
    if (more) text.remove_prefix(1);
  }
  if (parts.size() == 2) parts.insert(parts.begin(), 0);  // old drivers leave the domain out
  return parts.size() == 3 ? fmt::format("{:04x}:{:02x}:{:02x}", parts[0], parts[1], parts[2]) : "";
}

}  // namespace gpuwhy
