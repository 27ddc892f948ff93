// What joins a GPU to the others of its node.
#pragma once

#include <optional>

#include "model/device.hpp"

namespace gpuwhy {

GPUWHY_NAMED_ENUM(LinkKind, nvlink, xgmi, pcie, network);

std::string_view label_of(LinkKind kind);  // for people: "NVLink"

struct Link {
  LinkKind kind = LinkKind::network;
  std::optional<double> gbps;  // in one direction; no input tells a network's
};

// The link that a GPU of this model has to `peers` others. A PCIe card is taken to have 16 lanes and no bridge.
std::optional<Link> link_of(const DeviceSpec& spec, int peers);

// Whether that link also joins the nodes of a rack, so that a group on several nodes may not use the network.
bool link_spans_nodes(const DeviceSpec& spec);

}  // namespace gpuwhy
