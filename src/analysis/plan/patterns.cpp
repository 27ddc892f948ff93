#include "analysis/plan/patterns.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace gpuwhy {
namespace {

using Launches = std::span<const Launch>;

constexpr double kMostUsualReads = 4;  // in a step: the loss, some metrics and a scaler's check
constexpr double kFewestNanChecks = 8;
constexpr int kFewestExperts = 4;

bool mixes_tokens(const Launch& launch) {
  return launch.kernel->category == Category::attention || launch.kernel->category == Category::softmax;
}

// The grids of norms and activations follow the number of rows, and not the length of a cache.
std::optional<Token> token_in(const Account& account, Launches launches, Run run) {
  Token token;
  for (std::size_t i = run.first; i < run.last; ++i) {
    const Launch& launch = launches[i];
    if (launch.does_math()) token.model = {token.model.last == 0 ? i : token.model.first, i + 1};
    const bool by_row = launch.kernel->category == Category::norm || launch.role() == Role::activation ||
                        launch.role() == Role::row_mean;
    if (by_row && launch.event.geometry != kNone)
      token.rows += account.timeline.recording().geometries[launch.event.geometry].blocks();
  }
  const Launches model = launches.subspan(token.model.first, token.model.last - token.model.first);
  return std::ranges::any_of(model, mixes_tokens) ? std::optional(token) : std::nullopt;
}

Generation find_generation(const Account& account, Launches launches) {
  Generation generation;
  std::vector<Token>& tokens = generation.tokens;
  for (std::size_t i = 0, first = 0; i < launches.size(); ++i) {
    if (!chooses_token(
            i, launches.size(), [&](std::size_t at) -> auto& { return *launches[at].kernel; }))
      continue;
    if (const auto token = token_in(account, launches, {first, i})) tokens.push_back(*token);
    first = i + 1;
  }
  if (tokens.size() < 3) return {};
  std::size_t grew = 0, same = 0;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    grew += tokens[i].rows > tokens[i - 1].rows && tokens[i].rows < 2 * tokens[i - 1].rows;
    same += tokens[i].rows == tokens[i - 1].rows;
  }
  generation.cached = grew <= same;
  const double fewest = std::ranges::min(std::span(tokens).subspan(1), {}, &Token::rows).rows;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const double before = tokens[i == 0 ? tokens.size() - 1 : i - 1].rows;
    tokens[i].opens = generation.cached ? tokens[i].rows > fewest : i > 0 && tokens[i].rows < before;
  }
  return generation;
}

// Anomaly mode asks of each gradient whether any element differs from itself, and waits for the answer.
std::vector<Run> find_nan_checks(const Account& account, const Script& script) {
  const std::vector<Launch>& launches = script.launches;
  std::vector<Run> checks;
  for (std::size_t i = 2; i < launches.size(); ++i) {
    if (!launches[i].reads_back() || launches[i - 1].role() != Role::any) continue;
    const std::size_t first = i - (i > 2 && launches[i - 2].event.kind == EventKind::memset ? 3 : 2);
    const Pass pass = account.timeline.site(launches[i].site).pass;
    if (launches[first].role() == Role::compare && (pass == Pass::backward || pass == Pass::unknown))
      checks.push_back({first, i + 1});
  }
  return static_cast<double>(checks.size()) >= kFewestNanChecks * script.steps() ? checks : std::vector<Run>();
}

// Between a router and the next attention, each expert selects its tokens, gathers them, multiplies and scatters. The
// backward pass does the same without the router and the selection. A detector selects too, but around convolutions.
void find_expert_loops(Launches launches, Patterns& patterns) {
  constexpr std::size_t kLongestExpert = 64;  // launches between two that index
  Run loop;
  int rounds = 0, selections = 0;
  bool multiplied = false, routed = false;
  for (std::size_t i = 0; i <= launches.size(); ++i) {
    if (i == launches.size() || launches[i].kernel->category == Category::attention ||
        (mixes_tokens(launches[i]) && (!routed || loop.last > 0)) ||
        launches[i].work->category == Category::convolution || (loop.last > 0 && i > loop.last + kLongestExpert)) {
      if (rounds >= kFewestExperts) patterns.expert_loops.push_back(loop);
      if (rounds >= kFewestExperts && selections >= kFewestExperts && routed) patterns.experts += rounds;
      loop = {};
      rounds = selections = 0;
      multiplied = routed = false;
      continue;
    }
    const Role role = launches[i].role();
    routed = routed || (rounds < kFewestExperts && (role == Role::top_k || role == Role::argmax));
    multiplied = multiplied || (loop.last > 0 && launches[i].does_math());
    if (role != Role::select && role != Role::gather && role != Role::scatter) continue;
    selections += role == Role::select;
    rounds += std::exchange(multiplied, false);
    loop = {loop.last == 0 ? i : loop.first, i + 1};
  }
  if (patterns.experts == 0) patterns.expert_loops.clear();
}

// Recordings do not identify buffers, so a round trip is a download and an upload of the same size. None counts if
// kernels hide them all.
std::vector<std::size_t> find_round_trips(const Script& script) {
  const std::vector<Launch>& launches = script.launches;
  std::map<std::pair<std::uint64_t, EventKind>, double> counts;
  for (const Launch& launch : launches) {
    if (launch.is_bulk_copy() && launch.event.bytes > 0) ++counts[{launch.event.bytes, launch.event.kind}];
  }
  std::vector<std::size_t> copies;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const auto count = [&](EventKind kind) { return counts[{launches[i].event.bytes, kind}]; };
    if (launches[i].is_bulk_copy() &&
        script.recurs(std::min(count(EventKind::copy_to_host), count(EventKind::copy_to_device))))
      copies.push_back(i);
  }
  const bool exposed = std::ranges::any_of(copies, [&](std::size_t i) { return launches[i].gpu_ns > 0; });
  return exposed ? copies : std::vector<std::size_t>();
}

}  // namespace

Patterns patterns_of(const Account& account, const Script& script, const Program& program) {
  Patterns patterns;
  if (!account.has_timeline()) return patterns;
  const std::vector<Launch>& launches = script.launches;
  if (program.trains) {
    patterns.nan_checks = find_nan_checks(account, script);
  } else if (!program.serves) {
    patterns.generation = find_generation(account, launches);
  }
  find_expert_loops(launches, patterns);
  patterns.round_trips = find_round_trips(script);

  // A result that is read back in bulk is the step's output, and decides nothing.
  constexpr std::uint64_t kLargestScalarBytes = 1024;
  const auto decides = [](const Launch& l) { return l.reads_back() && l.event.bytes <= kLargestScalarBytes; };
  const auto count = [&](auto test) { return static_cast<double>(std::ranges::count_if(launches, test)); };
  double selections = 0;
  for (std::size_t i = 0, read = 0; i < launches.size(); ++i) {
    if (launches[i].reads_back()) read = i + 1;
    selections += launches[i].role() == Role::select && read > 0 && i < read + kFurthestSelection;
  }
  const bool without_steps = script.window.steps.empty();
  const double most = without_steps ? static_cast<double>(launches.size()) / 50 : kMostUsualReads * script.steps();
  patterns.depends_on_data = 2 * selections > script.steps() || count(decides) > most;
  return patterns;
}

}  // namespace gpuwhy
