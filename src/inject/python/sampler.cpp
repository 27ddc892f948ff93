#include "inject/python/sampler.hpp"

#include <thread>

#include "inject/labels/per_thread.hpp"
#include "inject/marks.hpp"

namespace gpuwhy::inject {

struct StackSampler::Watch {
  StackSampler* sampler = nullptr;
  Address state = 0;

  ~Watch() {
    const std::scoped_lock lock(label_box().mutex());
    if (sampler != nullptr) sampler->threads_.erase(this_thread());
  }
};

void StackSampler::watch_this_thread(Address state) {
  Watch& watch = per_thread<Watch>();
  if (state == 0 || state == watch.state) return;
  watch.sampler = this;
  threads_[this_thread()] = watch.state = state;
}

void StackSampler::set_running(bool running) {
  if (running == (turn_ % 2 == 1)) return;
  const std::uint64_t turn = ++turn_;
  if (running) std::thread([this, turn] { sample_while(turn); }).detach();
}

void StackSampler::sample_while(std::uint64_t turn) noexcept try {
  constexpr std::size_t kMostUnsent = 100'000;
  LabelBox& box = label_box();
  std::map<std::uint32_t, PythonStacks::Trail> trails;
  while (turn_ == turn) {
    std::unique_lock lock(box.mutex());
    const std::map<std::uint32_t, Address> threads = threads_;
    lock.unlock();
    std::erase_if(trails, [&](const auto& entry) { return !threads.contains(entry.first); });
    for (const auto& [thread, state] : threads) {
      try {
        Memory memory(Memory::Access::checked);
        const Nanoseconds now = wall_time();
        stacks_.walk(state, memory, trails[thread]);
        const std::scoped_lock again(box.mutex());
        if (box.is_full() || box.unsent().samples.size() >= kMostUnsent) continue;
        const LabelId frame = stacks_.resolve(memory, trails[thread]);
        if (frame != 0) box.unsent().samples.push_back({{now}, thread, frame});
      } catch (const Unreadable&) {
        continue;  // it returned from a function meanwhile
      }
    }
    // Many threads take turns, so that the cost stays that of a few.
    std::this_thread::sleep_for(std::chrono::nanoseconds(record::kSampleInterval) * (1 + threads.size() / 4));
  }
} catch (const std::exception&) {
  return;  // out of memory, which costs the samples
}

}  // namespace gpuwhy::inject
