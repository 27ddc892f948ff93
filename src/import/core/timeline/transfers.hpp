// Copies and fills: their names, and those that ROCm files among the kernels.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/string_pool.hpp"
#include "model/timeline.hpp"

namespace gpuwhy {

// As in a PyTorch trace.
std::string_view transfer_name(EventKind kind, bool pageable);

// From "MEMORY_COPY_HOST_TO_DEVICE" or "CopyHostToDevice". Nothing for a copy within the host, or for no copy.
std::optional<EventKind> rocm_copy_kind(std::string_view direction);

// ROCm moves memory with kernels of its own, and some tracers file even its DMA copies as kernels.
class MisfiledTransfers {
 public:
  explicit MisfiledTransfers(StringPool& names) : names_(names) {}

  // Makes a copy or a fill of a kernel whose name or launch shows it to be one. `launch` may be null, and `direction`
  // is what that call's arguments say.
  void refile(GpuEvent& event, const HostCall* launch, std::optional<EventKind> direction = std::nullopt);

 private:
  // What a name says, as that of a GPU event and as that of a call.
  struct Meaning {
    std::optional<EventKind> event;
    std::optional<EventKind> call;
  };
  Meaning meaning_of(NameId name);

  StringPool& names_;
  std::vector<std::optional<Meaning>> meanings_;  // by NameId
};

}  // namespace gpuwhy
