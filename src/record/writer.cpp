#include "record/writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/version.hpp"
#include "record/frame.hpp"
#include "record/placement.hpp"

namespace gpuwhy::record {
namespace {

constexpr std::size_t kMaxNotes = 100;

// Throws unless the file may be replaced. True if it holds an earlier recording.
bool claim(int file, const std::string& path) {
  struct stat status {};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  // Some network file systems have no locks, which is no reason to refuse.
  if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("another gpuwhy is writing " + path, "give each its own file: in -o, %h is the host and %r the rank");
  }
  std::string head(kMagic.size(), '\0');
  const ssize_t size = pread(file, head.data(), head.size(), 0);
  if (size < 0 || head.compare(0, size, kMagic.substr(0, size)) != 0) {
    throw Error(path + " exists and is not a recording", "choose another name, or remove it first");
  }
  return size > 0;
}

}  // namespace

Writer::Writer(std::string path, Earlier earlier)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (file_ < 0) throw Error("cannot write " + path_ + ": " + std::strerror(errno), "choose another file with -o");
  try {
    holds_earlier_ = claim(file_, path_);
  } catch (const Error&) {
    close(file_);
    throw;
  }
  if (!holds_earlier_) write(kHeader);
  if (earlier == Earlier::replace) replace_earlier();
}

Writer::~Writer() {
  flush();
  close(file_);
}

void Writer::note(WarningId id, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (notes_.size() < kMaxNotes && notes_.insert(text).second)
    Encoder::append(pending_, Note{text, std::string(name_of(id))});
}

void Writer::flush() {
  const std::scoped_lock lock(mutex_);
  write_pending();
}

void Writer::replace_earlier() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(holds_earlier_, false)) return;
  if (ftruncate(file_, 0) != 0) failure_ = std::strerror(errno);
  write(kHeader);
}

std::string Writer::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

void Writer::write_pending() {
  if (holds_earlier_) return;
  if (!pending_.empty() && failure_.empty()) write(pack_frame(pending_));
  pending_.clear();
}

void Writer::write(std::string_view bytes) {
  while (!bytes.empty() && failure_.empty()) {
    const ssize_t written = ::write(file_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      failure_ = std::strerror(errno);
    }
  }
}

Start start_record() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return {{now.count()}, std::string(version()), host.data(), placement_in_environment()};
}

}  // namespace gpuwhy::record
