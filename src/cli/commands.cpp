#include "cli/command.hpp"

namespace gpuwhy {

// Each is defined in the file of its name.
Command bench_command();
Command completions_command();
Command demo_command();
Command diff_command();
Command fleet_command();
Command doctor_command();
Command gemm_command();
Command report_command();
Command man_command();
Command mfu_command();
Command run_command();
Command serve_command();
Command top_command();
Command try_command();

std::vector<Command> all_commands() {
  return {run_command(),    try_command(),   report_command(),      diff_command(), top_command(),
          serve_command(),  fleet_command(), mfu_command(),         gemm_command(), bench_command(),
          doctor_command(), demo_command(),  completions_command(), man_command()};
}

}  // namespace gpuwhy
