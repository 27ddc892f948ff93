#include "inject/outbox.hpp"

#include <utility>

namespace gpuwhy::inject {

template <typename Change>
void Outbox::if_room(Change change) noexcept {
  if (!is_open()) return;
  try {
    const std::scoped_lock lock(mutex_);
    bytes_ < kCapacityBytes ? change(batch_.activity) : count_dropped(1);
  } catch (const std::exception&) {
    count_dropped(1);
  }
}

template <typename Item>
void Outbox::append(Item item, std::string_view name, std::vector<Item>& items) {
  item.name = intern(name.substr(0, kMaxNameBytes));
  items.push_back(item);
  bytes_ += sizeof item;
}

void Outbox::add(const record::KernelOrCopy& work, std::string_view name, const record::Node& node) noexcept {
  if_room([&](record::Activity& activity) {
    append(work, name, activity.work);
    if (!node.purpose) return;
    activity.nodes.resize(activity.work.size());
    activity.nodes.back() = node;
    bytes_ += sizeof node;
  });
}

void Outbox::add(const record::Call& call, std::string_view name) noexcept {
  if_room([&](record::Activity& activity) { append(call, name, activity.calls); });
}

void Outbox::add(const record::Mark& mark, std::string_view name) noexcept {
  if_room([&](record::Activity& activity) { append(mark, name, activity.marks); });
}

void Outbox::add(const record::Turn& turn) noexcept {
  if_room([&](record::Activity& activity) {
    activity.turns.push_back(turn);
    bytes_ += sizeof turn;
  });
}

std::uint32_t Outbox::intern(std::string_view name) {
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  const auto id = static_cast<std::uint32_t>(batch_.names.size());
  batch_.names.emplace_back(name);
  ids_.emplace(name, id);
  bytes_ += 2 * (sizeof(std::string) + name.size());
  return id;
}

std::optional<record::Batch> Outbox::take() {
  const std::scoped_lock lock(mutex_);
  if (bytes_ == 0 && dropped_ == 0) return std::nullopt;
  batch_.activity.dropped = dropped_.exchange(0);
  ids_.clear();
  bytes_ = 0;
  return std::exchange(batch_, {});
}

Outbox& outbox() {
  static auto* const instance = new Outbox;
  return *instance;
}

}  // namespace gpuwhy::inject
