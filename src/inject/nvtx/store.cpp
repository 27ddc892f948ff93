#include "inject/nvtx/store.hpp"

#include <pthread.h>

namespace gpuwhy::inject {
namespace {

struct SharedStore {
  std::mutex mutex;
  Store store;
};

// Never destroyed, like the outbox.
SharedStore& shared_store() {
  static SharedStore* const instance = [] {
    auto* const made = new SharedStore;
    const auto unlock = [] { shared_store().mutex.unlock(); };
    pthread_atfork([] { shared_store().mutex.lock(); }, unlock, unlock);
    return made;
  }();
  return *instance;
}

}  // namespace

LockedStore::LockedStore() : lock_(shared_store().mutex), store_(&shared_store().store) {}

record::Payloads& Store::unsent(std::size_t more_bytes) {
  if (unsent_.empty() || (more_bytes > 0 && last_record_bytes_ >= kRecordBytes)) {
    unsent_.emplace_back();
    last_record_bytes_ = 0;
  }
  last_record_bytes_ += more_bytes;
  return unsent_.back();
}

std::uint32_t Store::position_of(const Thunk& thunk) {
  if (const auto known = instructions_.find(thunk.hlo); known != instructions_.end()) return known->second;
  const std::optional<std::string_view> hlo = shelf.text(thunk.hlo);
  if (!hlo || instruction_bytes_ >= kMostInstructionBytes) {
    count_lost_payload();
    return 0;
  }
  index_.read(shelf, Shelf::book_of(thunk.hlo));
  const auto text = [&](StringHandle handle) { return std::string(shelf.text(handle).value_or("")); };
  record::Instruction made{std::string(*hlo), index_.called_by(*hlo, text(thunk.called)), index_.operands_of(*hlo),
                           text(thunk.callers), text(thunk.sources)};
  const std::size_t bytes = sizeof made + made.hlo.size() + made.called.size() + made.operands.size() +
                            made.callers.size() + made.sources.size();
  unsent(bytes).instructions.push_back(std::move(made));
  instruction_bytes_ += bytes;
  return instructions_[thunk.hlo] = ++instruction_count_;
}

std::uint32_t Store::position_of(const record::Exchange& exchange) {
  if (const auto known = exchanges_.find(exchange); known != exchanges_.end()) return known->second;
  if (unsent_.size() >= kMostUnsentRecords) {
    count_lost_payload();
    return 0;
  }
  if (known_calls_ > kMostKnownCalls) exchanges_.clear();
  known_calls_ = (exchanges_.empty() ? 0 : known_calls_) + exchange.size();
  unsent(exchange.size() * sizeof exchange[0]).exchanges.push_back(exchange);
  const std::uint32_t position = ++exchange_count_;
  return exchanges_[exchange] = position;
}

void Store::add(record::Communicator communicator) {
  if (communicators_.size() >= kMostCommunicators || !communicators_.insert(communicator).second) return;
  unsent(sizeof communicator).communicators.push_back(communicator);
}

void Store::add_node(std::uint64_t id, record::Node node) {
  if (id == 0 || nodes_.size() >= kMostNodes) return count_lost_payload();
  node.id = static_cast<std::uint32_t>(id);
  nodes_[id] = node;
}

record::Node Store::node(std::uint64_t id) const {
  const auto found = nodes_.find(id);
  return found != nodes_.end() ? found->second : record::Node{};
}

void Store::retire_node(std::uint64_t id) {
  if (nodes_.contains(id)) retired_.push_back(id);
  if (retired_.size() <= kMostRetiredNodes) return;
  nodes_.erase(retired_.front());
  retired_.pop_front();
}

}  // namespace gpuwhy::inject
