#include "inject/newcomers.hpp"

#include <cupti_result.h>

#include <array>

#include "inject/redirect.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::array kFirstCalls{"cuptiSubscribe", "cuptiSubscribe_v2", "cuptiActivityRegisterCallbacks",
                                 "cuptiActivityRegisterCallbacks_v2", "cuptiActivityRegisterTimestampCallback"};
// None takes more than four pointers, and those are passed in registers.
using FirstCall = CUptiResult(void*, void*, void*, void*);

std::array<FirstCall*, kFirstCalls.size()> originals;
void (*before_first_call)() = nullptr;

template <std::size_t kWhich>
CUptiResult intercepted(void* first, void* second, void* third, void* fourth) {
  before_first_call();
  return originals[kWhich](first, second, third, fourth);
}

template <std::size_t kWhich>
bool intercept(const SharedLibrary& cupti) {
  originals[kWhich] = cupti.find<FirstCall>(kFirstCalls[kWhich]);
  bool all = originals[kWhich] == nullptr || redirect(kFirstCalls[kWhich], reinterpret_cast<void*>(originals[kWhich]),
                                                      reinterpret_cast<void*>(intercepted<kWhich>));
  if constexpr (kWhich + 1 < kFirstCalls.size()) all &= intercept<kWhich + 1>(cupti);
  return all;
}

}  // namespace

bool watch_for_newcomers(const SharedLibrary& cupti, void (*make_way)()) {
  before_first_call = make_way;
  return intercept<0>(cupti);
}

}  // namespace gpuwhy::inject
