// Looks the names in a log up in the dictionary.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "import/core/text/cells.hpp"
#include "import/formats/telemetry/dictionary.hpp"
#include "import/formats/telemetry/units.hpp"

namespace gpuwhy::telemetry {

struct Column {
  Meaning meaning = Role::unused;
  Dimension dimension = Dimension::none;
  double scale = 1;
  bool unit_stated = false;
  std::string_view unit;  // the one that `scale` is for, as the tool writes it; empty if the header has another
  double highest = 0;     // that a GPU could give, after scaling
  int rank = 0;           // of two columns for one thing, the lower wins

  Role role() const { return meaning.role; }
  bool holds_text() const { return role() >= Role::time; }
  bool measures() const { return role() < Role::unused; }
};

// By the source's own names, or else the common ones.
std::optional<Column> find_column(Source source, std::string_view name);
// A field inside a section of a document. Common names count only outside any section.
std::optional<Column> find_field(Source source, std::string_view section, std::string_view name);

// A column that names its GPU, as in "run-7 - system/gpu.0.temp" and "gpu1_util".
struct GpuColumn {
  Source source = Source::common;
  std::string run;
  std::optional<int> gpu;  // none for the host's CPUs
  Column column;
};
std::optional<GpuColumn> find_gpu_column(std::string_view name);

// The tool that wrote this header, if it is the header of a GPU log.
std::optional<Source> source_of(Cells header);
std::string_view name_of(Source source);

}  // namespace gpuwhy::telemetry
