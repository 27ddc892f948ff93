#include "analysis/analyze.hpp"
#include "import/import.hpp"
#include "record/frame.hpp"
#include "timeline_checks.hpp"

// The bytes are a frame's records: no mutation of a packed frame would get past its checksum.
void gpuwhy::fuzz::run(std::string_view bytes) {
  const Recording recording = import_bytes("fuzz", std::string(record::kHeader) + record::pack_frame(bytes), {});
  check_timeline(recording);
  for (const GpuReport& gpu :
       analyze({&recording, 1}, {.keep_slices = true, .keep_tracks = true, .grouping = GroupBy::range}).gpus) {
    require(!gpu.timeline || gpu.ledger->total() == gpu.timeline->window_ns, "the ledger adds up to the window");
  }
}
