#include "model/links.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

struct Fabric {
  std::string_view model;  // how its ids begin
  LinkKind kind;
  double gbps;
  int peers = 1;  // in a mesh, each of so many peers has a link of that rate
};

// Half of the datasheets' figures, which add both directions.
constexpr Fabric kFabrics[] = {
    {"p100-sxm", LinkKind::nvlink, 80},  {"v100-sxm", LinkKind::nvlink, 150}, {"a100-sxm", LinkKind::nvlink, 300},
    {"h100-sxm", LinkKind::nvlink, 450}, {"h800-sxm", LinkKind::nvlink, 200}, {"h200-sxm", LinkKind::nvlink, 450},
    {"h200-nvl", LinkKind::pcie, 63},    {"h20", LinkKind::nvlink, 450},      {"b200", LinkKind::nvlink, 900},
    {"b300", LinkKind::nvlink, 900},     {"gb200", LinkKind::nvlink, 900},    {"gb300", LinkKind::nvlink, 900},
    {"mi300x", LinkKind::xgmi, 64, 7},   {"mi325x", LinkKind::xgmi, 64, 7},   {"mi35", LinkKind::xgmi, 76.5, 7},
};

}  // namespace

std::string_view label_of(LinkKind kind) {
  constexpr std::string_view kLabels[] = {"NVLink", "xGMI", "PCIe", "network"};
  return kLabels[static_cast<std::size_t>(kind)];
}

std::optional<Link> link_of(const DeviceSpec& spec, int peers) {
  for (const Fabric& fabric : kFabrics) {
    if (spec.id.starts_with(fabric.model)) return Link{fabric.kind, fabric.gbps * std::clamp(peers, 1, fabric.peers)};
  }
  // These are wired in too many ways to say.
  if (spec.vendor == Vendor::amd || spec.id.starts_with("gh200") || spec.id == "gb10") return std::nullopt;
  constexpr double kPcie3 = 15.75, kPcie4 = 31, kPcie5 = 63;
  return Link{LinkKind::pcie, spec.compute < 80 ? kPcie3 : spec.compute < 90 ? kPcie4 : kPcie5};
}

bool link_spans_nodes(const DeviceSpec& spec) { return spec.id == "gb200" || spec.id == "gb300"; }

}  // namespace gpuwhy
