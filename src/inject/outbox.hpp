#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "record/wire.hpp"

namespace gpuwhy::inject {

// Collects activity from any thread until it is sent. It has a fixed capacity, and counts what did not fit.
class Outbox {
 public:
  // Nothing is accepted outside a window.
  void set_open(bool open) { open_ = open; }
  bool is_open() const { return open_.load(std::memory_order_relaxed); }

  void add(const record::KernelOrCopy& work, std::string_view name, const record::Node& node) noexcept;
  void add(const record::Call& call, std::string_view name) noexcept;
  void add(const record::Mark& mark, std::string_view name) noexcept;
  void add(const record::Turn& turn) noexcept;
  void count_dropped(std::uint64_t records) noexcept { dropped_ += records; }

  // Everything since the last call, if there is anything.
  std::optional<record::Batch> take();

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  template <typename Change>
  void if_room(Change change) noexcept;
  template <typename Item>
  void append(Item item, std::string_view name, std::vector<Item>& items);
  std::uint32_t intern(std::string_view name);

  static constexpr std::size_t kCapacityBytes = std::size_t{16} << 20;
  static constexpr std::size_t kMaxNameBytes = std::size_t{16} << 10;

  std::atomic<bool> open_ = false;
  std::atomic<std::uint64_t> dropped_ = 0;
  std::mutex mutex_;
  record::Batch batch_;
  std::unordered_map<std::string, std::uint32_t, NameHash, std::equal_to<>> ids_;
  std::size_t bytes_ = 0;
};

// Never destroyed: the program's threads may still call in while it exits.
Outbox& outbox();

}  // namespace gpuwhy::inject
