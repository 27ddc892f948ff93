#include "capture/trial/tracing_job.hpp"

#include "capture/run/session.hpp"

namespace gpuwhy::trial {

void trace_once(bool now, const std::string& recording, std::vector<std::string> command) {
  constexpr Nanoseconds kNever = 1'000'000'000 * kSecond;
  record::Writer writer(recording, record::Writer::Earlier::spare);
  writer.add(record::start_record());
  run::Session session({.command = std::move(command),
                        .windows = {.delay = now ? std::nullopt : std::optional(kNever), .one_for_plan = true},
                        .notify = [](const std::string&) {}},
                       writer);
  if (session.started()) session.record();
  if (session.running()) _exit(0);
  session.exit_as_program();
}

}  // namespace gpuwhy::trial
