#include "base/output.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <random>
#include <vector>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr int kMostLinks = 40;  // as in Linux

std::atomic<int> postponed_signal;

// While it lives, those of the signals that would end the process go to the handler, on whichever thread.
class DivertedSignals {
 public:
  DivertedSignals(std::initializer_list<int> signals, sighandler_t handler) {
    for (const int signal : signals) {
      struct sigaction action {};
      if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
      std::signal(signal, handler);
      diverted_.push_back(signal);
    }
  }
  DivertedSignals(const DivertedSignals&) = delete;
  ~DivertedSignals() {
    for (const int signal : diverted_) std::signal(signal, SIG_DFL);
  }

 private:
  std::vector<int> diverted_;
};

// A draft has no name until it is whole, so not even SIGKILL leaves one. NFS has no such files, and gets a hidden one.
// Returns errno, or 0.
int replace_file(const Destination& target, std::string_view content, const struct stat* earlier) {
  std::random_device random;
  const std::string draft = fmt::format("{}/.gpuwhy-{:08x}{:08x}.partial", target.folder(), random(), random());
  const mode_t mode = earlier != nullptr ? 0600 : 0666;
  Descriptor file(open(target.folder().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  const bool named = !file;
  if (named) file = Descriptor(open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  if (!file) return errno;
  const auto finish = [&] {
    if (!write_whole(file.get(), content)) return false;
    if (earlier != nullptr) {
      // Only root can give a file away, and some file systems have neither owners nor modes.
      [[maybe_unused]] const bool owned = fchown(file.get(), earlier->st_uid, earlier->st_gid) == 0 ||
                                          fchown(file.get(), static_cast<uid_t>(-1), earlier->st_gid) == 0;
      fchmod(file.get(), earlier->st_mode & ALLPERMS);
    }
    if (fsync(file.get()) != 0 && errno != EINVAL) return false;  // a full quota may show only here
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file.get());
    if (!named && linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) return false;
    return rename(draft.c_str(), target.path.c_str()) == 0;
  };
  if (finish()) return 0;
  const int failure = errno;
  unlink(draft.c_str());
  return failure;
}

// Returns errno, or 0.
int write_to_path(const std::string& path, std::string_view content) {
  struct stat earlier {};
  const bool exists = stat(path.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) return errno;
  const Destination target = Destination::of(path);
  // Opening a stream again would empty the file behind it, and start at an offset of its own.
  if (target.stream) return write_whole(*target.stream, content) ? 0 : errno;
  if (exists && !S_ISREG(earlier.st_mode)) {
    const Descriptor device(open(path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    return device && write_whole(device.get(), content) ? 0 : errno;
  }
  const DivertedSignals postponed({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU},
                                  [](int signal) { postponed_signal = signal; });
  return replace_file(target, content, exists ? &earlier : nullptr);
}

}  // namespace

Destination Destination::of(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::path streams = fs::canonical("/proc/self/fd", failure);
  Destination place{path, std::nullopt};
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path next = fs::read_symlink(place.path, failure);
    if (failure) break;
    if (fs::canonical(place.folder(), failure) == streams && !failure) {
      place.stream = static_cast<int>(parse_number(file_name(place.path)).value_or(-1));
      break;
    }
    place.path = fs::path(place.folder()) / next;
  }
  return place;
}

std::string Destination::folder() const { return contains(path, "/") ? path.substr(0, path.rfind('/') + 1) : "."; }

bool write_whole(int descriptor, std::string_view content) {
  const DivertedSignals ignored({SIGXFSZ}, SIG_IGN);
  while (!content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written >= 0) {
      content.remove_prefix(written);
    } else if (errno == EAGAIN) {  // a pipe that another process made non-blocking
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void write_file(const std::string& path, std::string_view content) {
  const int failure = write_to_path(path, content);
  if (const int signal = postponed_signal.exchange(0); signal != 0) std::raise(signal);
  if (failure == 0) return;
  throw Error(fmt::format("cannot write {}: {}", path, std::strerror(failure)),
              "name a file in a writable folder with free space");
}

}  // namespace gpuwhy
