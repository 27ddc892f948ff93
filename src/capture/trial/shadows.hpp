// A stop in the keeper costs some 20 µs, which would distort a step that reads thousands of files. So a library in the
// trial, src/agent/shortcut.cpp, first looks a path up by itself. What it finds is right unless the overlay hides it,
// and the keeper marks all that it hides in this table, which they share.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>

namespace gpuwhy::trial {

inline constexpr const char* kShadowsVariable = "GPUWHY_SHADOWS";  // names the table's file
// An openat for reading ignores its mode. With this one, it does not stop.
inline constexpr unsigned kUnstoppedMode = 0x67707577;

struct Shadows {
  std::atomic<bool> everything;  // a folder was renamed or a link changed, so any path may lead elsewhere
  std::array<std::atomic<bool>, 262'139> inodes;

  void hide(ino_t inode) { inodes[inode % inodes.size()] = true; }
  bool may_hide(ino_t inode) const { return everything || inodes[inode % inodes.size()]; }
};

}  // namespace gpuwhy::trial
