#pragma once

#include <map>
#include <string>

#include "inject/cupti_api.hpp"
#include "record/records.hpp"

namespace gpuwhy::inject {

// One API's calls, by CUPTI's id.
struct CallNames {
  std::map<CUpti_CallbackId, std::string> wanted;  // worth their cost: launches, copies, waits and allocations
  std::vector<CUpti_CallbackId> unwanted;
};
CallNames sort_calls(const CuptiApi& cupti, CUpti_CallbackDomain domain);

// What turns CUPTI's time into the wall clock's. Nothing if a profiler has given CUPTI a clock of its own.
std::optional<std::uint64_t> clock_offset(const CuptiApi& cupti);

// CUPTI records a kind of call twice once its tracing was switched off during one, as during a long wait.
bool repeats_call(const CUpti_Activity& record, const CUpti_Activity* previous);

// Turns CUPTI's activity records into ours, in the outbox.
class Translator {
 public:
  explicit Translator(const CuptiApi& cupti);

  const CallNames& runtime_calls() const { return runtime_calls_; }
  const CallNames& driver_calls() const { return driver_calls_; }

  // False for work that has no timestamps, because it has not finished or CUPTI had no room for them.
  bool add(const CUpti_Activity& activity) const;

 private:
  template <typename Record>
  bool add_work(const Record& from, record::KernelOrCopy work, std::string_view name) const;
  void add_call(const CUpti_ActivityAPI& call, const CallNames& names) const;

  CallNames runtime_calls_;
  CallNames driver_calls_;
  std::uint64_t clock_offset_ = 0;
};

}  // namespace gpuwhy::inject
