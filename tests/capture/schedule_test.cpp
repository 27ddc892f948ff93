#include "capture/run/schedule.hpp"

#include <gtest/gtest.h>

namespace gpuwhy::run {
namespace {

constexpr Nanoseconds kLaunch = 1'800'000'007 * kSecond;

// A job that feeds a schedule whatever it runs while a window is open.
class Job {
 public:
  explicit Job(const WindowOptions& options = {}, Nanoseconds start = kLaunch)
      : now_(start), schedule_(options, start) {}

  // Each layer kernel runs `layers` times in a row, as in a forward and a backward pass.
  void step(Nanoseconds length, int layers = 100) {
    const Nanoseconds each = length / (2 * layers + 3);
    run("embed", each);
    run("forward", each, layers);
    run("loss", each);
    run("backward", each, layers);
    run("optimizer", each);
  }
  void steps_until(Nanoseconds elapsed, Nanoseconds length, int layers = 100) {
    while (now_ < kLaunch + elapsed) schedule_.tracing() ? step(length, layers) : idle(kSecond / 4);
  }
  void run(const std::string& kernel, Nanoseconds each, int times = 1, const std::string& range = "") {
    record::Activity activity;
    const NameId name = names_.intern(kernel);
    for (int i = 0; i < times; ++i)
      activity.work.push_back({.start = {now_ + i * each}, .duration = std::uint64_t(each), .name = name});
    if (!range.empty()) activity.marks.push_back({.time = {now_}, .begins = true, .name = names_.intern(range)});
    if (schedule_.tracing() && labels && schedule_.labelling(0)) {
      labelled[kernel] += times;
      const NameId op = names_.intern(kernel == "backward" ? "MmBackward0" : "aten::mm");
      schedule_.add(record::Labels{.operators = {{.name = op}}, .calls = {{}}}, names_);
    } else if (schedule_.tracing()) {
      timed[kernel] += times;
    }
    if (schedule_.tracing()) schedule_.add(0, activity, names_, now_);
    idle(each * times);
  }
  void idle(Nanoseconds time) {
    note_window();
    schedule_.advance(now_ += time, hold);
    note_window();
  }

  Schedule& schedule() { return schedule_; }
  std::vector<Interval> windows;  // the last one may be open, and then ends now
  bool hold = false;
  bool labels = false;
  std::map<std::string, int> labelled, timed;  // launches of each kernel

 private:
  void note_window() {
    if (schedule_.tracing() && !was_tracing_) windows.push_back({now_, now_});
    if (was_tracing_) windows.back().end = now_;
    was_tracing_ = schedule_.tracing();
  }

  Nanoseconds now_;
  Schedule schedule_;
  StringPool names_;
  bool was_tracing_ = false;
};

TEST(Schedule, ADayLongJobGetsItsFirstWindowAtOnceAndFewAfterIt) {
  Job job;
  job.steps_until(86'400 * kSecond, 50 * kMillisecond, 500);
  EXPECT_EQ(job.windows.front().start, kLaunch);
  EXPECT_GE(job.windows.size(), 10);
  EXPECT_LE(job.windows.size(), 15);
  for (const Interval& window : job.windows) EXPECT_LT(window.length(), 3 * kSecond);
}

TEST(Schedule, EveryWindowHoldsThreeStepsHoweverLongTheyAre) {
  for (const Nanoseconds step : {kMillisecond, 300 * kMillisecond, 3 * kSecond, 10 * kSecond}) {
    Job job;
    job.steps_until(400 * kSecond, step);
    ASSERT_GE(job.windows.size(), 3);
    job.windows.pop_back();
    for (const Interval& window : job.windows) EXPECT_GE(window.length(), 4 * step) << step;
  }
}

TEST(Schedule, TheFirstWindowOutlastsLoadingAndCompiling) {
  Job job;
  job.run("initialize", kMillisecond, 200);
  job.idle(300 * kSecond);
  job.steps_until(303 * kSecond, 10 * kMillisecond);
  ASSERT_EQ(job.windows.size(), 1);
  EXPECT_GT(job.windows[0].end, kLaunch + 301 * kSecond);
  EXPECT_FALSE(job.schedule().tracing());
  EXPECT_NEAR(job.schedule().take_step().value(), 10 * kMillisecond, kMillisecond);
}

TEST(Schedule, AWindowEndsEvenIfTheProgramNeverSettles) {
  Job job;
  for (int i = 0; i < 600; ++i) job.run("tuning" + std::to_string(i), kMicrosecond, 1000);
  EXPECT_FALSE(job.schedule().tracing());
}

TEST(Schedule, NodesThatStartedApartOpenLaterWindowsTogether) {
  Job early, late({}, kLaunch + 2 * kSecond);
  for (Job* job : {&early, &late}) job->steps_until(1000 * kSecond, 50 * kMillisecond, 500);
  ASSERT_EQ(early.windows.size(), late.windows.size());
  for (std::size_t i = 1; i < early.windows.size(); ++i) {
    EXPECT_LT(std::abs(early.windows[i].start - late.windows[i].start), kSecond / 2);
  }
}

TEST(Schedule, AWindowWaitsForTheSampler) {
  Job job;
  job.hold = true;
  job.steps_until(5 * kSecond, 10 * kMillisecond);
  EXPECT_TRUE(job.schedule().tracing());
  job.hold = false;
  job.idle(1);
  EXPECT_FALSE(job.schedule().tracing());
}

TEST(Schedule, DelayAndDurationGiveOneWindowWhateverIsRequestedBeforeIt) {
  Job job({.delay = 10 * kSecond, .duration = 2 * kSecond});
  job.schedule().request();
  job.steps_until(500 * kSecond, 50 * kMillisecond);
  ASSERT_EQ(job.windows.size(), 2);
  EXPECT_NEAR(job.windows[1].start - kLaunch, 10 * kSecond, 250 * kMillisecond);
  EXPECT_NEAR(job.windows[1].length(), 2 * kSecond, 100 * kMillisecond);
}

TEST(Schedule, EachWindowLabelsAFewStepsAndThenTimesOthers) {
  for (const Nanoseconds step : {20 * kMillisecond, 3 * kSecond}) {
    Job job;
    job.labels = true;
    while (job.windows.size() < 3) job.schedule().tracing() ? job.step(step, 500) : job.idle(kSecond);
    EXPECT_GE(job.labelled["optimizer"], 2 * 2) << step;
    EXPECT_LE(job.labelled["optimizer"], 2 * std::max<Nanoseconds>(6, 700 * kMillisecond / step)) << step;
    EXPECT_GE(job.timed["optimizer"], 2 * 4) << step;
  }
}

TEST(Schedule, AWindowWaitsForAnOptimizerThatComesOnlyAfterManyBatches) {
  Job job;
  job.labels = true;
  for (int batch = 1; job.schedule().tracing(); ++batch) {
    job.run("forward", 50 * kMicrosecond, 400);
    job.run("backward", 50 * kMicrosecond, 400);
    if (batch % 64 == 0) job.run("adam", kMicrosecond, 1, "Optimizer.step#Adam.step");
  }
  EXPECT_GE(job.labelled["adam"], 1);
  EXPECT_GE(job.timed["adam"], 4);
}

TEST(Schedule, TraceAllNeverRests) {
  Job job({.trace_all = true});
  job.steps_until(30 * kSecond, 10 * kMillisecond);
  EXPECT_EQ(job.windows.size(), 1);
  EXPECT_TRUE(job.schedule().tracing());
}

}  // namespace
}  // namespace gpuwhy::run
