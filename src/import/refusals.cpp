#include "import/refusals.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

using namespace std::string_view_literals;

struct Refusal {
  std::size_t offset;
  std::string_view magic;
  std::string_view extension;  // consulted only when the content says nothing
  std::string_view what;
  std::string_view remedy;  // {0} is the file
};

constexpr std::string_view kNsysRemedy =
    "export it: nsys export --type sqlite --output profile.sqlite {0} && gpuwhy report profile.sqlite";
constexpr std::string_view kNcuRemedy =
    "export it: ncu --import {0} --csv --page raw > profile.csv && gpuwhy report profile.csv";

constexpr std::array kRefusals{
    Refusal{0, "NVIDIA Tegra Profiler Report", ".nsys-rep", "in Nsight Systems' own closed format", kNsysRemedy},
    Refusal{0, "NVR\0"sv, ".ncu-rep", "in Nsight Compute's own closed format", kNcuRemedy},
    Refusal{257, "ustar", ".tar", "a tar archive", "unpack it and name the folder: tar -xf {0}"},
    Refusal{0, "PK\3\4", ".zip", "a zip archive", "unpack it and name the folder: unzip {0}"},
    Refusal{0, "\3757zXZ", ".xz", "packed with xz", "unpack it on the way in: xz -dc {0} | gpuwhy report -"},
    Refusal{4, "1AY&SY", ".bz2", "packed with bzip2", "unpack it on the way in: bzip2 -dc {0} | gpuwhy report -"},
    Refusal{0, "version https://git-lfs.", "", "a Git LFS pointer, not the file itself", "fetch it: git lfs pull"},
    Refusal{0, R"({"gpuwhy_timeline":)", "", "a timeline that gpuwhy wrote",
            "open it at ui.perfetto.dev, and give gpuwhy the input that it was made from"},
};

std::string shell_word(const std::string& text) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || contains("_-./+,:@", std::string(1, c)); };
  if (std::ranges::all_of(text, plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

[[noreturn]] void refuse(const Input& input, const Refusal& refusal) {
  throw Error(fmt::format("{} is {}", input.name(), refusal.what),
              fmt::format(fmt::runtime(refusal.remedy), shell_word(input.name())));
}

void refuse_if_unpacking_failed(const Input& input) {
  if (input.warnings().empty()) return;
  const Warning& cause = input.warnings().front();
  throw Error(
      fmt::format("{} cannot be read: {}", input.name(), cause.text),
      cause.id == WarningId::long_window
          ? fmt::format("unpack it on the way in: zstd -dc --long=31 {} | gpuwhy report -", shell_word(input.name()))
          : "copy or export it again");
}

}  // namespace

void refuse_unreadable(const Input& input) {
  const std::string_view head = input.head();
  if (head.size() < Input::kHeadBytes && trim(head).empty()) {
    refuse_if_unpacking_failed(input);
    throw Error(input.name() + " is empty", "check that the program which wrote it had finished");
  }
  for (const Refusal& refusal : kRefusals) {
    if (head.substr(std::min(refusal.offset, head.size())).starts_with(refusal.magic)) refuse(input, refusal);
  }
  // ASCII in UTF-16 has a zero in every other byte.
  for (const std::size_t high : {0, 1}) {
    if (head.size() < 4 || head[high] != 0 || head[high + 2] != 0 || head[1 - high] == 0 || head[3 - high] == 0)
      continue;
    throw Error(input.name() + " looks like UTF-16 text without a byte-order mark",
                fmt::format("convert it on the way in: iconv -f UTF-16{} -t UTF-8 {} | gpuwhy report -",
                            high == 0 ? "BE" : "LE", shell_word(input.name())));
  }
}

void refuse_foreign(const Input& input) {
  refuse_if_unpacking_failed(input);
  for (const Refusal& refusal : kRefusals) {
    if (!refusal.extension.empty() && input.name().ends_with(refusal.extension)) refuse(input, refusal);
  }
  if (contains(file_name(input.name()), ".xplane.pb")) {
    throw Error(input.name() + " does not start as an XPlane profile does: it is damaged, or holds no planes",
                "copy it again, or give the trace.json.gz that JAX wrote beside it");
  }
  throw Error(input.name() + " is in no format that gpuwhy reads",
              "give it a PyTorch or JAX trace, an Nsight or rocprofv3 export or a GPU monitoring log, "
              "or make a recording: gpuwhy run -- COMMAND");
}

}  // namespace gpuwhy
