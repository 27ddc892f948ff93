#include "capture/doctor.hpp"

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "cli/command.hpp"
#include "present/doctor.hpp"

namespace gpuwhy {

Command doctor_command() {
  const auto json = std::make_shared<bool>(false);
  Command command{"doctor", "Check what can be measured on this host, and how to unlock the rest", {"gpuwhy doctor"}};
  command.options = {{"--json", "", "Print JSON", json.get()}};
  command.run = [json] {
    const std::vector<SourceCheck> checks = check_sources();
    print_result(*json ? checks_json(checks) : render_checks(checks, Console::of(stdout)));
    const auto has_gpu = [](const SourceCheck& check) { return check.source == "nvml" && check.works; };
    return static_cast<int>(std::ranges::any_of(checks, has_gpu) ? Exit::success : Exit::unavailable);
  };
  return command;
}

}  // namespace gpuwhy
