#include "import/core/text/pci_address.hpp"

#include <charconv>
#include <vector>

#include "base/format.hpp"

namespace gpuwhy {

std::string pci_address(std::string_view text) {
  std::vector<unsigned> parts;
  for (bool more = true; more && parts.size() < 3;) {
    unsigned part = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), part, 16);
    if (error != std::errc()) break;
    parts.push_back(part);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    more = text.starts_with(':');
    if (more) text.remove_prefix(1);
  }
  if (parts.size() == 2) parts.insert(parts.begin(), 0);  // old drivers leave the domain out
  return parts.size() == 3 ? fmt::format("{:04x}:{:02x}:{:02x}", parts[0], parts[1], parts[2]) : "";
}

}  // namespace gpuwhy
