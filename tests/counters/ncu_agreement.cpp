// ncu_agreement RECORDING NCU_CSV: prints, as JSON, how far a recording's per-kernel activity is from Nsight Compute's.
// Exits with 1 if that is over 2 points, or under 95% of kernel time was matched, which leaves room for a fresh
// recording's own noise. docs/counters.md has the ncu command.
#include <algorithm>
#include <cstdio>

#include "agreement.hpp"
#include "base/error.hpp"
#include "base/json_writer.hpp"
#include "import/import.hpp"

namespace gpuwhy::test {
namespace {

void write(JsonWriter& json, std::string_view name, const Activity& activity) {
  json.object(name, [&] {
    json.field("sm", activity.sm);
    json.field("tensor", activity.tensor);
    json.field("dram", activity.dram);
  });
}

int run(const std::string& recording_path, const std::string& ncu_path) {
  const std::vector<Recording> recordings = import_paths({recording_path}, {});
  const Recording& recording = recordings.front();
  if (recording.gpus.empty()) throw Error(recording_path + " holds no GPU", "record it again with gpuwhy run");
  const Agreement agreement = compare_with_ncu(recording, recording.gpus.front(), ncu_path);
  const Activity& error = agreement.error;
  const bool passed = agreement.matched >= 0.95 && std::max({error.sm, error.tensor, error.dram}) <= 2;

  JsonWriter json;
  json.object([&] {
    json.field("passed", passed);
    json.field("matched", agreement.matched);
    write(json, "error_points", error);
    json.array("kinds", [&] {
      for (const ComparedKind& kind : agreement.kinds) {
        json.object([&] {
          json.field("name", kind.name);
          json.field("share", kind.share);
          write(json, "gpuwhy", kind.ours);
          write(json, "ncu", kind.theirs);
        });
      }
    });
  });
  std::fputs(json.text().c_str(), stdout);
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace gpuwhy::test

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw gpuwhy::Error("expected two files", "ncu_agreement RECORDING NCU_CSV");
    return gpuwhy::test::run(argv[1], argv[2]);
  } catch (const gpuwhy::Error& error) {
    std::fprintf(stderr, "%s\n%s\n", error.what(), error.remedy().c_str());
    return 2;
  }
}
