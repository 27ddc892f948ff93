// The CUDA driver loads this library, because of CUDA_INJECTION64_PATH, as the program initializes CUDA. From then on
// one thread takes orders from `gpuwhy run` and sends back what was traced. No failure here may reach the program.
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "capture/clock.hpp"
#include "capture/nvidia/cuda/api.hpp"
#include "inject/labels/label_box.hpp"
#include "inject/labels/labeller.hpp"
#include "inject/link.hpp"
#include "inject/newcomers.hpp"
#include "inject/nvtx/store.hpp"
#include "inject/nvtx/xla_domain.hpp"
#include "inject/outbox.hpp"
#include "inject/tracer.hpp"
#include "record/placement.hpp"

namespace gpuwhy::inject {
namespace {

using record::Order;

constexpr Nanoseconds kTick = 50 * kMillisecond;
constexpr Nanoseconds kLongestDelay = 2 * kSecond;  // that the program's start or exit waits for us

std::vector<std::string> folders_from_parent() {
  std::vector<std::string> folders;
  const char* list = std::getenv(record::kCuptiFoldersVariable);
  for (std::string_view rest = list != nullptr ? list : ""; !rest.empty();) {
    folders.emplace_back(rest.substr(0, rest.find(':')));
    rest.remove_prefix(std::min(rest.size(), folders.back().size() + 1));
  }
  return folders;
}

void before_exit();
void before_other_profiler();

class Guest {
 public:
  explicit Guest(const char* socket_name) : link_(socket_name) {}

  // Runs in the program's thread, so that the first window is open before the first kernel.
  void start() {
    if (!link_.listening()) return withdraw_from_xla();
    const std::string obstacle = attach();
    if (labeller_ == nullptr) withdraw_from_xla();
    link_.send(record::Hello{{static_cast<std::uint32_t>(pid_), record::placement_in_environment()},
                             cupti_ ? cupti_->path : ""});
    if (!cupti_) {
      link_.send(record::Note{"kernels were not traced: " + obstacle + "; " + how_to_get_cupti(cuda_version(driver_))});
    }
    // Threads inherit this mask, and the program's signals must not go to ours or CUPTI's.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    guarded([this] {
      obey(link_.receive(kLongestDelay));
      starting_ = false;
      std::thread([this] { serve(); }).detach();
      serving_ = true;
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!serving_) guarded([this] { close_window(); });
    if (!serving_ && labeller_ != nullptr) labeller_->make_way();
    std::atexit(before_exit);
  }

  void finish() {
    if (getpid() != pid_ || !serving_ || exiting_.exchange(true)) return;
    link_.stop_receiving();
    const Nanoseconds deadline = steady_time() + kLongestDelay;
    while (!finished_ && steady_time() < deadline) usleep(1000);
  }

  void make_way() {
    withdraw_from_xla();
    if (getpid() != pid_) return;
    if (labeller_ != nullptr) labeller_->make_way();
    tracer_->make_way();
  }

  void after_fork_in_child() {
    outbox().set_open(false);
    if (labeller_ != nullptr) labeller_->abandon();
    link_.abandon();
  }

 private:
  // Says why, if there is no CUPTI to use.
  std::string attach() {
    try {
      const std::optional<CuptiLibrary> library = load_cupti(folders_from_parent(), cuda_version(driver_));
      if (!library) return "CUPTI 12 or 13 was not found";
      cupti_.emplace(CuptiApi{*library});
      tracer_.emplace(*cupti_, false);
      labeller_ = Labeller::attach(*cupti_, watch_for_newcomers(library->library, before_other_profiler));
      if (labeller_ != nullptr) tracer_.emplace(*cupti_, true);
      return "";
    } catch (const CuptiTooNew& too_new) {
      return too_new.what();
    }
  }

  template <typename Action>
  void guarded(Action action) noexcept {
    try {
      try {
        action();
      } catch (const TracingLost& lost) {
        can_trace_ = false;
        withdraw_from_xla();
        if (labeller_ != nullptr) labeller_->make_way();
        link_.send(record::Note{lost.what()});
        end_window(wall_time());
      }
    } catch (const std::exception&) {
      can_trace_ = false;  // out of memory or threads
      outbox().set_open(false);
      if (labeller_ != nullptr) labeller_->make_way();
    }
  }

  void serve() noexcept {
    pthread_setname_np(pthread_self(), "gpuwhy");
    while (link_.listening() && !exiting_) {
      guarded([this] {
        obey(link_.receive(tracing_ ? kTick : kSecond));
        if (tracing_ && !exiting_) tick();
        send_labels();
      });
    }
    guarded([this] { close_window(); });
    guarded([this] { send_labels(); });
    if (labeller_ != nullptr && !exiting_) labeller_->make_way();
    finished_ = true;
  }

  void obey(std::optional<Order> order) {
    if (order == Order::rest) close_window();
    if (order != Order::trace && order != Order::label) return;
    open_window();
    if (tracing_ && labeller_ != nullptr) labeller_->obey(*order);
  }

  void tick() {
    if (labeller_ != nullptr) labeller_->tick();
    const bool pending = tracer_->collect();
    send_activity();
    if (pending) link_.send(record::Pending{});
    if (!tracer_->overfull()) return;
    link_.send(record::Note{"a window was ended early, because the GPU fell more than 64 MB of trace records behind"});
    close_window();
  }

  void open_window() {
    if (tracing_ || !tracer_ || !can_trace_) return;
    tracing_ = true;
    link_.send(record::Window{0, {wall_time()}, true});
    outbox().set_open(true);
    tracer_->start(starting_);
    // Handlers run last to first, and this must run before any that CUPTI has just added.
    if (serving_) std::atexit(before_exit);
  }

  void close_window() {
    if (!tracing_ || !can_trace_) return;
    const Nanoseconds closed = wall_time();
    if (labeller_ != nullptr) labeller_->obey(Order::rest);
    tracer_->stop();
    end_window(closed);
  }

  void end_window(Nanoseconds closed) {
    if (!tracing_) return;
    tracing_ = false;
    outbox().set_open(false);
    send_activity();
    send_labels();
    link_.send(record::Window{0, {closed}, false});
  }

  void send_payloads() {
    for (const record::Payloads& payloads : take_payloads()) link_.send(payloads);
  }

  void send_labels() {
    send_payloads();
    if (const std::optional<record::LabelBatch> batch = label_box().take()) link_.send(*batch);
    for (std::string& text : label_box().take_notes()) link_.send(record::Note{std::move(text), "no_labels"});
  }

  void send_activity() {
    const std::optional<record::Batch> batch = outbox().take();
    if (!batch) return;
    send_payloads();  // which the batch points into
    // The driver answers only once it is initialized, which any work proves.
    if (!devices_sent_ && !batch->activity.work.empty()) {
      std::uint32_t ordinal = 0;
      for (const DeviceInfo& info : cuda_devices(driver_)) link_.send(record::Device{ordinal++, info});
      devices_sent_ = ordinal > 0;
    }
    link_.send(*batch);
  }

  const pid_t pid_ = getpid();
  Link link_;
  const CudaDriver driver_{};
  std::optional<CuptiApi> cupti_;
  std::optional<Tracer> tracer_;
  Labeller* labeller_ = nullptr;
  bool starting_ = true;
  bool can_trace_ = true;
  bool tracing_ = false;
  bool devices_sent_ = false;
  std::atomic<bool> serving_ = false;
  std::atomic<bool> exiting_ = false;
  std::atomic<bool> finished_ = false;
};

Guest* guest = nullptr;  // never destroyed

void before_exit() { guest->finish(); }
void before_other_profiler() { guest->make_way(); }

}  // namespace
}  // namespace gpuwhy::inject

extern "C" int InitializeInjection() noexcept {
  using gpuwhy::inject::guest;
  using gpuwhy::inject::label_box;
  static std::atomic<bool> called = false;
  const char* socket_name = std::getenv(gpuwhy::record::kSocketVariable);
  if (socket_name == nullptr || called.exchange(true)) return 1;
  try {
    gpuwhy::inject::outbox();
    label_box();
    guest = new gpuwhy::inject::Guest(socket_name);
    pthread_atfork([] { label_box().mutex().lock(); }, [] { label_box().mutex().unlock(); },
                   [] {
                     label_box().mutex().unlock();
                     guest->after_fork_in_child();
                   });
    guest->start();
  } catch (const std::exception&) {
    return 1;  // the program runs untraced
  }
  return 1;
}
