// The program's CPython, reached through the functions that it exports. Nothing of it is linked.
#pragma once

#include <dlfcn.h>

#include <functional>
#include <optional>
#include <string>

#include "capture/shared_library.hpp"
#include "inject/labels/memory.hpp"

namespace gpuwhy::inject {

class Interpreter {
 public:
  // The functions of agent.py.
  enum class Task : std::uint8_t { check_stacks, show_operands };
  struct Job {
    Task task;
    std::function<void()> before;                   // these run on the agent's thread
    std::function<std::string()> read_stack;        // for check_stacks
    std::function<void(const std::string&)> after;  // gets why the task failed, or ""
  };
  static constexpr std::string_view kNotYet = "not yet";

  bool running() const { return is_initialized_ != nullptr && this_thread_ != nullptr && is_initialized_() != 0; }
  std::string version() const;  // "3.12"
  Address code_type() const { return address_of(exported("PyCode_Type").address); }
  // The calling thread's PyThreadState, or 0. Needs no GIL.
  Address this_thread() const { return address_of(this_thread_()); }

  // Does the job on a new thread, which waits for the GIL like any other. One job at a time.
  void start(Job job);

 private:
  using Object = void*;
  static Symbol exported(const char* symbol) { return {dlsym(RTLD_DEFAULT, symbol)}; }
  static void* work(void* self);
  static Object read_stack(Object, Object);
  Object perform() const;
  void report(const char* failure) const noexcept;

  int (*is_initialized_)() = exported("Py_IsInitialized");
  void* (*this_thread_)() = exported("PyGILState_GetThisThreadState");
  Job job_{};
};

}  // namespace gpuwhy::inject
