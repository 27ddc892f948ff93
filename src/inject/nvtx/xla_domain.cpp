#include "inject/nvtx/xla_domain.hpp"

#include "inject/labels/label_box.hpp"
#include "inject/labels/loaded_files.hpp"

namespace gpuwhy::inject {
namespace {

// The label box's mutex guards it.
struct XlaLoans {
  bool withdrawn = false;
  std::map<std::uint64_t, Address> callers;  // by handle
};

XlaLoans& xla_loans() {
  static auto* const instance = new XlaLoans;
  return *instance;
}

// The variable is static, and a released library has no symbol for it.
__attribute__((no_sanitize("address"))) bool clear_variable(const LoadedFile& file, std::uint64_t value) {
  bool found = false;
  for (const auto& [start, end] : file.writable) {
    for (Address at = (start + sizeof value - 1) / sizeof value * sizeof value; at + sizeof value <= end;
         at += sizeof value) {
      volatile auto& word = *reinterpret_cast<volatile std::uint64_t*>(at);  // NOLINT(performance-no-int-to-ptr)
      if (word != value) continue;
      word = 0;
      found = true;
    }
  }
  return found;
}

}  // namespace

std::uint64_t lend_domain_to_xla(std::uint64_t handle, Address caller) {
  const std::scoped_lock lock(label_box().mutex());
  if (xla_loans().withdrawn) return 0;
  xla_loans().callers[handle] = caller;
  return handle;
}

void withdraw_from_xla() noexcept try {
  const std::scoped_lock lock(label_box().mutex());
  xla_loans().withdrawn = true;
  std::erase_if(xla_loans().callers, [](const auto& loan) {
    const std::optional<LoadedFile> file = file_holding(loan.second);
    return !file || clear_variable(*file, loan.first);
  });
} catch (const std::exception&) {
  return;  // out of memory
}

}  // namespace gpuwhy::inject
