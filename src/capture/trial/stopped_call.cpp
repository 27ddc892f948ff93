#include "capture/trial/stopped_call.hpp"

#include <sys/ptrace.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

namespace gpuwhy::trial {
namespace {

using Registers = user_regs_struct;
constexpr std::array kArguments{&Registers::rdi, &Registers::rsi, &Registers::rdx,
                                &Registers::r10, &Registers::r8,  &Registers::r9};
constexpr std::uint64_t kRedZone = 128;  // below the stack pointer, and still the program's
constexpr std::uint64_t kWord = sizeof(long);

// Whole aligned words, which never reach into another page. Containers may forbid the faster process_vm_readv.
std::optional<std::string> peek(pid_t thread, std::uint64_t address, std::size_t most, bool until_nul) {
  std::string bytes;
  for (std::uint64_t at = address; bytes.size() < most; at += kWord - at % kWord) {
    errno = 0;
    const long word = ptrace(PTRACE_PEEKDATA, thread, at - at % kWord, nullptr);
    if (errno != 0) return std::nullopt;
    const std::string_view part = std::string_view(reinterpret_cast<const char*>(&word), kWord).substr(at % kWord);
    const std::size_t end = until_nul ? part.find('\0') : std::string_view::npos;
    bytes += part.substr(0, std::min(end, most - bytes.size()));
    if (end != std::string_view::npos) break;
  }
  return bytes;
}

}  // namespace

void Aftermath::finish(pid_t thread) const {
  Registers now{};
  if (ptrace(PTRACE_GETREGS, thread, nullptr, &now) != 0) return;
  for (const auto argument : kArguments) now.*argument = before.*argument;
  if (result && static_cast<std::int64_t>(now.rax) >= 0) now.rax = *result;
  ptrace(PTRACE_SETREGS, thread, nullptr, &now);
}

StoppedCall::StoppedCall(pid_t thread) : thread_(thread) {
  ptrace(PTRACE_GETREGS, thread, nullptr, &before_);
  now_ = before_;
  free_stack_ = before_.rsp - kRedZone;
}

std::uint64_t StoppedCall::argument(int index) const { return before_.*kArguments.at(index); }

std::optional<std::string> StoppedCall::text_at(std::uint64_t address) const {
  return peek(thread_, address, PATH_MAX, true);
}

std::optional<std::string> StoppedCall::bytes_at(std::uint64_t address, std::size_t size) const {
  return peek(thread_, address, size, false);
}

bool StoppedCall::write(std::uint64_t address, std::string_view bytes) const {
  while (!bytes.empty()) {
    const std::uint64_t offset = address % kWord, size = std::min(kWord - offset, bytes.size());
    long word = size < kWord ? ptrace(PTRACE_PEEKDATA, thread_, address - offset, nullptr) : 0;
    std::memcpy(reinterpret_cast<char*>(&word) + offset, bytes.data(), size);
    if (ptrace(PTRACE_POKEDATA, thread_, address - offset, word) != 0) return false;
    address += size;
    bytes.remove_prefix(size);
  }
  return true;
}

void StoppedCall::set_argument(int index, std::uint64_t value) {
  now_.*kArguments.at(index) = value;
  changed_ = true;
}

void StoppedCall::point(int index, std::string_view bytes) {
  free_stack_ = (free_stack_ - bytes.size() - 1) / kWord * kWord;
  set_argument(index, free_stack_);
  if (!write(free_stack_, std::string(bytes) + '\0')) fail(ENOMEM);
}

void StoppedCall::answer(std::int64_t result) { answer_ = result; }

void StoppedCall::substitute(std::int64_t number, std::int64_t result) {
  now_.orig_rax = number;
  result_ = result;
  changed_ = true;
}

std::optional<Aftermath> StoppedCall::resume() {
  if (answer_) {
    now_ = before_;
    now_.orig_rax = ULLONG_MAX;
    now_.rax = *answer_;
  }
  if (answer_ || changed_) ptrace(PTRACE_SETREGS, thread_, nullptr, &now_);
  const bool stops_again = changed_ && !answer_;
  ptrace(stops_again ? PTRACE_SYSCALL : PTRACE_CONT, thread_, nullptr, nullptr);
  return stops_again ? std::optional(Aftermath{before_, result_}) : std::nullopt;
}

}  // namespace gpuwhy::trial
