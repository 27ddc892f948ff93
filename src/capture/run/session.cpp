#include "capture/run/session.hpp"

#include <fmt/format.h>

#include "capture/clock.hpp"
#include "capture/run/injection.hpp"
#include "capture/run/polling.hpp"

namespace gpuwhy::run {
namespace {

constexpr Nanoseconds kSaveInterval = 500 * kMillisecond;
constexpr Nanoseconds kLongestDrain = 2 * kSecond;
constexpr int kTickMs = 50;

}  // namespace

Session::Session(RunOptions options, record::Writer& writer)
    : options_(std::move(options)),
      writer_(writer),
      gpus_(writer),
      schedule_(options_.windows, wall_time()),
      guests_(writer, gpus_,
              {[this](const record::Hello& hello) { greet(hello); },
               [this](const record::Activity& activity, const StringPool& names) {
                 schedule_.add(activity.process, activity, names, wall_time());
               },
               [this](const record::Labels& labels, const StringPool& names) { schedule_.add(labels, names); }}),
      child_(options_.command, variables_for_child()),
      sampling_(writer, gpus_, !options_.windows.trace_all && !options_.windows.duration) {}

Variables Session::variables_for_child() {
  const std::optional<Obstacle> obstacle = guests_.address().empty()
                                               ? Obstacle{"gpuwhy cannot open a Unix socket", "allow it in the sandbox"}
                                               : obstacle_to_injection();
  injected_ = !obstacle;
  Variables variables;
  if (injected_) {
    variables = injection_variables(find_program(options_.command[0]).value_or(""), guests_.address(), options_.python);
  } else {
    writer_.note(WarningId::not_traced,
                 fmt::format("kernels were not traced: {}; {}", obstacle->cause, obstacle->remedy));
  }
  variables.insert(variables.end(), options_.variables.begin(), options_.variables.end());
  return variables;
}

void Session::record() {
  polling_.spawn([this](Workers::Link& link) { poll_gpus(link, writer_, gpus_, options_.notify); });
  while (child_.running() && !(options_.windows.one_for_plan && schedule_.ever_opened() && !schedule_.tracing())) {
    wait_for_news();
    guests_.receive();
    if (child_.attend()) {
      schedule_.request();
      guests_.split_windows();
    }
    steer();
    if (steady_time() >= next_save_) save();
  }
  sampling_.set_window(false);
  drain();
  sampling_.stop(schedule_.ever_opened());
  polling_.stop(6 * kSecond);
  if (injected_ && !guests_.ever_came()) {
    writer_.note(
        WarningId::not_traced,
        "kernels were not traced: no process of the program started CUDA; if it does so in a container, under sudo or "
        "on another host, put gpuwhy run there");
  } else if (injected_ && !schedule_.ever_opened()) {
    writer_.note(WarningId::not_traced,
                 "kernels were not traced: the program ended before --delay had passed; give a shorter one");
  }
  writer_.add(record::End{{wall_time()}});
  save();
}

void Session::greet(const record::Hello& hello) {
  if (guests_.connected() == 1) schedule_.note_new_stage();
  // Counters are of no use without kernels to give them to.
  if (options_.counters && !hello.cupti_path.empty()) sampling_.start(hello.cupti_path);
}

bool Session::wait_for_news() {
  std::vector<pollfd> descriptors = guests_.descriptors();
  if (child_.running()) descriptors.push_back({child_.descriptor(), POLLIN, 0});
  return poll(descriptors.data(), descriptors.size(), kTickMs) > 0;
}

void Session::steer() {
  schedule_.advance(wall_time(), sampling_.wants_more());
  const auto order_for = [this](std::uint32_t process) {
    if (!schedule_.tracing()) return record::Order::rest;
    return schedule_.labelling(process) ? record::Order::label : record::Order::trace;
  };
  guests_.order(order_for, schedule_.requested());
  sampling_.set_window(options_.counters && schedule_.tracing() && guests_.any_tracing());
  if (guests_.any_tracing()) return;
  if (const std::optional<Nanoseconds> step = schedule_.take_step()) sampling_.time_steps(*step);
}

void Session::save() {
  if (found_gpu()) writer_.replace_earlier();
  writer_.flush();
  next_save_ = steady_time() + kSaveInterval;
  const std::string failure = writer_.failure();
  if (failure.empty() || std::exchange(told_of_failure_, true)) return;
  options_.notify(fmt::format("cannot write any more of {}: {}; the program goes on", writer_.path(), failure));
}

// Processes that have ended left their last records in their sockets. Those that outlive the program are told to stop.
void Session::drain() {
  const Nanoseconds deadline = steady_time() + kLongestDrain;
  guests_.receive();
  while (guests_.connected() > 0 && steady_time() < deadline) {
    guests_.order([](std::uint32_t) { return record::Order::rest; }, false);
    if (!wait_for_news() && !guests_.any_tracing()) return;
    guests_.receive();
  }
}

}  // namespace gpuwhy::run
