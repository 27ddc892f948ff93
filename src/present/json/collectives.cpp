#include "present/json/collectives.hpp"

namespace gpuwhy {

void write_collective(JsonWriter& json, const CollectiveRow& row) {
  json.field("name", name_of(row.kind));
  json.field("group", if_any(row.group));
  json.field("group_description", if_any(row.purpose));
  json.field("group_ranks", if_any(row.ranks));
  json.field("group_size", row.group_size);
  json.field("group_size_assumed", row.size_assumed);
  json.field("ranks_seen", row.ranks_seen);
  json.field("calls", row.calls);
  json.field("bytes", row.bytes);
  json.field("time_ns", row.time_ns);
  json.field("hidden_ns", row.hidden_ns);
  json.field("exposed_ns", row.exposed_ns);
  json.field("wait_ns", row.wait_ns);
  json.field("transfer_ns", row.transfer_ns);
  json.field("bus_gbps", row.bus_gbps);
  json.field("link", if_any(row.link ? name_of(row.link->kind) : ""));
  json.field("link_gbps", row.link ? row.link->gbps : std::nullopt);
}

}  // namespace gpuwhy
