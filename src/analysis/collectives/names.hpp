// What the names of collectives, of their host ranges and of their groups mean, in any library.
#pragma once

#include <string_view>

#include "analysis/collectives/row.hpp"

namespace gpuwhy {

// Of a call, a range or a kernel: "_allgather_base", "ncclAllGather", "all-gather-start".
CollectiveKind collective_named(std::string_view name);
// "nccl:all_reduce", "c10d::alltoall_base_", "ncclSend"
bool is_collective_range(std::string_view name);
// Whether such a range's first argument is its result, and its second what it sends.
bool lists_result_first(std::string_view range);
// "mesh_tp", "PIPELINE_MODEL_PARALLEL_GROUP"
Parallelism parallelism_named(std::string_view purpose);
// "FSDP::pre_forward", "DistributedDataParallel.forward"
Parallelism parallelism_of_range(std::string_view name);

}  // namespace gpuwhy
