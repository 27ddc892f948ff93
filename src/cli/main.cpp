#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "base/error.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "capture/helper.hpp"
#include "cli/command.hpp"

namespace gpuwhy {

void print_result(std::string_view text, std::FILE* stream) {
  if (!write_whole(fileno(stream), text)) {
    throw Error(std::string("cannot write the result: ") + std::strerror(errno), "check where the output goes");
  }
}

void print_notice(std::string_view text) { std::fprintf(stderr, "gpuwhy: %s\n", printable(text).c_str()); }

namespace {

int fail(const Error& error) {
  print_notice(error.what());
  // A remedy may hold lines to copy, so its line breaks are kept.
  for (const std::string_view line : split(error.remedy(), '\n')) {
    std::fprintf(stderr, "  %s\n", printable(line).c_str());
  }
  return static_cast<int>(error.code());
}

}  // namespace
}  // namespace gpuwhy

int main(int argc, char** argv) {
  using gpuwhy::Error;
  try {
    if (argc > 1 && argv[1] == gpuwhy::kHelperFlag) gpuwhy::run_helper({argv + 2, argv + argc});
    return gpuwhy::dispatch(gpuwhy::all_commands(), {argv + 1, argv + argc});
  } catch (const Error& error) {
    return gpuwhy::fail(error);
  } catch (const std::bad_alloc&) {
    return gpuwhy::fail(Error("out of memory", "give it fewer or smaller inputs at once"));
  } catch (const std::exception& error) {
    return gpuwhy::fail(Error(std::string("internal error: ") + error.what(), "please report this, with the input"));
  }
}
