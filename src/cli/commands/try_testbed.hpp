// Runs the search's trials on this host, and shows its progress on stderr.
#pragma once

#include "analysis/trials/search.hpp"
#include "capture/trial/trial.hpp"
#include "cli/flags/report_flags.hpp"

namespace gpuwhy {

class HostTestbed final : public Testbed {
 public:
  HostTestbed(std::vector<std::string> command, bool has_gpu);

  RunResult run(const RunOrder& order) override;
  bool can_plan() const override { return has_gpu_; }
  double seconds() const override;
  bool interrupted() const override { return interruption_.came(); }
  void judged(const Trial& trial) override;

 private:
  void tell(const std::string& text) const;

  std::vector<std::string> command_;
  bool has_gpu_;
  Nanoseconds start_;
  trial::Interruption interruption_;
};

}  // namespace gpuwhy
