#include "inject/labels/native_stacks.hpp"

#include <unwind.h>

#include "inject/labels/loaded_files.hpp"

namespace gpuwhy::inject {

LabelId NativeStacks::here() {
  struct Calls {
    std::array<Address, 128> addresses;
    std::size_t count = 0;
  } calls;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        Calls& calls = *static_cast<Calls*>(data);
        // A return address may be the first of the next function.
        if (const Address returns_to = _Unwind_GetIP(context)) calls.addresses[calls.count++] = returns_to - 1;
        return calls.count < calls.addresses.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &calls);
  LabelBox& box = label_box();
  LabelId frame = 0;
  while (calls.count > 0) {
    const Address address = calls.addresses[--calls.count];
    const auto [entry, fresh] = frames_.try_emplace({frame, address}, frame);
    if (const std::optional<LoadedFile> file = fresh ? file_holding(address) : std::nullopt) {
      entry->second = box.add({.caller = frame, .file = box.name(file->path), .address = address - file->base});
    }
    frame = entry->second;
  }
  return frame;
}

}  // namespace gpuwhy::inject
