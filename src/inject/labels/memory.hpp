// Reading the program's memory by address.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

namespace gpuwhy::inject {

using Address = std::uintptr_t;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// For memory that is known to be there.
template <typename T>
T load(Address at) {
  T value;
  std::memcpy(&value, reinterpret_cast<const void*>(at), sizeof value);
  return value;
}

struct Unreadable {};

class Memory {
 public:
  enum class Access : std::uint8_t {
    direct,   // what the calling thread itself is using, laid out as was checked
    checked,  // anything, through the kernel: each page as it was when it was first asked for
  };
  explicit Memory(Access access) : access_(access) {}

  bool may_be_stale() const { return access_ == Access::checked; }

  // Throws Unreadable.
  void copy(Address from, void* to, std::size_t size) {
    access_ == Access::direct ? void(std::memcpy(to, reinterpret_cast<const void*>(from), size))
                              : copy_checked(from, static_cast<char*>(to), size);
  }
  template <typename T>
  T get(Address at) {
    T value;
    copy(at, &value, sizeof value);
    return value;
  }
  Address pointer(Address at) { return get<Address>(at); }

 private:
  static constexpr std::size_t kPageBytes = 4096;
  struct Page {
    Address start = 0;
    std::array<char, kPageBytes> bytes;
  };

  void copy_checked(Address from, char* to, std::size_t size);
  const Page& page_at(Address start);

  Access access_;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace gpuwhy::inject
