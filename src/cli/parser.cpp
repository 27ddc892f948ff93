#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <span>
#include <sstream>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"

namespace gpuwhy {
namespace {

double number_for(const Option& option, const std::string& text, bool whole) {
  const std::optional<double> value = parse_number(text);
  const bool in_range = value && (*value > 0 || (*value == 0 && option.allow_zero));
  if (in_range && (!whole || (*value == std::floor(*value) && *value < 9e18))) return *value;
  throw bad_value(
      option.names, text,
      fmt::format("give a {}number {}", whole ? "whole " : "", option.allow_zero ? "of 0 or more" : "above 0"));
}

// In `--html --kernels`, the name was forgotten.
const std::string& text_for(const Option& option, const std::string& text) {
  const bool is_path = option.value_name == "FILE" || option.value_name == "FOLDER" || option.value_name == "PATH";
  if (!is_path || text.size() < 2 || !text.starts_with('-')) return text;
  throw Error(fmt::format("{} needs a {}, and {} looks like a flag", option.names, lower(option.value_name), text),
              fmt::format("put the name right after it; if that is the name, write ./{}", text));
}

struct AddOption {
  CLI::App& app;
  const Option& option;

  CLI::Option* operator()(bool* flag) const { return app.add_flag(option.names, *flag, option.help); }
  CLI::Option* operator()(std::vector<std::string>* words) const {
    CLI::Option* added = app.add_option(option.names, *words, option.help);
    return option.names.starts_with('-') ? added->allow_extra_args(false) : added;
  }
  template <typename T>
  CLI::Option* operator()(std::optional<T>* value) const {
    const auto store = [value, described = &option](const std::string& text) {
      if constexpr (std::is_same_v<T, std::string>) {
        *value = text_for(*described, text);
      } else {
        *value = static_cast<T>(number_for(*described, text, std::is_integral_v<T>));
      }
    };
    return app.add_option_function<std::string>(option.names, store, option.help);
  }
};

void add_command(CLI::App& parent, const Command& command, const Command*& chosen) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  for (const Option& option : command.options) {
    std::visit(AddOption{app, option}, option.target)->type_name(option.value_name)->required(option.required);
  }
  app.footer(command.examples.empty() ? "" : "Examples:\n  " + join(command.examples, "\n  "));
  app.preparse_callback([&chosen, &command](std::size_t) { chosen = &command; });
  for (const Command& subcommand : command.subcommands) add_command(app, subcommand, chosen);
  if (!command.subcommands.empty()) app.require_subcommand(command.run ? 0 : 1, 1);
}

bool takes_trailing(const std::vector<Command>& commands, const std::vector<std::string>& words, std::size_t at) {
  for (const Command& command : commands) {
    if (at < words.size() && command.name == words[at]) {
      return command.trailing != nullptr || takes_trailing(command.subcommands, words, at + 1);
    }
  }
  return false;
}

Error usage_error(const Command& command, const std::vector<std::string>& words, const std::string& cause) {
  const bool named = words.size() > 1 && !words[1].starts_with('-');
  if (command.subcommands.empty()) return {cause, fmt::format("see gpuwhy {} --help", words[0])};
  std::vector<std::string> names;
  names.reserve(command.subcommands.size());
  for (const Command& subcommand : command.subcommands) names.push_back(subcommand.name);
  return {named ? fmt::format("\"{}\" is not a command of gpuwhy {}", words[1], command.name) : cause,
          fmt::format("use one of {}; see gpuwhy {} --help", join(names, ", "), command.name)};
}

// `run` takes a file after --json and its like, so people give one to the commands that print.
Error with_redirection(const Error& error, const Command& command, std::span<const std::string> words) {
  for (const Option& option : command.options) {
    const bool prints = option.names == "--json" || option.names == "--csv" || option.names == "--markdown";
    if (!prints || !std::holds_alternative<bool*>(option.target)) continue;
    const auto flag = std::ranges::find(words, option.names);
    if (words.end() - flag < 2) continue;
    const std::string& file = flag[1];
    const std::string extension = option.names == "--markdown" ? ".md" : "." + option.names.substr(2);
    if (!file.ends_with(extension) || !contains(error.what(), file)) continue;
    return {error.what(),
            fmt::format("{0}\n{1} takes no file; to save what it prints: {1} > {2}", error.remedy(), *flag, file),
            error.code()};
  }
  return error;
}

}  // namespace

Error bad_value(std::string_view flag, std::string_view text, std::string remedy) {
  return {fmt::format("{} cannot be \"{}\"", flag, text), std::move(remedy)};
}

int dispatch(const std::vector<Command>& commands, std::vector<std::string> arguments) {
  CLI::App app("How much of the GPU did useful work, where the rest went, and which fix buys the most.", "gpuwhy");
  app.set_version_flag("--version", fmt::format("gpuwhy {}", version()));
  app.require_subcommand(0, 1);
  const Command* chosen = nullptr;
  std::vector<std::string> examples;
  for (const Command& command : commands) {
    add_command(app, command, chosen);
    if (!command.examples.empty()) examples.push_back(command.examples.front());
  }
  app.footer("Examples:\n  " + join(examples, "\n  "));

  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.insert(std::ranges::find(arguments, "--"), "--help");
  }
  std::vector<std::string> trailing;
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes != arguments.end() && takes_trailing(commands, arguments, 0)) {
    trailing.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  const std::string first = arguments.empty() ? "" : arguments.front();
  const std::vector<std::string> words = arguments;
  std::ranges::reverse(arguments);  // CLI11 takes them from the back
  try {
    app.parse(arguments);
  } catch (const CLI::Success& help) {
    std::ostringstream text;
    const int status = app.exit(help, text);
    print_result(text.str());
    return status;
  } catch (const CLI::ParseError& error) {
    if (chosen != nullptr) throw with_redirection(usage_error(*chosen, words, error.what()), *chosen, words);
    throw Error(fmt::format("\"{}\" is not a command", first), "see gpuwhy --help; to read a file: gpuwhy report FILE");
  }
  if (chosen == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    return static_cast<int>(Exit::bad_input);
  }
  if (chosen->trailing != nullptr) *chosen->trailing = std::move(trailing);
  try {
    return chosen->run();
  } catch (const Error& error) {
    // In `report --json trace.json`, the file is the input.
    throw with_redirection(error, *chosen, std::span(words).subspan(std::min<std::size_t>(words.size(), 2)));
  }
}

}  // namespace gpuwhy
