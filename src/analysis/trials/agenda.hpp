// Which action to try next: the user's in their order, or else the plan's.
#pragma once

#include <map>
#include <set>

#include "analysis/trials/search.hpp"

namespace gpuwhy {

struct Prospect {
  Action action;
  std::optional<double> predicted_saving;
  std::vector<Action> after;  // the kept actions that it is to stand on
};

// What is known of the program with the actions kept so far.
struct Standing {
  std::vector<Action> kept;
  ProgramRun run;
  Measured measured;
};

class Agenda {
 public:
  explicit Agenda(const SearchOptions& options) : options_(options) {}

  // Without a new plan, what is left of the last one stays, but its predictions no longer hold.
  void replan(const std::optional<Report>& report, const Standing& standing);
  // Nothing when all are tried.
  std::optional<Prospect> take(const Standing& standing);
  // It cannot work here, so no later plan brings it back.
  void rule_out(ActionId id) { ruled_out_.insert(id); }

 private:
  // The step that a plan predicted for an action that compiles.
  struct Promise {
    std::vector<Action> after;
    double step_ns = 0;
  };

  std::optional<Prospect> go_back(const Standing& standing);
  Action with_parameters(ActionId id, const Standing& standing) const;
  bool is_worth_trying(const PlanEntry& entry, const Standing& standing) const;

  const SearchOptions& options_;
  std::vector<PlanEntry> plan_;
  bool predicts_ = false;
  Dtype half_ = Dtype::bfloat16;
  std::size_t taken_ = 0;
  std::map<ActionId, Prospect> tried_;
  std::set<ActionId> ruled_out_;
  std::map<ActionId, std::vector<Promise>> promises_;
  std::optional<ActionId> last_;
};

}  // namespace gpuwhy
