#pragma once

namespace gpuwhy::inject {

// Sends the program's calls of a function that CUPTI exports to `replacement`: those of the libraries that are linked
// with CUPTI now, and of whatever looks the name up later. Addresses that were taken with dlsym before stay as they
// are, and so does everything on a system that lets no process write to its own read-only memory. There it
// returns false.
bool redirect(const char* symbol, void* original, void* replacement);

}  // namespace gpuwhy::inject
