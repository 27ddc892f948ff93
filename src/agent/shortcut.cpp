// Preloaded into a trial: stat and open for reading, without a stop in the keeper where the overlay has no say.
// See capture/trial/shadows.hpp. Nothing relies on it, since every other call stops as usual.
#include <features.h>
#undef __USE_EXTERN_INLINES  // before 2.33, glibc would define a stat of its own here

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "capture/trial/shadows.hpp"

namespace {

using gpuwhy::trial::Shadows;

const Shadows* shadows = nullptr;

[[gnu::constructor]] void map_shadows() {
  const char* path = std::getenv(gpuwhy::trial::kShadowsVariable);
  const long file = path != nullptr ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY, 0) : -1;
  if (file < 0) return;
  const void* table = mmap(nullptr, sizeof(Shadows), PROT_READ, MAP_SHARED, file, 0);
  if (table != MAP_FAILED) shadows = static_cast<const Shadows*>(table);
  close(file);
}

// The parent of a folder in scratch is not the one that the trial should see.
bool may_go_alone(const char* path) {
  return shadows != nullptr && !shadows->everything && path != nullptr && *path != '\0' &&
         std::strstr(path, "..") == nullptr;
}

bool is_right(const struct stat& found) { return !S_ISLNK(found.st_mode) && !shadows->may_hide(found.st_ino); }

}  // namespace

extern "C" {

int gpuwhy_stat(const char* path, struct stat* found) __asm__("stat");
int gpuwhy_stat(const char* path, struct stat* found) {
  // The flag changes nothing for a path that is not empty, but calls with it do not stop.
  if (may_go_alone(path) && syscall(SYS_newfstatat, AT_FDCWD, path, found, AT_EMPTY_PATH) == 0 && is_right(*found)) {
    return 0;
  }
  return syscall(SYS_newfstatat, AT_FDCWD, path, found, 0);
}

// What stat is called in programs that were built before glibc 2.33.
int gpuwhy_xstat(int version, const char* path, struct stat* found) __asm__("__xstat");
int gpuwhy_xstat(int /*version*/, const char* path, struct stat* found) { return gpuwhy_stat(path, found); }

int gpuwhy_open(const char* path, int flags, ...) __asm__("open");
int gpuwhy_open(const char* path, int flags, ...) {
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY && may_go_alone(path)) {
    const int file = syscall(SYS_openat, AT_FDCWD, path, flags, gpuwhy::trial::kUnstoppedMode);
    if (file < 0 && errno == EINTR) return file;
    if (struct stat found{}; file >= 0 && syscall(SYS_fstat, file, &found) == 0 && is_right(found)) return file;
    if (file >= 0) close(file);
  }
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

[[gnu::alias("stat")]] int gpuwhy_stat64(const char*, struct stat*) __asm__("stat64");
[[gnu::alias("__xstat")]] int gpuwhy_xstat64(int, const char*, struct stat*) __asm__("__xstat64");
[[gnu::alias("open")]] int gpuwhy_open64(const char*, int, ...) __asm__("open64");
}
