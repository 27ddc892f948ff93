// What NCCL's calls say of the kernels that carry them out.
#pragma once

#include <map>
#include <span>

#include "import/formats/run/contents.hpp"

namespace gpuwhy::run_import {

class Exchanges {
 public:
  Exchanges(std::span<const PayloadTables> processes, StringPool& names);

  // One for each of the kernels that were launched for it, in their order; none if it is not known which did what.
  // `likely_size` is that of the group if nothing better is known, or 0.
  std::vector<Collective> collectives_of(std::size_t process, const record::Exchange& exchange, std::size_t kernels,
                                         int likely_size);

 private:
  using Calls = std::vector<const record::NcclCall*>;

  Collective collective_of(const Calls& calls, int ranks);

  StringPool& names_;
  std::map<std::uint64_t, int> sizes_;  // by the communicator's hash
  std::vector<int> only_sizes_;         // of each process whose communicators all have the same; else 0
};

}  // namespace gpuwhy::run_import
