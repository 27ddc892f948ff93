#include <sched.h>
#include <unistd.h>

#include <memory>

#include "analysis/trials/switches.hpp"
#include "base/format.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "capture/doctor.hpp"
#include "capture/trial/file_calls.hpp"
#include "cli/command.hpp"
#include "cli/commands/try_testbed.hpp"
#include "cli/flags/output_paths.hpp"
#include "present/trials/tryout.hpp"

namespace gpuwhy {
namespace {

constexpr const char* kUsualRecipe = "gpuwhy.recipe.json";
constexpr std::string_view kWhatIsHeldBack =
    "gpuwhy runs your program several times, for a few steps each. What it writes, renames or deletes goes to scratch, "
    "and experiment trackers and uploads to the Hugging Face Hub are off. gpuwhy cannot hold back what the program "
    "sends "
    "over the network or has another service do, such as writing to S3 or a database. Caches of downloads and compiled "
    "code fill as usual. Ctrl-C gives the results so far.";

struct TryFlags {
  std::vector<std::string> command;
  std::vector<std::string> before_dashes;
  std::optional<std::string> only, output, json;
  std::optional<double> budget;
  bool keep_precision = false;
};

std::int64_t usable_cores() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
}

SearchOptions options_of(const TryFlags& flags) {
  SearchOptions options{.keep_precision = flags.keep_precision, .cores = usable_cores()};
  options.budget_s = flags.budget.value_or(options.budget_s);
  if (!flags.only) return options;
  options.only.emplace();
  for (const std::string_view name : split(*flags.only, ',')) {
    const ActionId id = automatic_action(trim(name));
    if (std::ranges::count(*options.only, id) == 0) options.only->push_back(id);
  }
  return options;
}

// Where the recipe may go. A folder that cannot be written to is no reason not to try.
std::optional<std::string> check_outputs(const TryFlags& flags) {
  const bool has_recipe = flags.output || access(".", W_OK) == 0;
  const std::string recipe = flags.output.value_or(kUsualRecipe);
  if (has_recipe) check_output_path("-o", recipe, OutputForm::recipe);
  if (flags.json) check_output_path("--json", *flags.json, OutputForm::trials);
  if (flags.json && has_recipe && same_file(*flags.json, recipe)) {
    throw Error("the recipe and --json both name " + recipe, "give each its own file");
  }
  return has_recipe ? std::optional(recipe) : std::nullopt;
}

int try_program(const TryFlags& flags) {
  if (flags.command.empty() || !flags.before_dashes.empty()) {
    throw Error("the program to try must come after --", "for example: gpuwhy try -- python train.py");
  }
  const SearchOptions options = options_of(flags);
  std::optional<std::string> recipe = check_outputs(flags);
  std::FILE* stream = result_stream({recipe, flags.json});
  if (trial::works_elsewhere(flags.command[0])) {
    throw Error(fmt::format("{} has the work done elsewhere, where gpuwhy cannot guard your files", flags.command[0]),
                "put gpuwhy try inside it, on the host and in the container that the program runs in");
  }
  if (!run::find_program(flags.command[0])) {
    print_notice(flags.command[0] + ": command not found");
    return run::kNotFound;
  }
  run::reserve_standard_streams();
  const bool can_plan = has_gpu();
  if (!can_plan && !options.only) {
    throw Error("there is no GPU, so there is no plan to follow",
                "name the actions to try, as in --only loader_workers,compile; gpuwhy doctor says what is missing",
                Exit::unavailable);
  }
  std::fputs(paragraph(Console::of(stderr), Tone::dim, kWhatIsHeldBack).c_str(), stderr);
  HostTestbed testbed(flags.command, can_plan);
  const Tryout tryout = search(options, testbed);

  // Minutes of measuring are not lost to one output that cannot be written.
  std::optional<Error> failure;
  const auto save = [&](std::optional<std::string>& path, const std::string& content) {
    try {
      if (path) write_file(*path, content);
    } catch (const Error& error) {
      failure = error;
      path.reset();
    }
  };
  if (tryout.best || flags.output) save(recipe, recipe_json(tryout));
  std::optional<std::string> json = flags.json;
  save(json, tryout_json(tryout, flags.command));
  std::fputs("\n", stderr);
  print_result(tryout_text(tryout, flags.command, recipe, Console::of(stream)), stream);
  if (failure) throw Error(*failure);
  return 0;
}

}  // namespace

Command try_command() {
  const auto flags = std::make_shared<TryFlags>();
  Command command{
      "try",
      "Apply the fixes to an unmodified PyTorch program, measure each, and print the lines that keep them",
      {"gpuwhy try -- python train.py", "gpuwhy try --keep-precision -- torchrun --nproc-per-node 8 train.py",
       "gpuwhy try --only loader_workers,compile -- python train.py"}};
  command.options = {
      {"COMMAND", "", "The program and its arguments, after --", &flags->before_dashes},
      {"--only", "ACTION,...", "Try these, in this order, in the place of the plan's; needs no GPU", &flags->only},
      {"--keep-precision", "", "Leave out the actions that lower precision", &flags->keep_precision},
      {"--budget", "SECONDS", "Give the results so far after this long (default: 600)", &flags->budget},
      {"-o,--output", "RECIPE", "The recipe for run --apply (default: gpuwhy.recipe.json, if anything is kept)",
       &flags->output},
      {"--json", "FILE", "Also write the results as JSON", &flags->json},
  };
  command.trailing = &flags->command;
  command.run = [flags] { return try_program(*flags); };
  return command;
}

}  // namespace gpuwhy
