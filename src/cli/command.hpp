// Commands are described as data. Only parser.cpp includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.hpp"

namespace gpuwhy {

struct Option {
  // "-o,--output" is a flag or an option; a bare name such as "PATH" is positional.
  std::string names;
  std::string value_name;  // "FILE", "N"; empty for flags and positionals
  std::string help;
  // Must outlive the command: keep it in a shared_ptr that `run` captures. Numbers must be positive and finite.
  std::variant<bool*, std::optional<std::string>*, std::optional<double>*, std::optional<std::int64_t>*,
               std::vector<std::string>*>
      target;
  bool required = false;
  bool allow_zero = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  // whole command lines
  std::vector<Option> options;
  std::vector<Command> subcommands;
  // If set, receives the words after "--", untouched.
  std::vector<std::string>* trailing = nullptr;
  std::function<int()> run;  // returns the exit status; throws Error
};

// Every command, in the order of the help.
std::vector<Command> all_commands();

// Parses the arguments and runs the command that they name.
int dispatch(const std::vector<Command>& commands, std::vector<std::string> arguments);

// The error for a flag whose value is refused.
Error bad_value(std::string_view flag, std::string_view text, std::string remedy);

// Writes a result, unbuffered. Throws Error if that fails.
void print_result(std::string_view text, std::FILE* stream = stdout);
// Writes "gpuwhy: TEXT" to stderr, as printable text.
void print_notice(std::string_view text);

}  // namespace gpuwhy
