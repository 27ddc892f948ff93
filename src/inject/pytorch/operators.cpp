#include "inject/pytorch/operators.hpp"

#include <cstdlib>
#include <utility>

#include "inject/labels/per_thread.hpp"
#include "inject/marks.hpp"
#include "model/frameworks/pytorch_in_process.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::size_t kMostOpen = 128;  // those that end on another thread stay open on their own
constexpr std::size_t kMostForward = 1'000'000;

TorchOperators* observing = nullptr;  // PyTorch's callbacks carry no pointer of ours

}  // namespace

// An operator's inputs are gone once it runs, so they are copied as it starts. It gets a label only if it launches.
struct TorchOperators::Thread {
  struct Open {
    Address call = 0;
    std::string name;
    std::vector<std::int64_t> inputs;
    std::int64_t node = -1;  // the sequence number, if it is a node of the backward pass
    bool is_node = false;
    LabelId id = 0;
  };

  std::span<Open> open() { return std::span(slots).first(depth); }
  const Open* outermost_node() const {
    const auto end = slots.begin() + static_cast<std::ptrdiff_t>(depth);
    const auto node = std::find_if(slots.begin(), end, [](const Open& op) { return op.is_node; });
    return node != end ? &*node : nullptr;
  }

  std::vector<Open> slots;  // they keep their memory
  std::size_t depth = 0;
  std::uint64_t turn = 0;
  std::unordered_map<std::int64_t, LabelId> recomputed;  // inside a node, as checkpointing does
};

TorchOperators::TorchOperators(const std::string& library, std::function<LabelId()> frame_here)
    : api_{SharedLibrary(library)}, frame_here_(std::move(frame_here)) {
  observing = this;
}

void TorchOperators::await_probe() {
  if (api_.complete()) probe_ = api_.add_to_thread(Observer{.start = on_probe, .needs_inputs = true}.of_user_ranges());
}

NoContext TorchOperators::on_probe(Address call) noexcept try {
  if (observing->api_.name_of(call) == TorchLayout::kProbeName) observing->layout_ = TorchLayout::learn(call);
  return {};
} catch (const std::exception&) {
  return {};
}

bool TorchOperators::end_probe() {
  set(probe_, false, {});
  // Handlers run last to first, so this one runs before PyTorch destroys its list of observers.
  if (layout_) std::atexit([] { observing->abandon(); });
  return layout_.has_value();
}

void TorchOperators::set(RecordFunctionApi::Handle& handle, bool on, const Observer& observer) const {
  if (on && handle == 0) handle = api_.add(observer);
  if (!on && handle != 0) api_.remove(std::exchange(handle, 0));
}

void TorchOperators::observe(bool ranges, bool operators) {
  if (abandoned_) return;
  const auto begin = [](Address call) noexcept {
    if (outbox().is_open()) mark(true, kStartedRange | call, observing->api_.name_of(call));
    return NoContext();
  };
  const auto end = [](Address call, void*) noexcept { mark(false, kStartedRange | call, nullptr); };
  set(ranges_, ranges, Observer{begin, end}.of_user_ranges());

  if (operators && !wanted_) ++turn_;
  wanted_ = operators;
  Observer all{.start = on_start, .end = on_end, .needs_inputs = true};
  all.scopes = {true, true, true};  // operators, nodes and TorchScript functions
  set(operators_, operators, all.of_user_ranges());
}

// What was open when observing last stopped has ended unseen.
TorchOperators::Thread& TorchOperators::this_threads() {
  Thread& thread = per_thread<Thread>();
  if (const std::uint64_t turn = turn_; std::exchange(thread.turn, turn) != turn) {
    thread.depth = 0;
    thread.recomputed.clear();
  }
  return thread;
}

NoContext TorchOperators::on_start(Address call) noexcept try {
  if (observing->wanted_) observing->open(call);
  return {};
} catch (...) {
  return {};
}

void TorchOperators::open(Address call) {
  count_.fetch_add(1, std::memory_order_relaxed);
  Thread& thread = this_threads();
  if (thread.depth == kMostOpen) thread.depth = 0;
  if (thread.depth == thread.slots.size()) thread.slots.emplace_back();
  const bool in_node = thread.outermost_node() != nullptr;
  Thread::Open& op = thread.slots[thread.depth];
  op.call = call;
  op.name = api_.name_of(call);
  op.id = 0;
  op.inputs.clear();
  layout_->read_inputs(call, pytorch::has_settings(op.name), op.inputs);
  op.is_node = pytorch::evaluates_node(op.name);
  op.node = -1;
  const std::int64_t sequence = layout_->sequence_of(call);
  Thread::Open* const parent = thread.depth > 0 ? &thread.slots[thread.depth - 1] : nullptr;
  ++thread.depth;
  if (sequence < 0) return;
  if (parent != nullptr && parent->is_node && parent->name.ends_with(op.name)) {
    parent->node = sequence;
    return;
  }

  // Operators share a number until one of them makes a node, so the last counts. Each thread has numbers of its own,
  // and one that two of them used in different places leads nowhere.
  const std::scoped_lock lock(label_box().mutex());
  if (forward_.size() + thread.recomputed.size() >= kMostForward) return;
  const LabelId frame = frame_here_();
  if (in_node) {
    thread.recomputed[sequence] = frame;
    return;
  }
  Forward& forward = forward_.try_emplace(sequence, Forward{&thread}).first->second;
  forward.frame = forward.thread == &thread || forward.frame == frame ? frame : 0;
}

void TorchOperators::on_end(Address call, void* /*context*/) noexcept try {
  if (!observing->wanted_) return;
  Thread& thread = observing->this_threads();
  const std::span<Thread::Open> open = thread.open();
  const auto ended = std::find_if(open.rbegin(), open.rend(), [&](const Thread::Open& op) { return op.call == call; });
  if (ended == open.rend()) return;
  std::rotate(ended.base() - 1, ended.base(), open.end());  // the user's ranges may end in any order
  --thread.depth;
} catch (...) {
  return;
}

// A node that no operator made, such as the one that sums a gradient, belongs to the line that began the backward
// pass. That line launches the first gradient.
LabelId TorchOperators::forward_frame_of(const Thread& thread) const {
  const auto forward = forward_.find(thread.outermost_node()->node);
  return forward != forward_.end() && forward->second.frame != 0 ? forward->second.frame : last_frame_;
}

void TorchOperators::describe_here(record::Origin& origin, std::span<const Address> objects, const char* kernel) {
  if (!wanted_) return;
  LabelBox& box = label_box();
  Thread& thread = this_threads();
  const Thread::Open* outermost = thread.outermost_node();
  for (Thread::Open& op : thread.open()) {
    if (op.id == 0) op.id = box.add(record::OperatorCall{origin.op, box.name(op.name), box.add(op.inputs)});
    origin.op = op.id;
    if (!op.is_node || &op == outermost) continue;
    if (const auto again = thread.recomputed.find(op.node); again != thread.recomputed.end())
      origin.frame = again->second;
  }
  if (outermost != nullptr) origin.forward_frame = forward_frame_of(thread);
  if (outermost == nullptr && origin.frame != 0) last_frame_ = origin.frame;
  if (objects.empty() || kernel == nullptr) return;
  std::vector<std::int64_t> inputs;
  layout_->read_objects(objects, inputs);
  origin.op = box.add(record::OperatorCall{origin.op, box.name(kernel), box.add(inputs)});
}

}  // namespace gpuwhy::inject
