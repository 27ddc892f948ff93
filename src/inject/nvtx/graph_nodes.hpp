// A replay of a CUDA graph passes through no ranges. So each node keeps the purpose that it was made for, through
// every copy that CUDA makes of it.
#pragma once

#include "inject/cupti_api.hpp"
#include "record/records.hpp"

namespace gpuwhy::inject {

void watch_graph_nodes(const CuptiApi& cupti, CUpti_SubscriberHandle subscription);
// For every callback of that subscription. True if it was one of those.
bool hear_of_graph_nodes(const CuptiApi& cupti, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

// By the id in CUPTI's records. It has no purpose if none is known.
record::Node node_with(std::uint64_t id);

}  // namespace gpuwhy::inject
