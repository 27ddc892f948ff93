// The NVIDIA driver's Xid errors in dmesg, the journal, syslog or a bug report.
#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

extern const Format kXidLog;
// One whose start shows no Xid. It may have some further on, and is worth an answer if it has none.
extern const Format kKernelLog;

}  // namespace gpuwhy
