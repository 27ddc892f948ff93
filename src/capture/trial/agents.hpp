// The agents of one trial, one in each rank. An agent runs as many steps as it was granted, reports in a line of JSON,
// and waits for the next grant. Every rank gets the answer that the first to ask got, so all stop at the same step.
#pragma once

#include <poll.h>

#include <functional>
#include <list>

#include "base/descriptor.hpp"
#include "model/trial.hpp"

namespace gpuwhy::trial {

class Agents {
 public:
  // `more_steps` says how many to grant next; 0 if there are enough. Throws Error.
  explicit Agents(std::function<std::int64_t(const RankRun&)> more_steps);

  const std::string& address() const { return address_; }
  std::vector<pollfd> descriptors() const;
  void receive();

  bool any_stopped() const;
  bool all_stopped() const;  // of those that are still stepping
  bool any_ended() const;    // by itself, after some steps
  // The stopped ones run on, untimed.
  void release();
  ProgramRun run() const;

 private:
  struct Agent {
    Descriptor socket;  // none once it has ended
    std::string unread;
    RankRun run;
    bool stopped = false;
    bool ended = false;
    std::map<std::string, std::string> unchanged;
  };

  void read_report(Agent& agent, const std::string& line);

  std::function<std::int64_t(const RankRun&)> more_steps_;
  Descriptor server_;
  std::string address_;
  std::list<Agent> agents_;
  std::map<std::pair<StepKind, std::int64_t>, std::int64_t> grants_;
  ProgramRun run_;
};

}  // namespace gpuwhy::trial
