#include "capture/trial/agent_settings.hpp"

#include <unistd.h>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace gpuwhy::trial {

run::Variables agent_variables(const AgentSettings& settings, const std::string& socket) {
  const std::string folder = own_library("python"), others = environment("PYTHONPATH");
  if (access((folder + "/sitecustomize.py").c_str(), R_OK) != 0) {
    throw Error(folder + " is missing", "install or copy gpuwhy with its lib folder", Exit::unavailable);
  }
  if (contains(folder, ":")) {
    throw Error("PYTHONPATH cannot hold " + folder, "install gpuwhy under a path without a colon", Exit::unavailable);
  }
  const auto write = [&](JsonWriter& json) {
    json.object("actions", [&] {
      for (const NamedAction& action : settings.actions) {
        json.object(action.name, [&] {
          for (const auto& parameter : action.parameters) {
            std::visit([&](const auto& value) { json.field(parameter.first, value); }, parameter.second);
          }
        });
      }
    });
    json.field("socket", if_any(socket));
    json.field("other_seeds", settings.other_seeds);
    json.field("calls_are_steps", settings.calls_are_steps);
  };
  run::Variables variables{{"PYTHONPATH", others.empty() ? folder : folder + ':' + others},
                           {"GPUWHY_AGENT", std::string(trim(json_document(write, JsonWriter::Layout::compact)))}};
  if (!socket.empty()) variables.emplace_back("PYTHONHASHSEED", environment("PYTHONHASHSEED", "0"));
  return variables;
}

}  // namespace gpuwhy::trial
