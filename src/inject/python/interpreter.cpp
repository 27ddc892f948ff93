#include "inject/python/interpreter.hpp"

#include <pthread.h>

#include <csignal>

namespace gpuwhy::embedded {
std::string_view agent();
}

namespace gpuwhy::inject {
namespace {

constexpr int kWholeFile = 257;  // Py_file_input
constexpr int kNoArguments = 4;  // METH_NOARGS

const Interpreter::Job* running_job = nullptr;

struct MethodDefinition {  // PyMethodDef
  const char* name;
  void* (*function)(void*, void*);
  int flags;
  const char* doc;
};

}  // namespace

std::string Interpreter::version() const {
  const char* (*get_version)() = exported("Py_GetVersion");
  const std::string_view text = get_version();
  return std::string(text.substr(0, text.find('.', 2)));
}

void Interpreter::start(Job job) {
  job_ = std::move(job);
  running_job = &job_;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, work, this) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// If Python shuts down meanwhile, it ends this thread with pthread_exit. That unwinds with another C++ runtime than
// ours, so neither this function nor `perform` may have anything to destroy or catch.
void* Interpreter::work(void* self) {
  const Interpreter& interpreter = *static_cast<Interpreter*>(self);
  int (*take_gil)() = exported("PyGILState_Ensure");
  void (*release_gil)(int) = exported("PyGILState_Release");
  const char* (*text_of)(Object) = exported("PyUnicode_AsUTF8");
  void (*clear_error)() = exported("PyErr_Clear");
  pthread_setname_np(pthread_self(), "gpuwhy-agent");
  if (!interpreter.running()) return nullptr;
  const int state = take_gil();
  if (interpreter.job_.before) interpreter.job_.before();
  const Object outcome = interpreter.perform();
  const char* failure = outcome != nullptr ? text_of(outcome) : nullptr;
  clear_error();
  interpreter.report(failure != nullptr ? failure : "the agent could not be loaded");
  release_gil(state);
  return nullptr;
}

// The few objects that this makes are never freed.
Interpreter::Object Interpreter::perform() const {
  static MethodDefinition method{"read_stack", read_stack, kNoArguments, nullptr};
  Object (*new_dictionary)() = exported("PyDict_New");
  Object (*run)(const char*, int, Object, Object, void*) = exported("PyRun_StringFlags");
  Object (*look_up)(Object, const char*) = exported("PyDict_GetItemString");
  Object (*new_function)(MethodDefinition*, Object, Object) = exported("PyCFunction_NewEx");
  Object (*call)(Object, const char*, ...) = exported("PyObject_CallFunction");
  const Object names = new_dictionary();
  if (names == nullptr || run(embedded::agent().data(), kWholeFile, names, names, nullptr) == nullptr) return nullptr;
  return call(look_up(names, "perform"), "sO", job_.task == Task::check_stacks ? "check_stacks" : "show_operands",
              new_function(&method, nullptr, nullptr));
}

Interpreter::Object Interpreter::read_stack(Object /*self*/, Object /*arguments*/) {
  Object (*new_text)(const char*) = exported("PyUnicode_FromString");
  try {
    return new_text(running_job->read_stack().c_str());
  } catch (...) {
    return new_text("");
  }
}

// Not inlined, so that `work` has no handler.
[[gnu::noinline]] void Interpreter::report(const char* failure) const noexcept {
  try {
    const std::function<void(const std::string&)> after = job_.after;  // it may start the next job
    after(failure);
  } catch (const std::exception&) {
    return;  // out of memory, which costs the labels
  }
}

}  // namespace gpuwhy::inject
