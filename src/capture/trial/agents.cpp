#include "capture/trial/agents.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <random>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/local_socket.hpp"

namespace gpuwhy::trial {
namespace {

using nlohmann::json;

constexpr std::size_t kLongestReport = std::size_t{16} << 20;
constexpr std::int64_t kRunOn = 0;

void answer(const Descriptor& socket, std::int64_t steps) {
  const std::string line = fmt::format("{}\n", steps);
  send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

std::optional<double> number_at(const json& object, const char* key) {
  return object.at(key).is_number() ? std::optional(object.at(key).get<double>()) : std::nullopt;
}

void read_steps(const json& steps, RankRun& run) {
  if (steps.at("anew")) run.step_ns.clear();
  for (const double ns : steps.at("ns")) run.step_ns.push_back(ns);
  run.kind = named_or_other<StepKind>(steps.at("kind").get<std::string>());
  run.site = {steps.at("file"), steps.at("line")};
  run.steps = steps.at("count");
  run.warm_up_ns = number_at(steps, "warm_up_ns");
  run.warm_up_steps = steps.at("warm_up_steps");
  run.peak_bytes = number_at(steps, "peak_bytes");
  run.workers = steps.at("workers");
  run.prefetched = steps.at("prefetched");
}

void read_computed(const json& computed, RankRun& run) {
  run.random_state = computed.at("random_state");
  run.computed.clear();
  for (const auto& [key, value] : computed.at("values").items()) {
    Computed& one = run.computed[key];
    one = {named_or_other<Quantity>(value.at("quantity").get<std::string>()), value.at("step")};
    for (const json& number : value.at("numbers")) one.numbers.push_back(number.is_null() ? NAN : number.get<double>());
  }
}

}  // namespace

Agents::Agents(std::function<std::int64_t(const RankRun&)> more_steps)
    : more_steps_(std::move(more_steps)),
      address_(fmt::format("gpuwhy-try-{}-{:08x}", getpid(), std::random_device()())) {
  server_ = listen_on(address_);
  if (!server_) {
    throw Error(fmt::format("cannot open a Unix socket: {}", std::strerror(errno)), "allow it in the sandbox",
                Exit::unavailable);
  }
}

std::vector<pollfd> Agents::descriptors() const {
  std::vector<pollfd> all{{server_.get(), POLLIN, 0}};
  for (const Agent& agent : agents_) all.push_back({agent.socket.get(), POLLIN, 0});
  return all;
}

void Agents::receive() {
  while (Descriptor socket{accept4(server_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    if (user_at(socket) == geteuid()) agents_.push_back({std::move(socket)});
  }
  for (Agent& agent : agents_) {
    while (agent.socket) {
      std::array<char, std::size_t{64} << 10> chunk;
      const ssize_t size = recv(agent.socket.get(), chunk.data(), chunk.size(), 0);
      if (size < 0 && errno == EAGAIN) break;
      agent.unread.append(chunk.data(), std::max<ssize_t>(size, 0));
      try {
        for (std::size_t end = 0; (end = agent.unread.find('\n')) != kNowhere; agent.unread.erase(0, end + 1)) {
          read_report(agent, agent.unread.substr(0, end));
        }
      } catch (const json::exception& error) {
        run_.error = fmt::format("gpuwhy cannot read its agent's report: {}", error.what());
        agent.socket = Descriptor();
      }
      if (size <= 0 || agent.unread.size() > kLongestReport) agent.socket = Descriptor();
    }
  }
  agents_.remove_if([](const Agent& agent) { return !agent.socket && agent.run.steps == 0; });
}

void Agents::read_report(Agent& agent, const std::string& line) {
  const json report = json::parse(line);
  run_.has_pytorch = true;
  agent.run.rank = report.value("rank", agent.run.rank);
  run_.spans_nodes = report.value("spans_nodes", false) || run_.spans_nodes;
  run_.idle_optimizer = report.value("idle_optimizer", false) || run_.idle_optimizer;
  run_.device = report.value("device", run_.device);
  // The first rank to fail is the cause of the others' failures.
  if (report.contains("error") && run_.error.empty()) {
    run_.error = report["error"];
    if (report.value("out_of_memory", false)) run_.ending = Ending::out_of_memory;
  }
  if (report.contains("steps")) read_steps(report["steps"], agent.run);
  if (report.contains("computed")) read_computed(report["computed"], agent.run);
  if (report.contains("unchanged")) agent.unchanged = report["unchanged"].get<decltype(agent.unchanged)>();
  if (report.contains("edits") && (run_.edits.empty() || agent.run.rank == 0)) {
    run_.edits.clear();
    for (const json& edit : report["edits"]) {
      run_.edits.push_back(
          {edit.at("file"), edit.at("line"), edit.at("removed"), edit.at("added"), edit.at("request")});
    }
  }
  agent.ended = report.value("ends", false) && agent.run.steps > 0;
  if (!report.value("waits", false)) return;
  const auto [grant, is_first] = grants_.try_emplace({agent.run.kind, agent.run.steps});
  if (is_first) grant->second = more_steps_(agent.run);
  agent.stopped = grant->second == 0;
  if (!agent.stopped) answer(agent.socket, grant->second);
}

bool Agents::any_stopped() const { return std::ranges::any_of(agents_, &Agent::stopped); }

bool Agents::any_ended() const { return std::ranges::any_of(agents_, &Agent::ended); }

bool Agents::all_stopped() const {
  return any_stopped() && std::ranges::all_of(agents_, [](const Agent& one) {
           return one.stopped || !one.socket || one.run.steps == 0;
         });
}

void Agents::release() {
  for (const Agent& agent : agents_) answer(agent.socket, kRunOn);
}

ProgramRun Agents::run() const {
  ProgramRun run = run_;
  // An earlier stage of a script may have called a model a few times before the one that was timed.
  std::int64_t most_steps = 1;
  for (const Agent& agent : agents_) most_steps = std::max(most_steps, agent.run.steps);
  for (const Agent& agent : agents_) {
    if (any_stopped() ? !agent.stopped : agent.run.steps < most_steps) continue;
    if (run.ranks.empty()) run.unchanged = agent.unchanged;
    std::erase_if(run.unchanged, [&](const auto& action) { return !agent.unchanged.contains(action.first); });
    run.ranks.push_back(agent.run);
  }
  std::ranges::stable_sort(run.ranks, {}, &RankRun::rank);
  return run;
}

}  // namespace gpuwhy::trial
