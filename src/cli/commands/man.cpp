// The manual page, written from the commands' own descriptions.
#include "base/format.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"

namespace gpuwhy {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // so that a leading dot is no request
  for (const char c : text) escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : std::string(1, c);
  return escaped;
}

std::string section_of(const Command& command, const std::string& parent) {
  const std::string name = parent + " " + command.name;
  std::string text = fmt::format(".SS \"{}\"\n{}.\n", roff(name), roff(command.summary));
  for (const Option& option : command.options) {
    const std::string value = option.value_name.empty() ? "" : " \\fI" + roff(option.value_name) + "\\fR";
    text += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(option.names), value, roff(option.help));
  }
  if (!command.examples.empty()) {
    text += ".PP\n.EX\n";
    for (const std::string& example : command.examples) text += roff(example) + "\n";
    text += ".EE\n";
  }
  for (const Command& subcommand : command.subcommands) text += section_of(subcommand, name);
  return text;
}

std::string manual() {
  std::string text = fmt::format(R"(.TH GPUWHY 1 "" "gpuwhy {}"
.SH NAME
gpuwhy \- how much of the GPU did useful work, where the rest went, and which fix buys the most
.SH SYNOPSIS
.B gpuwhy
.I COMMAND
.RI [ OPTION ...]
.SH COMMANDS
)",
                                 version());
  for (const Command& command : all_commands()) text += section_of(command, "gpuwhy");
  return text + R"(.SH EXIT STATUS
0 on success, 1 when a gate fails, 2 for bad usage or input, 3 when there is no usable GPU or service.
.B gpuwhy run
exits as its program does.
.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off.
)";
}

}  // namespace

Command man_command() {
  return {.name = "man", .summary = "Print the manual page", .examples = {"gpuwhy man | man -l -"}, .run = [] {
            print_result(manual());
            return 0;
          }};
}

}  // namespace gpuwhy
