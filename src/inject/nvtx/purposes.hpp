// Follows XLA's and NCCL's ranges on each thread, to know what it is launching work for.
#pragma once

#include "inject/nvtx/schemas.hpp"
#include "record/records.hpp"

namespace gpuwhy::inject {

void enter_range(Library library, std::string_view name, const Payload& payload);
void leave_range(Library library, const Payload& payload);

// For a node that this thread adds to a graph now. It has no id yet.
record::Node node_made_here();

}  // namespace gpuwhy::inject
