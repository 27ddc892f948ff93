#include "analysis/load/xid_errors.hpp"
#include "fuzz.hpp"
#include "import/formats/xid/kernel_log.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) {
  const ImportOptions options;
  Input input("fuzz", "", open_memory(bytes), options);
  if (!kKernelLog.detect(input.head())) return;
  const XidErrors found = find_xid_errors(kKernelLog.read(input), {}, {});
  for (const XidError& error : found.errors) {
    require(error.code > 0 && !error.gpu.empty() && !error.incidents.empty(),
            "an error has a code, a GPU and an incident");
  }
}
