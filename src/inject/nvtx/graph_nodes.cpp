#include "inject/nvtx/graph_nodes.hpp"

#include <cupti.h>

#include <algorithm>
#include <atomic>

#include "inject/labels/per_thread.hpp"
#include "inject/nvtx/purposes.hpp"
#include "inject/nvtx/store.hpp"

namespace gpuwhy::inject {
namespace {

constexpr std::array<CUpti_CallbackId, 3> kNodeEvents{CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                                      CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                                      CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING};
constexpr std::array<CUpti_CallbackId, 5> kInstantiations{
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate, CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz};

std::atomic<bool> any_node_has_purpose = false;

// As a graph is instantiated, the nodes of its child graphs move into it and get new ids, of which CUPTI says nothing.
struct Instantiation {
  bool under_way = false;
  std::unordered_map<CUgraphNode, std::uint64_t> copies;  // that have a purpose, with their first id
};

std::uint64_t id_of_node(const CuptiApi& cupti, CUgraphNode node) {
  std::uint64_t id = 0;
  return node != nullptr && cupti.node_id(node, &id) == CUPTI_SUCCESS ? id : 0;
}

void on_node(const CuptiApi& cupti, CUpti_CallbackId event, const CUpti_GraphData& data) {
  auto& instantiation = per_thread<Instantiation>();
  if (event == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
    const record::Node node = instantiation.under_way ? record::Node{} : node_made_here();
    if (!node.purpose) return;
    const std::uint64_t id = id_of_node(cupti, data.node);
    any_node_has_purpose = true;
    return LockedStore()->add_node(id, node);
  }
  if (!any_node_has_purpose) return;
  const std::uint64_t id = id_of_node(cupti, data.node);
  if (event == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING) {
    instantiation.copies.erase(data.node);
    return LockedStore()->retire_node(id);
  }
  const record::Node original = node_with(id_of_node(cupti, data.originalNode));
  if (!original.purpose) return;
  LockedStore()->add_node(id, original);
  if (instantiation.under_way) instantiation.copies[data.node] = id;
}

void on_instantiation(const CuptiApi& cupti, const CUpti_CallbackData& call) {
  const bool begins = call.callbackSite == CUPTI_API_ENTER;
  const Instantiation ended = std::exchange(per_thread<Instantiation>(), {begins});
  if (begins || *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) return;
  for (const auto& [copy, first_id] : ended.copies) {
    const std::uint64_t id = id_of_node(cupti, copy);
    if (id == first_id) continue;
    const LockedStore store;
    store->add_node(id, store->node(first_id));
    store->retire_node(first_id);
  }
}

}  // namespace

void watch_graph_nodes(const CuptiApi& cupti, CUpti_SubscriberHandle subscription) {
  if (!cupti.node_id) return;
  for (const CUpti_CallbackId id : kNodeEvents) cupti.enable_callback(1U, subscription, CUPTI_CB_DOMAIN_RESOURCE, id);
  for (const CUpti_CallbackId id : kInstantiations) {
    cupti.enable_callback(1U, subscription, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

bool hear_of_graph_nodes(const CuptiApi& cupti, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && std::ranges::count(kNodeEvents, id) > 0) {
    const void* graph = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
    if (graph != nullptr) on_node(cupti, id, *static_cast<const CUpti_GraphData*>(graph));
    return true;
  }
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || std::ranges::count(kInstantiations, id) == 0) return false;
  on_instantiation(cupti, *static_cast<const CUpti_CallbackData*>(data));
  return true;
}

record::Node node_with(std::uint64_t id) { return any_node_has_purpose ? LockedStore()->node(id) : record::Node{}; }

}  // namespace gpuwhy::inject
