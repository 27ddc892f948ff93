#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/report.hpp"

namespace gpuwhy {

struct ProfileNotes {
  std::string evidence;  // a clause to append: the measured ceilings that savings assume; empty without any
  Warnings warnings;     // of a profile that should not be trusted, or was named and not used
};

ProfileNotes profile_notes(std::span<const GpuReport> gpus, const std::optional<std::string>& named_profile);

}  // namespace gpuwhy
