// Shell completions, written from the commands' own descriptions.
#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace gpuwhy {
namespace {

// What may follow a command line that begins with `prefix`.
struct Choices {
  std::string prefix;  // "bench peak "; empty for the first word
  std::string commands;
  std::string flags = "--help";
};

// Longer prefixes come first, so that the first match is the right one.
void collect(const std::string& prefix, const Command& command, std::vector<Choices>& all) {
  Choices choices{.prefix = prefix};
  for (const Command& subcommand : command.subcommands) {
    choices.commands += (choices.commands.empty() ? "" : " ") + subcommand.name;
    collect(prefix + subcommand.name + " ", subcommand, all);
  }
  for (const Option& option : command.options) {
    for (const std::string_view name : split(option.names, ',')) {
      if (name.starts_with('-')) choices.flags += " " + std::string(name);
    }
  }
  all.push_back(std::move(choices));
}

// A `case` that bash and zsh read alike. Subcommands are offered only right after their command.
std::string cases(const std::vector<Choices>& all) {
  std::string text = "  case \"$typed\" in\n";
  for (const Choices& choices : all) {
    if (!choices.commands.empty()) {
      text +=
          fmt::format("    \"{}\") commands=\"{}\" flags=\"{}\" ;;\n", choices.prefix, choices.commands, choices.flags);
    }
    text += fmt::format("    \"{}\"*) flags=\"{}\" ;;\n", choices.prefix, choices.flags);
  }
  return text + "  esac\n";
}

std::string for_bash(const std::vector<Choices>& all) {
  return R"(_gpuwhy() {
  local word=${COMP_WORDS[COMP_CWORD]} typed="" commands="" flags="" i
  for ((i = 1; i < COMP_CWORD; i++)); do typed+="${COMP_WORDS[i]} "; done
)" + cases(all) +
         R"bash(  [[ $word == -* ]] && commands=$flags
  mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
}
complete -o default -F _gpuwhy gpuwhy
)bash";
}

std::string for_zsh(const std::vector<Choices>& all) {
  return R"(#compdef gpuwhy
_gpuwhy() {
  local typed="" commands="" flags="" i
  for ((i = 2; i < CURRENT; i++)); do typed+="${words[i]} "; done
)" + cases(all) +
         R"(  [[ ${words[CURRENT]} == -* ]] && commands=$flags
  if [[ -n $commands ]]; then compadd -- ${=commands}; else _files; fi
}
if [[ ${zsh_eval_context[-1]} == loadautofunc ]]; then _gpuwhy "$@"; else compdef _gpuwhy gpuwhy; fi
)";
}

std::string for_fish(const std::vector<Choices>& all) {
  std::string text;
  for (const Choices& choices : all) {
    const auto when = [&](std::string_view rest) {
      return fmt::format(
          R"(complete -c gpuwhy -n 'string match -q "x {}{}" (string join -- " " x (commandline -opc)[2..] "")')",
          choices.prefix, rest);
    };
    if (!choices.commands.empty()) text += fmt::format("{} -f -a '{}'\n", when(""), choices.commands);
    for (const std::string_view flag : split(choices.flags, ' ')) {
      const bool is_long = flag.starts_with("--");
      text += fmt::format("{} {} {}\n", when("*"), is_long ? "-l" : "-s", flag.substr(is_long ? 2 : 1));
    }
  }
  return text;
}

}  // namespace

Command completions_command() {
  const auto shell = std::make_shared<std::optional<std::string>>();
  Command command{.name = "completions",
                  .summary = "Print completions for a shell",
                  .examples = {"source <(gpuwhy completions bash)"},
                  .options = {{"SHELL", "", "bash, zsh or fish", shell.get(), true}}};
  command.run = [shell] {
    if (*shell != "bash" && *shell != "zsh" && *shell != "fish") {
      throw Error(fmt::format("there are no completions for \"{}\"", **shell), "use bash, zsh or fish");
    }
    std::vector<Choices> all;
    collect("", {.subcommands = all_commands()}, all);
    print_result(*shell == "bash" ? for_bash(all) : *shell == "zsh" ? for_zsh(all) : for_fish(all));
    return 0;
  };
  return command;
}

}  // namespace gpuwhy
