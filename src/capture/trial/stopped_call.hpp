// A thread that ptrace has stopped at the start of a system call, on x86-64.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy::trial {

// What has to be put right when a changed call returns: programs rely on a call to keep its arguments.
struct Aftermath {
  user_regs_struct before{};
  std::optional<std::int64_t> result;

  void finish(pid_t thread) const;
};

class StoppedCall {
 public:
  explicit StoppedCall(pid_t thread);

  pid_t thread() const { return thread_; }
  std::int64_t number() const { return static_cast<std::int64_t>(before_.orig_rax); }
  std::uint64_t argument(int index) const;
  // Nothing where the memory cannot be read. Text ends at its NUL.
  std::optional<std::string> text_at(std::uint64_t address) const;
  std::optional<std::string> bytes_at(std::uint64_t address, std::size_t size) const;
  bool write(std::uint64_t address, std::string_view bytes) const;

  void set_argument(int index, std::uint64_t value);
  // Puts the bytes and a NUL below the thread's stack, and makes the argument point to them.
  void point(int index, std::string_view bytes);
  // The call is not made, and returns this.
  void answer(std::int64_t result);
  void fail(int error) { answer(-error); }
  // Another call is made, but returns this.
  void substitute(std::int64_t number, std::int64_t result);

  // Lets the thread go on. With an aftermath, it stops again when the call returns.
  std::optional<Aftermath> resume();

 private:
  pid_t thread_;
  user_regs_struct before_{};
  user_regs_struct now_{};
  std::uint64_t free_stack_ = 0;
  std::optional<std::int64_t> answer_, result_;
  bool changed_ = false;
};

}  // namespace gpuwhy::trial
