#include "import/import.hpp"
#include "record/frame.hpp"
#include "report_checks.hpp"

// The bytes are a frame's records: no mutation of a packed frame would get past its checksum.
void gpuwhy::fuzz::run(std::string_view bytes) {
  const Recording recording = import_bytes("fuzz", std::string(record::kHeader) + record::pack_frame(bytes), {});
  check_report(recording, {.keep_slices = true, .keep_tracks = true, .grouping = GroupBy::range});
}
