#include "analysis/load/assess_use.hpp"
#include "fuzz.hpp"
#include "import/formats.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) {
  const ImportOptions options;
  Input input("fuzz", "", read_from(bytes), options);
  if (!kKernelLog.detect(input.head())) return;
  const Recording log = kKernelLog.read(input);
  const XidErrors found = find_xid_errors({&log, 1}, {}, {});
  for (const XidError& error : found.errors) {
    require(error.code > 0 && !error.gpu.empty() && !error.incidents.empty(),
            "an error has a code, a GPU and an incident");
  }
}
