#include "analysis/findings/signs/program_signs.hpp"

#include <algorithm>

#include "analysis/findings/rule.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

Loader loader_of(const Recording& recording, const HostTimeline& host) {
  Loader loader = host.ranges.empty() || recording.kind == SourceKind::run ? Loader::unknown : Loader::none;
  if (!recording.frames.empty()) loader = Loader::none;
  for (NameId id = 0; id < recording.names.size(); ++id) {
    if (pytorch::loads_with_workers(recording.names[id])) return Loader::with_workers;
    if (pytorch::loads_data(recording.names[id])) loader = Loader::on_main_thread;
  }
  return loader;
}

// SGLang borrows code from vLLM, and vLLM's ranges may be patched into it.
Engine engine_of(const Window& window, const Program& program) {
  if (program.uses(Library::sglang)) return Engine::sglang;
  if (window.is_served()) return window.engine();
  return program.uses(Library::vllm) ? Engine::vllm : Engine::none;
}

}  // namespace

Dtype half_type_of(const Peaks& peaks) {
  const bool amd = peaks.spec != nullptr && peaks.spec->vendor == Vendor::amd;
  const bool known = peaks.rates || peaks.spec != nullptr;
  return amd || peaks.of(Precision::tf32) || !known ? Dtype::bfloat16 : Dtype::float16;
}

bool is_quantized(const Account& account) {
  return std::ranges::any_of(account.works(), [](const Work& work) {
    return work.kernel.role == Role::quantized_weights ||
           (does_matrix_math(work.category) && work.pipe > Precision::fp16);
  });
}

Program program_of(const Account& account) {
  const Timeline& timeline = account.timeline;
  const Recording& recording = timeline.recording();
  Program program{.framework = recording.framework,
                  .vendor = account.peaks.spec != nullptr ? account.peaks.spec->vendor : timeline.gpu().device.vendor,
                  .half = half_type_of(account.peaks),
                  .has_stacks = !recording.frames.empty(),
                  .loader = loader_of(recording, timeline.host()),
                  .quantized = is_quantized(account),
                  .has_fp8 = account.peaks.of(Precision::fp8).has_value()};
  std::set<NameId> files;
  for (const Frame& frame : recording.frames) files.insert(frame.file);
  for (const NameId file : files) {
    if (const std::optional<Library> library = library_of(timeline.name(file))) program.libraries.insert(*library);
  }
  program.engine = engine_of(account.window, program);
  program.serves = program.engine != Engine::none;
  for (const Work& work : account.works()) {
    // Transposed convolutions run the kernels of a backward pass.
    const bool gradients = work.kernel.backward && work.category != Category::convolution;
    program.trains |= gradients || in_optimizer(account, work) || timeline.site_of(work.range).pass == Pass::backward;
    program.convolution_dims = std::max(program.convolution_dims, work.cost.spatial_dims);
    program.serves |= work.kernel.role == Role::paged_attention;
  }
  return program;
}

}  // namespace gpuwhy
