#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "capture/clock.hpp"
#include "cli/live/events.hpp"
#include "cli/live/http_server.hpp"
#include "cli/live/source_flags.hpp"
#include "present/live/metrics.hpp"

namespace gpuwhy {
namespace {

constexpr const char* kDefaultAddress = "127.0.0.1:9410";
constexpr double kDefaultEmfSeconds = 60;
constexpr int kSamplesPerProcessList = 5;

struct ServeFlags {
  SourceFlags source;
  std::optional<std::string> listen;
  std::optional<std::string> host_name;
  std::optional<std::string> kubelet_socket;
  std::optional<std::string> pod_logs;
  bool dcgm_names = false;
  bool emf = false;
  std::optional<double> emf_seconds;
};

HttpReply metrics_reply(const NodeStatus& node, bool dcgm_names) {
  Exposition out;
  add_metrics(out, node);
  if (dcgm_names) add_dcgm_metrics(out, node);
  return {200, "text/plain; version=0.0.4; charset=utf-8", out.text()};
}

// One bad GPU is no reason to restart the exporter of the others.
HttpReply health_reply(const NodeStatus& node) {
  const auto down = std::ranges::count_if(
      node.gpus, [](const GpuStatus& gpu) { return gpu.contact == Contact::silent || gpu.contact == Contact::lost; });
  const auto all = std::ssize(node.gpus);
  if (down == all) return {.status = 503, .body = "no GPU answers\n"};
  return {.body = down == 0 ? "ok\n" : fmt::format("ok, but {} of {} GPUs do not answer\n", down, all)};
}

HttpReply reply_to(std::string_view path, const Monitor& monitor, bool dcgm_names) {
  if (path == "/metrics") return metrics_reply(monitor.status(), dcgm_names);
  if (path == "/healthz") return health_reply(monitor.status());
  return {.status = path == "/" ? 200 : 404, .body = "gpuwhy serves /metrics and /healthz\n"};
}

LiveSource open_source(const ServeFlags& flags) {
  if (flags.kubelet_socket && flags.source.replay) throw Error("a replay has no pods", "leave out --kubelet-socket");
  if (flags.pod_logs && access(flags.pod_logs->c_str(), R_OK) != 0) {
    throw Error("cannot read " + *flags.pod_logs, "give --pod-logs kubelet's log folder, usually /var/log/pods");
  }
  if (flags.pod_logs && !flags.kubelet_socket) throw Error("--pod-logs needs kubelet", "add --kubelet-socket PATH");
  const Nanoseconds interval = flags.source.interval();
  LiveSource source = flags.source.open({.scope = GpuScope::all,
                                         .process_period = kSamplesPerProcessList * std::min(interval, kSecond),
                                         .kubelet_socket = flags.kubelet_socket,
                                         .pod_logs = flags.pod_logs});
  for (LiveGpu& gpu : source.node.gpus) gpu.device.host = flags.host_name.value_or(gpu.device.host);
  return source;
}

void log_changes(const NodeStatus& node, const NodeStatus& before) {
  for (std::size_t i = before.warnings.size(); i < node.warnings.size(); ++i) print_notice(node.warnings[i].text);
  for (std::size_t i = 0; i < before.gpus.size(); ++i) {
    const Contact contact = node.gpus[i].contact;
    const Contact previous = before.gpus[i].contact;
    if (contact == previous || (previous == Contact::waiting && contact == Contact::up)) continue;
    print_notice(fmt::format("GPU {} is {}", *node.gpus[i].gpu.device.index, name_of(contact)));
  }
}

void run_until_stopped(LiveEvents& events, const ServeFlags& flags) {
  NodeStatus logged;
  NodeStatus emitted;
  double next_emf = 0;
  for (LiveEvent event = events.next(); !std::holds_alternative<Stop>(event); event = events.next()) {
    auto& node = std::get<NodeStatus>(event);
    log_changes(node, logged);
    const double now = static_cast<double>(steady_time()) / kSecond;
    if ((flags.emf || flags.emf_seconds) && now >= next_emf) {
      print_result(emf_lines(node, emitted, wall_time()));
      emitted = node;
      // Half a sample early, so that jitter does not add a whole one.
      next_emf = now + flags.emf_seconds.value_or(kDefaultEmfSeconds) - flags.source.interval_seconds.value_or(1) / 2;
    }
    logged = std::move(node);
  }
}

int run_serve(const ServeFlags& flags) {
  std::optional<Monitor> monitor;  // outlives the server, which comes first so that a bad address fails at once
  HttpServer server(flags.listen.value_or(kDefaultAddress));
  monitor.emplace(open_source(flags), flags.source.interval());
  LiveEvents events(*monitor, false);
  server.start([&](std::string_view path) { return reply_to(path, *monitor, flags.dcgm_names); });
  print_notice(fmt::format("serving http://{}/metrics", server.address()));
  run_until_stopped(events, flags);
  return 0;
}

}  // namespace

Command serve_command() {
  const auto flags = std::make_shared<ServeFlags>();
  Command command{
      .name = "serve",
      .summary = "Export metrics to Prometheus or CloudWatch, without privileges",
      .examples = {"gpuwhy serve", "gpuwhy serve --listen :9400 --dcgm-names", "gpuwhy serve --replay night.gpuwhy"},
      .options = {
          {"--listen", "HOST:PORT", fmt::format("Where to serve (default {})", kDefaultAddress), &flags->listen},
          {"--dcgm-names", "", "Add the DCGM_FI_* series that existing dashboards query", &flags->dcgm_names},
          {"--emf", "", "Print CloudWatch embedded-metric lines", &flags->emf},
          {"--emf-interval", "SECONDS", "Time between those lines (default 60)", &flags->emf_seconds},
          {"--host-name", "NAME", "The host label, in a container", &flags->host_name},
          {"--kubelet-socket", "PATH", "Ask kubelet's pod-resources socket which pods hold GPUs",
           &flags->kubelet_socket},
          {"--pod-logs", "FOLDER", "Kubelet's /var/log/pods, to trace processes to pods that share a GPU",
           &flags->pod_logs}}};
  flags->source.add_to(command.options);
  command.run = [flags] { return run_serve(*flags); };
  return command;
}

}  // namespace gpuwhy
