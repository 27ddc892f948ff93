// What the driver says in an Xid error, apart from where and when.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "base/named_enum.hpp"

namespace gpuwhy {

// With this code the driver says what it takes to make the GPU usable again.
inline constexpr int kRecoveryXid = 154;

// No Xid has this code. It stands for a GPU that failed to start, of which the driver tells in other words.
inline constexpr int kFailedStart = 0;

// Numbered as the driver and NVML number them, up to `other`. Recordings store these by number.
GPUWHY_NAMED_ENUM(Recovery, none, reset, reboot, drain_p2p, drain_and_reset, other);

constexpr Recovery recovery_numbered(std::uint64_t number) {
  return number < static_cast<std::uint64_t>(Recovery::other) ? static_cast<Recovery>(number) : Recovery::other;
}

struct XidKind {
  int code = 0;
  std::optional<Recovery> recovery;  // of kRecoveryXid, where the source tells

  auto operator<=>(const XidKind&) const = default;
};

}  // namespace gpuwhy
