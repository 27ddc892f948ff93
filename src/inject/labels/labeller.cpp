#include "inject/labels/labeller.hpp"

#include <cstdlib>

#include "capture/clock.hpp"

namespace gpuwhy::inject {
namespace {

using record::Order;

constexpr Nanoseconds kFirstAllowance = 1500 * kMillisecond;
constexpr Nanoseconds kLaterAllowance = 400 * kMillisecond;  // the least that a window starts with
constexpr Nanoseconds kOperatorCost = kMicrosecond;          // most of it in PyTorch, where it cannot be timed
// A program that runs this many operators without CUDA is working on the CPU. They are ignored until it comes back.
constexpr std::uint64_t kMostIdleOperators = 100'000;

}  // namespace

Labeller::Labeller(const CuptiApi& cupti)
    : watch_(cupti,
             {[this](const LaunchWatch::Call& call) { on_call(call); }, [this](bool begins) { on_capture(begins); }}),
      allowance_(kFirstAllowance) {}

Labeller* Labeller::attach(const CuptiApi& cupti, bool can_make_way) {
  const Interpreter interpreter;
  if (interpreter.running() && std::getenv(record::kNoPythonVariable) != nullptr) return nullptr;
  if (!can_make_way) {
    label_box().note(
        "lines and operators were not recorded: this system does not let a process write to /proc/self/mem, without "
        "which gpuwhy could not make way for the program's own profiler");
    return nullptr;
  }
  std::unique_ptr<Labeller> labeller(new Labeller(cupti));
  if (!labeller->watch_.subscribe()) return nullptr;  // the tracer will say why
  Labeller* const kept = labeller.release();
  const std::scoped_lock lock(kept->switching_);
  if (interpreter.running()) kept->python_.emplace(interpreter, [kept] { kept->apply(); });
  return kept;
}

void Labeller::obey(Order order) {
  if (order_ == Order::rest && order != Order::rest) {
    allowance_ = std::max<Nanoseconds>(allowance_, kLaterAllowance);
    spent_ = false;
    const std::scoped_lock lock(label_box().mutex());
    if (python_ && python_->pytorch() != nullptr && captures_ == 0) python_->pytorch()->forget_forward_passes();
  }
  order_ = order;
  apply();
  tick();
}

void Labeller::tick() {
  if (!python_) return;
  python_->set_sampling(order_ != Order::rest && !stopped_);
  if (stopped_ || order_ == Order::rest) return;
  python_->look_for_pytorch();
  TorchOperators* const pytorch = python_->pytorch();
  const std::uint64_t operators = pytorch != nullptr ? pytorch->take_count() : 0;
  if ((idle_operators_ += operators) > kMostIdleOperators && operators > 0) apply();
  spend(static_cast<Nanoseconds>(operators) * kOperatorCost);
}

void Labeller::spend(Nanoseconds time) {
  if ((allowance_ -= time) > 0 || !labelling() || spent_.exchange(true)) return;
  label_box().note("labelling was cut short to keep its cost low, so some kernels may lack their line and operator");
  apply();
}

void Labeller::on_call(const LaunchWatch::Call& call) {
  if (!labelling()) return;
  const Nanoseconds began = steady_time();
  if (idle_operators_.exchange(0) > kMostIdleOperators) apply();
  LabelBox& box = label_box();
  std::unique_lock lock(box.mutex());
  const bool is_full = box.is_full();
  if (!is_full) {
    const record::Origin origin = python_ ? python_->origin_here(call.kernel) : record::Origin{native_.here()};
    const bool is_known = origin.frame != 0 || origin.op != 0;
    if (is_known && order_ == Order::label) box.unsent().calls.push_back({call.correlation, origin});
    if (is_known && captures_ > 0 && call.kernel != nullptr) {
      box.unsent().captured.push_back({capture_, box.name(call.kernel), call.grid, origin});
    }
  }
  lock.unlock();
  spend(is_full ? allowance_.load() : steady_time() - began);
}

void Labeller::on_capture(bool begins) {
  if (stopped_ || (!begins && captures_ == 0)) return;
  if (begins) ++capture_;
  captures_ += begins ? 1 : -1;
  idle_operators_ = 0;
  apply();
}

// CUPTI may hold up the thread that switches until the others have left their callbacks, so they do not wait for long.
void Labeller::apply() {
  const std::unique_lock lock(switching_, std::chrono::milliseconds(100));
  if (!lock) return;
  const bool on = labelling();
  watch_.watch_calls(on);
  if (stopped_) watch_.unsubscribe();
  const std::scoped_lock tables(label_box().mutex());
  if (TorchOperators* const pytorch = python_ ? python_->pytorch() : nullptr) {
    pytorch->observe(order_ != Order::rest && !stopped_, on && idle_operators_ <= kMostIdleOperators);
  }
}

void Labeller::make_way() {
  if (stopped_.exchange(true)) return;
  { const std::unique_lock wait(switching_, std::chrono::seconds(2)); }
  apply();
}

void Labeller::abandon() {
  stopped_ = true;
  if (python_) python_->abandon();
}

}  // namespace gpuwhy::inject
