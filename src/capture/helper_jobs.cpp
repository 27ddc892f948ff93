#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "capture/helper.hpp"
#include "capture/nvidia/cupti/sampler_wire.hpp"
#include "capture/probes.hpp"
#include "capture/run/injection.hpp"
#include "capture/run/nvml_helper.hpp"
#include "capture/trial/keeper.hpp"
#include "capture/trial/tracing_job.hpp"

namespace gpuwhy {

void run_helper(const std::vector<std::string>& job) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "gpuwhy-helper");
  const rlimit no_core{0, 0};  // it would land in the user's folder
  setrlimit(RLIMIT_CORE, &no_core);
  run::refuse_injection();
  if (job.size() > 2 && job[0] == trial::kKeeperJob) trial::keep(job[1], {job.begin() + 2, job.end()});
  if (job.size() > 2 && (job[0] == trial::kTraceNowJob || job[0] == trial::kTraceLaterJob)) {
    trial::trace_once(job[0] == trial::kTraceNowJob, job[1], {job.begin() + 2, job.end()});
  }
  Channel parent{Descriptor(STDIN_FILENO)};
  if (job.size() == 2 && job[0] == sampler::kJob) sampler::serve(parent, job[1]);
  if (job.size() == 1 && job[0] == probe::kNvmlJob) probe::nvml(parent);
  if (job.size() == 1 && job[0] == probe::kTracingJob) probe::tracing(parent);
  if (job.size() == 1 && job[0] == run::kPollingJob) run::serve_polls(parent);
  _exit(0);  // the libraries' own clean-up may hang
}

}  // namespace gpuwhy
