// This library's `new` and `delete`, which the linker keeps to itself. Much of what it allocates is small, long-lived
// and made on the program's threads. In malloc's heap that would scatter the program's own objects for good, and
// PyTorch, which allocates for every operator, would stay slower after tracing has stopped.
#ifndef __SANITIZE_ADDRESS__  // which must see every allocation

#include <pthread.h>
#include <sys/mman.h>

#include <cstddef>
#include <memory_resource>
#include <mutex>
#include <new>

namespace {

class Pages : public std::pmr::memory_resource {
  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages != MAP_FAILED ? pages : throw std::bad_alloc();
  }
  void do_deallocate(void* pages, std::size_t size, std::size_t /*alignment*/) override { munmap(pages, size); }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

struct Heap {
  std::mutex mutex;
  Pages pages;
  std::pmr::unsynchronized_pool_resource pools{{.largest_required_pool_block = std::size_t{128} << 10}, &pages};
};

// Never destroyed. A fork waits for its mutex after all of ours, since handlers that came first run last.
Heap& heap() {
  alignas(Heap) static std::byte storage[sizeof(Heap)];
  static Heap* const instance = [] {
    const auto unlock = [] { heap().mutex.unlock(); };
    Heap* const made = new (storage) Heap;
    pthread_atfork([] { heap().mutex.lock(); }, unlock, unlock);
    return made;
  }();
  return *instance;
}

constexpr std::size_t kHeader = alignof(std::max_align_t);  // holds the size

}  // namespace

void* operator new(std::size_t size) {
  if (size > PTRDIFF_MAX) throw std::bad_alloc();
  const std::scoped_lock lock(heap().mutex);
  void* const block = heap().pools.allocate(size + kHeader);
  *static_cast<std::size_t*>(block) = size + kHeader;
  return static_cast<std::byte*>(block) + kHeader;
}

void operator delete(void* object) noexcept {
  if (object == nullptr) return;
  void* const block = static_cast<std::byte*>(object) - kHeader;
  const std::scoped_lock lock(heap().mutex);
  heap().pools.deallocate(block, *static_cast<std::size_t*>(block));
}

void operator delete(void* object, std::size_t /*size*/) noexcept { operator delete(object); }

#endif
