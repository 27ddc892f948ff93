// A row of an export names its GPU by CUDA's ordinal, which each process counts among the GPUs that it can see.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "import/core/database.hpp"
#include "import/core/timeline/builder.hpp"
#include "model/device.hpp"

namespace gpuwhy::nsys {

class Devices {
 public:
  explicit Devices(sqlite::Database& database);

  // The same id for the same GPU or MIG instance, whichever process asks.
  ProfilerId find(ProfilerId global_process, ProfilerId ordinal);
  DeviceInfo describe(ProfilerId id) const;

 private:
  struct Board {
    DeviceInfo device;
    std::optional<ProfilerId> ordinal;  // in a process that sees all
  };
  // One process's view of a GPU, which newer exports record.
  struct View {
    std::optional<ProfilerId> board;
    std::string uuid;
    std::optional<int> sms;
  };
  using Key = std::pair<ProfilerId, ProfilerId>;  // a process and an ordinal

  DeviceInfo resolve(ProfilerId process, ProfilerId ordinal) const;

  std::map<ProfilerId, Board> boards_;
  std::map<Key, View> views_;
  std::map<Key, ProfilerId> found_;
  std::vector<DeviceInfo> used_;  // by id
};

}  // namespace gpuwhy::nsys
