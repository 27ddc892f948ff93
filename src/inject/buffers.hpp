#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <set>
#include <thread>

namespace gpuwhy::inject {

// The buffers that CUPTI fills with records. Any thread may call it.
//
// A thread of the program asks for one as it leaves a call into CUDA. That makes lending the one place where such a
// thread can be held while it is known to be in no launch. The first to ask after kernels are switched off may be the
// exception: a launch that began earlier asks from inside, for its kernel's record.
class Buffers {
 public:
  void lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
  bool is_ours(std::uint8_t* buffer) const;
  void take_back(std::uint8_t* buffer);
  std::size_t lent_bytes() const;

  // From now on a buffer takes one record, so that a thread has to ask after each call.
  void lend_singly();
  // Holds each other thread that asks after the first, for a bounded time. Returns once the launching ones are held, or
  // none comes.
  void hold_threads();
  // Undoes both.
  void let_go();

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::uint8_t*> lent_;
  std::thread::id switcher_;  // who called lend_singly, or none
  bool asked_ = false;        // by another thread, since then
  bool holding_ = false;
  int held_ = 0;
};

}  // namespace gpuwhy::inject
