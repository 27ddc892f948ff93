// What an input says of a call that exchanges data among ranks.
#pragma once

#include <cstdint>

#include "model/string_pool.hpp"

namespace gpuwhy {

// Each part is 0, or -1, where the input does not tell it.
struct Collective {
  NameId name = 0;     // as its library spells it: "allreduce", "_allgather_base", "ncclAllGather"
  NameId group = 0;    // the same on every rank of the group: a process group's name, or a communicator's hash
  NameId purpose = 0;  // of the group: "default_pg", "mesh_tp"
  NameId ranks = 0;    // of the group, as the input lists them: "[0, 1, 2, 3]"
  int group_size = 0;
  int peer = -1;                // of a send or a receive
  std::uint64_t in_bytes = 0;   // that this rank gives
  std::uint64_t out_bytes = 0;  // and that it gets

  auto operator<=>(const Collective&) const = default;
};

}  // namespace gpuwhy
