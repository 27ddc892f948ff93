// What the program's threads share of NVTX: its strings and layouts, and the tables of payloads until they are sent.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "inject/nvtx/module_index.hpp"
#include "inject/nvtx/schemas.hpp"
#include "record/payloads.hpp"

namespace gpuwhy::inject {

// The strings of one of XLA's ranges; 0 for each that it lacks.
struct Thunk {
  StringHandle hlo = 0, called = 0, sources = 0, callers = 0;
};

class Store {
 public:
  Shelf shelf;
  Schemas schemas;

  // These two give a position in the process's table, or 0 for what is counted as lost.
  std::uint32_t position_of(const Thunk& thunk);
  std::uint32_t position_of(const record::Exchange& exchange);
  void add(record::Communicator communicator);
  void count_lost_name() { ++unsent(0).lost_names; }
  void count_lost_payload() { ++unsent(0).lost_payloads; }

  // The nodes of CUDA graphs that have a purpose, by CUPTI's id.
  void add_node(std::uint64_t id, record::Node node);
  record::Node node(std::uint64_t id) const;
  // It is forgotten only later, since the records of its last run may still be on their way.
  void retire_node(std::uint64_t id);

  std::vector<record::Payloads> take() { return std::exchange(unsent_, {}); }

 private:
  static constexpr std::size_t kMostInstructionBytes = std::size_t{128} << 20;  // in all
  static constexpr std::size_t kRecordBytes = std::size_t{1} << 20, kMostUnsentRecords = 160;
  static constexpr std::size_t kMostKnownCalls = 200'000, kMostCommunicators = 10'000;
  static constexpr std::size_t kMostNodes = 1'000'000, kMostRetiredNodes = 100'000;

  record::Payloads& unsent(std::size_t more_bytes);

  ModuleIndex index_;
  std::unordered_map<StringHandle, std::uint32_t> instructions_;
  std::map<record::Exchange, std::uint32_t> exchanges_;  // which starts over when it has grown large
  std::set<record::Communicator> communicators_;
  std::unordered_map<std::uint64_t, record::Node> nodes_;
  std::deque<std::uint64_t> retired_;
  std::uint32_t instruction_count_ = 0, exchange_count_ = 0;
  std::size_t instruction_bytes_ = 0, known_calls_ = 0, last_record_bytes_ = 0;
  std::vector<record::Payloads> unsent_;
};

// Holds the one store's lock, which a fork waits for. Take no other lock, and make no call into CUDA, meanwhile.
class LockedStore {
 public:
  LockedStore();
  Store* operator->() const { return store_; }

 private:
  std::unique_lock<std::mutex> lock_;
  Store* store_;
};

inline std::vector<record::Payloads> take_payloads() { return LockedStore()->take(); }

}  // namespace gpuwhy::inject
