#include "inject/nvtx/schemas.hpp"

#include <cstring>
#include <span>
#include <string_view>

#include "inject/nvtx/api.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::size_t kMostLayouts = 1000;

constexpr std::pair<std::string_view, Field> kEntryNames[] = {
    {"HLO", Field::hlo},
    {"Source locations", Field::sources},
    {"Called HLO", Field::called},
    {"Common source locations", Field::callers},
    {"NCCL communicator ID", Field::communicator},
    {"Message size [bytes]", Field::bytes},
    {"Bytes", Field::bytes},
    {"Peer rank", Field::peer},
    {"No. of ranks", Field::ranks},
    {"No. of devices", Field::ranks},
};

// 0 for any other type.
std::size_t size_of_entry(std::uint64_t type) {
  switch (type) {
    case NVTX_PAYLOAD_ENTRY_TYPE_INT:
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT:
    case NVTX_PAYLOAD_ENTRY_TYPE_INT32:
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT32:
      return 4;
    case NVTX_PAYLOAD_ENTRY_TYPE_INT64:
    case NVTX_PAYLOAD_ENTRY_TYPE_UINT64:
    case NVTX_PAYLOAD_ENTRY_TYPE_SIZE:
    case NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE:
      return 8;
    default:
      return 0;
  }
}

}  // namespace

std::uint64_t Schemas::add(Library library, const void* attributes) {
  if (attributes == nullptr) return 0;
  const auto& schema = *static_cast<const nvtxPayloadSchemaAttr_t*>(attributes);
  const auto has = [&](std::uint64_t field) { return (schema.fieldMask & field) != 0; };
  const std::uint64_t id = has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID) && schema.schemaId != 0
                               ? schema.schemaId
                               : NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START + made_ids_++;
  const bool is_listed = has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES) &&
                         has(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES) && schema.entries != nullptr &&
                         schema.type == NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
  if (library == Library::other || !is_listed || layouts_.size() >= kMostLayouts) return id;
  std::map<Field, Slot>& layout = layouts_[{library, id}];
  layout.clear();
  for (const nvtxPayloadSchemaEntry_t& entry : std::span(schema.entries, schema.numEntries)) {
    // After the first entry, an offset of 0 should mean that none is given. But XLA may list that one second.
    const bool is_placed = entry.offset != 0 || &entry == schema.entries || schema.entries[0].offset != 0;
    const bool is_plain = entry.flags == 0 && entry.name != nullptr && is_placed;
    const std::size_t size = is_plain ? size_of_entry(entry.type) : 0;
    for (const auto& [name, field] : kEntryNames) {
      if (size != 0 && name == entry.name) layout[field] = {entry.offset, size};
    }
  }
  return id;
}

Payload Schemas::read(Library library, const void* data) const {
  Payload payload;
  const auto* given = static_cast<const nvtxPayloadData_t*>(data);
  if (given == nullptr || given->payload == nullptr) return payload;
  const auto layout = layouts_.find({library, given->schemaId});
  if (layout == layouts_.end()) return payload;
  for (const auto& [field, slot] : layout->second) {
    if (slot.offset > given->size || slot.size > given->size - slot.offset) continue;
    std::memcpy(&payload[field].emplace(0), static_cast<const char*>(given->payload) + slot.offset, slot.size);
  }
  return payload;
}

}  // namespace gpuwhy::inject
