#include "inject/nvtx/purposes.hpp"

#include "base/text.hpp"
#include "inject/labels/per_thread.hpp"
#include "inject/marks.hpp"
#include "inject/nvtx/store.hpp"

namespace gpuwhy::inject {
namespace {

// NCCL launches inside a call, or for a group inside the outermost ncclGroupEnd.
class NcclCalls {
 public:
  void enter(std::string_view name, const Payload& payload) {
    constexpr std::size_t kMostCalls = 50'000, kLongestName = 64;
    open_.emplace_back(name.substr(0, kLongestName));
    if (name == "ncclGroupStart") ++groups_;
    if (name.starts_with("ncclGroup") && name.ends_with("End") && groups_ > 0) --groups_;
    note_communicator(payload);
    const std::optional<std::uint64_t> bytes = payload[Field::bytes], peer = payload[Field::peer];
    if (!bytes) return;
    overfull_ = overfull_ || calls_.size() == kMostCalls;
    if (overfull_) return;
    const std::uint64_t hash = payload[Field::communicator].value_or(0);
    calls_.push_back({open_.back(), hash, *bytes, peer ? static_cast<int>(*peer) : -1});
    if (hash != 0 && !peer) LockedStore()->add({hash, 0});  // every member makes this call
  }

  void leave(const Payload& payload) {
    if (open_.empty()) return;
    note_communicator(payload);
    // The size that these give is that of the communicator they start from.
    if (contains(open_.back(), "CommSplit") || contains(open_.back(), "CommShrink") ||
        contains(open_.back(), "CommGrow"))
      LockedStore()->add({});
    open_.pop_back();
    if (!open_.empty() || groups_ > 0) return;
    if (std::exchange(overfull_, false)) LockedStore()->count_lost_payload();
    calls_.clear();
  }

  // Null unless they are being launched.
  const record::Exchange* launching() const {
    return groups_ == 0 && !calls_.empty() && !overfull_ ? &calls_ : nullptr;
  }

 private:
  void note_communicator(const Payload& payload) const {
    const std::optional<std::uint64_t> ranks = payload[Field::ranks];
    const auto is = [&](std::string_view word) { return contains(open_.back(), word); };
    if (!ranks || !(is("CommInit") || is("CommDestroy") || is("CommAbort"))) return;
    LockedStore()->add({payload[Field::communicator].value_or(0), static_cast<std::uint32_t>(*ranks)});
  }

  std::vector<std::string> open_;
  record::Exchange calls_;
  int groups_ = 0;
  bool overfull_ = false;
};

class ThreadPurpose {
 public:
  template <typename Change>
  void change(Change apply) {
    const std::pair before = state();
    apply(thunks_, nccl_);
    if (state() == before) return;
    ++turn_;
    if (outbox().is_open()) outbox().add(record::Turn{{wall_time()}, this_thread(), purpose()});
  }

  record::Node node() const { return {purpose(), turn_}; }

 private:
  std::pair<StringHandle, bool> state() const {
    return {thunks_.empty() ? 0 : thunks_.back().hlo, nccl_.launching() != nullptr};
  }

  record::Purpose purpose() const {
    const StringHandle hlo = state().first;
    const record::Exchange* exchange = nccl_.launching();
    if (hlo == 0 && exchange == nullptr) return {};
    const LockedStore store;
    return {hlo != 0 ? store->position_of(thunks_.back()) : 0, exchange != nullptr ? store->position_of(*exchange) : 0};
  }

  std::vector<Thunk> thunks_;
  NcclCalls nccl_;
  std::uint32_t turn_ = 0;
};

}  // namespace

void enter_range(Library library, std::string_view name, const Payload& payload) {
  per_thread<ThreadPurpose>().change([&](std::vector<Thunk>& thunks, NcclCalls& nccl) {
    if (library == Library::nccl) return nccl.enter(name, payload);
    const auto handle = [&](Field field) { return payload[field].value_or(0); };
    const StringHandle callers = payload[Field::callers].value_or(thunks.empty() ? 0 : thunks.back().callers);
    // A library that an instruction calls may mark ranges of its own.
    const bool is_inside =
        !thunks.empty() && !payload[Field::hlo] && !payload[Field::callers] && !name.starts_with("Thunk:");
    thunks.push_back(is_inside ? Thunk(thunks.back())
                               : Thunk{handle(Field::hlo), handle(Field::called), handle(Field::sources), callers});
  });
}

void leave_range(Library library, const Payload& payload) {
  per_thread<ThreadPurpose>().change([&](std::vector<Thunk>& thunks, NcclCalls& nccl) {
    if (library == Library::nccl) return nccl.leave(payload);
    if (!thunks.empty()) thunks.pop_back();
  });
}

record::Node node_made_here() { return per_thread<ThreadPurpose>().node(); }

}  // namespace gpuwhy::inject
