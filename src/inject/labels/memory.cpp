#include "inject/labels/memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

namespace gpuwhy::inject {

const Memory::Page& Memory::page_at(Address start) {
  const auto known =
      std::find_if(pages_.rbegin(), pages_.rend(), [&](const auto& page) { return page->start == start; });
  if (known != pages_.rend()) return **known;
  auto page = std::make_unique_for_overwrite<Page>();
  page->start = start;
  const iovec to{page->bytes.data(), kPageBytes}, from{reinterpret_cast<void*>(start), kPageBytes};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != kPageBytes) throw Unreadable();
  return *pages_.emplace_back(std::move(page));
}

void Memory::copy_checked(Address from, char* to, std::size_t size) {
  while (size > 0) {
    const std::size_t offset = from % kPageBytes, part = std::min(size, kPageBytes - offset);
    std::memcpy(to, page_at(from - offset).bytes.data() + offset, part);
    from += part;
    to += part;
    size -= part;
  }
}

}  // namespace gpuwhy::inject
