#include "capture/trial/file_calls.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy::trial {
namespace {

enum class Use : std::uint8_t { look, execute, open, truncate, set_status, make, remove, rename, link, special };
constexpr int kNo = -1;
constexpr bool kFollows = true, kStays = false;

// Which arguments are what.
struct Named {
  int folder = kNo;
  int path = kNo;  // without one, the call is about the descriptor in `folder`
};
struct FileCall {
  int number;
  Use use;
  Named first;
  bool follows = kStays;  // a link at the end of the path, unless its flags say otherwise
  int flags = kNo;
  Named second;
};

// Older headers lack these.
constexpr int kOpenat2 = 437, kFaccessat2 = 439, kFchmodat2 = 452, kIoUringSetup = 425, kMoveMount = 429;
constexpr int kFirstUnknownCall = 463;

namespace calls {
using enum Use;
constexpr Named kPath{kNo, 0}, kAt{0, 1}, kDescriptor{0, kNo};
// clang-format off
constexpr FileCall kTable[] = {
    {SYS_stat, look, kPath, kFollows}, {SYS_lstat, look, kPath}, {SYS_newfstatat, look, kAt, kFollows, 3},
    {SYS_statx, look, kAt, kFollows, 2}, {SYS_statfs, look, kPath, kFollows}, {SYS_chdir, look, kPath, kFollows},
    {SYS_access, look, kPath, kFollows}, {SYS_faccessat, look, kAt, kFollows}, {kFaccessat2, look, kAt, kFollows, 3},
    {SYS_readlink, look, kPath}, {SYS_readlinkat, look, kAt}, {SYS_inotify_add_watch, look, {kNo, 1}, kFollows},
    {SYS_getxattr, look, kPath, kFollows}, {SYS_lgetxattr, look, kPath},
    {SYS_listxattr, look, kPath, kFollows}, {SYS_llistxattr, look, kPath},
    {SYS_execve, execute, kPath, kFollows}, {SYS_execveat, execute, kAt, kFollows, 4},
    {SYS_open, open, kPath, kFollows, 1}, {SYS_openat, open, kAt, kFollows, 2}, {SYS_creat, open, kPath, kFollows},
    {SYS_truncate, truncate, kPath, kFollows},
    {SYS_chmod, set_status, kPath, kFollows}, {SYS_fchmod, set_status, kDescriptor},
    {SYS_fchmodat, set_status, kAt, kFollows}, {kFchmodat2, set_status, kAt, kFollows, 3},
    {SYS_chown, set_status, kPath, kFollows}, {SYS_lchown, set_status, kPath}, {SYS_fchown, set_status, kDescriptor},
    {SYS_fchownat, set_status, kAt, kFollows, 4}, {SYS_utimensat, set_status, kAt, kFollows, 3},
    {SYS_utime, set_status, kPath, kFollows}, {SYS_utimes, set_status, kPath, kFollows},
    {SYS_futimesat, set_status, kAt, kFollows},
    {SYS_setxattr, set_status, kPath, kFollows}, {SYS_lsetxattr, set_status, kPath},
    {SYS_fsetxattr, set_status, kDescriptor}, {SYS_removexattr, set_status, kPath, kFollows},
    {SYS_lremovexattr, set_status, kPath}, {SYS_fremovexattr, set_status, kDescriptor},
    {SYS_mkdir, make, kPath}, {SYS_mkdirat, make, kAt}, {SYS_mknod, make, kPath}, {SYS_mknodat, make, kAt},
    {SYS_symlink, make, {kNo, 1}}, {SYS_symlinkat, make, {1, 2}},
    {SYS_unlink, remove, kPath}, {SYS_rmdir, remove, kPath}, {SYS_unlinkat, remove, kAt, kStays, 2},
    {SYS_rename, rename, kPath, kStays, kNo, {kNo, 1}}, {SYS_renameat, rename, kAt, kStays, kNo, {2, 3}},
    {SYS_renameat2, rename, kAt, kStays, 4, {2, 3}},
    {SYS_link, link, kPath, kStays, kNo, {kNo, 1}}, {SYS_linkat, link, kAt, kStays, 4, {2, 3}},
    {SYS_getdents64, special}, {SYS_getcwd, special}, {SYS_bind, special}, {SYS_connect, special},
};
// clang-format on
// Programs fall back on the calls above when these seem to be missing.
constexpr int kMissing[] = {kOpenat2, kIoUringSetup};
// These reach past the overlay, or make a path mean one thing to the program and another to its tracer.
constexpr int kForbidden[] = {SYS_reboot,    SYS_swapon,  SYS_mount,
                              kMoveMount,    SYS_umount2, SYS_chroot,
                              SYS_setns,     SYS_acct,    SYS_open_by_handle_at,
                              SYS_pivot_root};
}  // namespace calls

// Positions far beyond those that a folder of its own would reach.
constexpr std::int64_t kListingEnded = 0x7000'0000, kMostListings = 0x0fff'0000;

std::string path_of_descriptor(const StoppedCall& call, int index) {
  const int descriptor = index == kNo ? AT_FDCWD : static_cast<int>(call.argument(index));
  std::error_code failure;
  return std::filesystem::read_symlink(descriptor == AT_FDCWD
                                           ? fmt::format("/proc/{}/cwd", call.thread())
                                           : fmt::format("/proc/{}/fd/{}", call.thread(), descriptor),
                                       failure);
}

Place find_for(const Overlay& overlay, const StoppedCall& call, int folder, std::string_view path, bool follow) {
  const std::string from = path.starts_with('/') ? "/" : path_of_descriptor(call, folder);
  if (!from.starts_with('/')) return {.error = from.empty() ? EBADF : ENOTDIR};
  return overlay.find(call.thread(), from, path, follow);
}

std::uint64_t flags_of(const FileCall& row, const StoppedCall& call) {
  if (row.number == SYS_creat) return O_CREAT | O_WRONLY | O_TRUNC;
  if (row.number == SYS_rmdir) return AT_REMOVEDIR;
  return row.flags == kNo ? 0 : static_cast<std::uint32_t>(call.argument(row.flags));
}

bool follows(const FileCall& row, std::uint64_t flags) {
  if (row.use == Use::open) return (flags & O_NOFOLLOW) == 0 && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
  if (row.use == Use::link) return (flags & AT_SYMLINK_FOLLOW) != 0;
  return row.follows && (flags & AT_SYMLINK_NOFOLLOW) == 0;
}

int prepare_to_open(Overlay& overlay, Place& place, std::uint64_t flags) {
  if ((flags & O_PATH) != 0) return 0;
  if ((flags & O_CREAT) != 0) {
    const int error = overlay.prepare_to_make(place);
    if (error != EEXIST || (flags & O_EXCL) != 0) return error;
  }
  if ((flags & O_ACCMODE) == O_RDONLY && (flags & O_TRUNC) == 0) return 0;
  if (access(place.content.c_str(), W_OK) != 0) return errno;
  return overlay.prepare_to_write(place, (flags & O_TRUNC) == 0);
}

// For a call that names no path, or an empty one.
void handle_descriptor(const Overlay& overlay, const FileCall& row, StoppedCall& call) {
  if (row.use != Use::set_status && row.use != Use::link) return;
  if (row.use == Use::link) return call.fail(ENOENT);  // as it does for most users, who then go through /proc
  if (overlay.is_users(path_of_descriptor(call, row.first.folder))) call.answer(0);
}

void handle_paths(Overlay& overlay, const FileCall& row, StoppedCall& call) {
  if (row.first.path == kNo || call.argument(row.first.path) == 0) return handle_descriptor(overlay, row, call);
  const std::optional<std::string> path = call.text_at(call.argument(row.first.path));
  if (!path) return call.fail(EFAULT);
  if (path->empty()) return handle_descriptor(overlay, row, call);
  const std::uint64_t flags = flags_of(row, call);
  const bool as_folder = path->ends_with('/') && row.use <= Use::set_status;
  Place first = find_for(overlay, call, row.first.folder, *path, as_folder || follows(row, flags)), second;
  if (row.second.path != kNo) {
    const std::string other = call.text_at(call.argument(row.second.path)).value_or("");
    second = other.empty() ? Place{.error = ENOENT} : find_for(overlay, call, row.second.folder, other, false);
  }
  int error = first.error != 0 ? first.error : second.error;
  if (row.use == Use::look && !first.moved) return;
  if (error != 0) return call.fail(error);

  switch (row.use) {
    case Use::execute:
      if (!works_elsewhere(*path) || access(first.content.c_str(), X_OK) != 0) break;
      fmt::print(stderr, "a trial may not start {}, whose changes gpuwhy could not hold back\n", printable(*path));
      return call.fail(EPERM);
    case Use::remove:
      return call.fail(overlay.remove(first, (flags & AT_REMOVEDIR) != 0));
    case Use::rename:
      return call.fail(overlay.rename(first, second, flags));
    case Use::open:
      error = prepare_to_open(overlay, first, flags);
      break;
    case Use::make:
      error = overlay.prepare_to_make(first);
      break;
    case Use::truncate:
      error = overlay.prepare_to_write(first, true);
      break;
    case Use::set_status:
    case Use::link:
      error = overlay.prepare_to_write(first, true);
      // What is still the user's is no plain file, so it has no copy to change.
      if (error == 0 && overlay.is_users(first.content)) return call.fail(row.use == Use::set_status ? 0 : EPERM);
      if (error == 0 && row.use == Use::link) error = overlay.prepare_to_make(second);
      break;
    default:
      break;
  }
  if (error != 0) return call.fail(error);
  if (first.moved) call.point(row.first.path, as_folder ? first.content + '/' : first.content);
  if (second.moved) call.point(row.second.path, second.content);
}

}  // namespace

bool works_elsewhere(std::string_view program) {
  // The last ones are how scripts give a rented machine back when they are done.
  constexpr std::string_view kPrograms =
      "srun sbatch salloc qsub bsub ssh pdsh docker podman kubectl tmux at systemd-run "
      "scancel shutdown poweroff halt reboot runpodctl vastai";
  return std::ranges::count(split(kPrograms, ' '), file_name(program)) > 0;
}

bool stop_at_file_calls() {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const auto rule = [&](std::uint16_t test, std::uint32_t number, std::uint32_t verdict) {
    filter.push_back(BPF_JUMP(BPF_JMP | test | BPF_K, number, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, verdict));
  };
  const auto load_argument = [&](std::uint32_t index) {
    const std::uint32_t offset = offsetof(seccomp_data, args) + index * sizeof(std::uint64_t);
    filter.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset));
  };
  rule(BPF_JGE, kFirstUnknownCall, SECCOMP_RET_ERRNO | ENOSYS);
  // The C library asks for a descriptor's status this way, twice for each file that Python opens.
  for (const auto& [number, flags] : {std::pair(SYS_newfstatat, 3U), std::pair(SYS_statx, 2U)}) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(number), 0, 4));
    load_argument(flags);
    rule(BPF_JSET, AT_EMPTY_PATH, SECCOMP_RET_ALLOW);
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE));
  }
  filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 7));
  load_argument(2);
  rule(BPF_JSET, O_ACCMODE | O_CREAT | O_TRUNC, SECCOMP_RET_TRACE);
  load_argument(3);
  rule(BPF_JEQ, kUnstoppedMode, SECCOMP_RET_ALLOW);
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE));
  for (const FileCall& row : calls::kTable) rule(BPF_JEQ, row.number, SECCOMP_RET_TRACE);
  for (const int number : calls::kMissing) rule(BPF_JEQ, number, SECCOMP_RET_ERRNO | ENOSYS);
  for (const int number : calls::kForbidden) rule(BPF_JEQ, number, SECCOMP_RET_ERRNO | EPERM);
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<std::uint16_t>(filter.size()), filter.data()};
  // Without the flag, kernels before 5.16 also turn on guards against speculation, which slow the program.
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0 ||
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}

void FileCalls::handle(StoppedCall& call) {
  const auto* row = std::ranges::find(calls::kTable, call.number(), &FileCall::number);
  if (row == std::end(calls::kTable)) return call.fail(ENOSYS);
  if (row->use != Use::special) return handle_paths(overlay_, *row, call);
  if (row->number == SYS_getdents64) return list(call);
  if (row->number == SYS_getcwd) return tell_folder(call);
  reach_socket(call, row->number == SYS_bind);
}

// The entries are written here, and the call becomes an lseek that marks the descriptor for the next one.
void FileCalls::list(StoppedCall& call) {
  std::string label;
  std::int64_t position = 0;
  std::ifstream(fmt::format("/proc/{}/fdinfo/{}", call.thread(), static_cast<int>(call.argument(0)))) >> label >>
      position;
  if (position == kListingEnded) return call.answer(0);
  if (position == 0) {
    const std::optional<std::vector<FolderEntry>> entries = overlay_.listing(path_of_descriptor(call, 0));
    if (!entries) return;
    position = kListingEnded + 1 + listings_begun_++ % kMostListings;
    listings_[position].assign(entries->begin(), entries->end());
  }
  const auto listing = listings_.find(position);
  if (listing == listings_.end()) return;
  std::string bytes;
  for (std::deque<FolderEntry>& left = listing->second; !left.empty(); left.pop_front()) {
    dirent64 entry{left.front().inode, position, 0, left.front().type, {}};
    entry.d_reclen = (offsetof(dirent64, d_name) + left.front().name.copy(entry.d_name, NAME_MAX) + 8) / 8 * 8;
    if (bytes.size() + entry.d_reclen > static_cast<std::uint32_t>(call.argument(2))) break;
    bytes.append(reinterpret_cast<const char*>(&entry), entry.d_reclen);
  }
  if (bytes.empty() && !listing->second.empty()) return call.fail(EINVAL);
  if (!call.write(call.argument(1), bytes)) return call.fail(EFAULT);
  call.set_argument(1, listing->second.empty() ? kListingEnded : position);
  call.set_argument(2, SEEK_SET);
  call.substitute(SYS_lseek, std::ssize(bytes));
  if (listing->second.empty()) listings_.erase(listing);
}

void FileCalls::tell_folder(StoppedCall& call) const {
  const std::string folder = path_of_descriptor(call, kNo);
  if (!overlay_.in_scratch(folder)) return;
  const std::string seen = overlay_.seen_as(folder) + '\0';
  if (seen.size() > call.argument(1)) return call.fail(ERANGE);
  call.answer(call.write(call.argument(0), seen) ? std::ssize(seen) : -EFAULT);
}

void FileCalls::reach_socket(StoppedCall& call, bool makes) {
  constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
  const std::size_t size = std::min<std::size_t>(static_cast<socklen_t>(call.argument(2)), sizeof(sockaddr_un));
  const std::string address = call.bytes_at(call.argument(1), size).value_or("");
  if (address.size() <= kStart || address[0] != AF_UNIX || address[kStart] == '\0') return;
  Place place = find_for(overlay_, call, kNo, address.c_str() + kStart, !makes);
  const int error = place.error != 0 || !makes ? place.error : overlay_.prepare_to_make(place);
  if (error != 0) return call.fail(error == EEXIST ? EADDRINUSE : error);
  if (!place.moved) return;
  // An address holds 107 bytes. The tracer works in scratch, which gives that a short name.
  if (const std::string scratch = std::filesystem::current_path(); place.content.starts_with(scratch)) {
    place.content = fmt::format("/proc/{}/cwd{}", getpid(), place.content.substr(scratch.size()));
  }
  if (kStart + place.content.size() >= sizeof(sockaddr_un)) return call.fail(ENAMETOOLONG);
  call.point(1, address.substr(0, kStart) + place.content);
  call.set_argument(2, kStart + place.content.size() + 1);
}

}  // namespace gpuwhy::trial
