// The few functions of ATen/record_function.h with which any library may observe PyTorch's operators. Unlike a
// profiler, an observer takes nothing that the program's own profiler needs, and torch.compile does not see it.
#pragma once

#include <array>
#include <cstdint>

#include "capture/shared_library.hpp"
#include "inject/labels/memory.hpp"

namespace gpuwhy::inject {

// An empty std::unique_ptr<at::ObserverContext>. Its destructor has it returned in the same way.
struct NoContext {
  ~NoContext() {}  // NOLINT(modernize-use-equals-default)
  void* pointer = nullptr;
};

// at::RecordFunctionCallback.
struct Observer {
  static constexpr std::size_t kScopes = 10, kUserScope = 7;

  NoContext (*start)(Address call) = nullptr;
  void (*end)(Address call, void* context) = nullptr;
  double share_of_calls = 1;
  std::array<bool, kScopes> scopes{};
  bool needs_inputs = false;
  std::array<bool, 21> needs_more{};  // outputs and ids, and room for what a later version adds

  // Only the ranges of torch.profiler.record_function, which optimizers and loaders open too.
  Observer& of_user_ranges() {
    scopes[kUserScope] = true;
    return *this;
  }
};

struct RecordFunctionApi {
  using Handle = std::uint64_t;

  SharedLibrary library;
  Handle (*add)(Observer) = library.find<Handle(Observer)>("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
  Handle (*add_to_thread)(Observer) =
      library.find<Handle(Observer)>("_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE");
  void (*remove)(Handle) = library.find<void(Handle)>("_ZN2at14removeCallbackEm");
  const char* (*name_of)(Address call) = library.find<const char*(Address)>("_ZNK2at14RecordFunction4nameEv");

  bool complete() const {
    return add != nullptr && add_to_thread != nullptr && remove != nullptr && name_of != nullptr;
  }
};

}  // namespace gpuwhy::inject
