#include "bench/share/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <csignal>

#include "base/text.hpp"
#include "bench/benchmarks.hpp"
#include "bench/blas.hpp"

namespace gpuwhy::bench {
namespace {

// A step should span several time slices, which last about 2 ms.
Load several(const Load& load, int times) { return {repeated(load.work, times), load.amount * times}; }

template <Element kType>
Load fma_step(const Gpu& gpu) {
  return several(fma_load(gpu, kType), 2 * sizeof(double) / bytes_of(kType));
}

Load tensor_step(const Gpu& gpu) {
  const Size side = gpu.card().matmul_side();
  const MatmulShape shape{side, side, side};
  return several({Matmul(Blas(gpu), shape, Element::fp16).work(), shape.flops()}, 6);
}

// The same map in complex form, so that the reference shares no code with the kernel.
double tracked(const Array& in, Size index, const Ring& ring, int turns) {
  const Size count = in.count() / 4;
  const auto initial = [&](Size coordinate) { return in.initial(index % count + coordinate * count); };
  std::complex<double> horizontal(initial(0), initial(1)), vertical(initial(2), initial(3));
  for (int turn = 0; turn < turns; ++turn) {
    const std::complex<double> kick = ring.kick * std::pow(std::complex(horizontal.real(), -vertical.real()), 2);
    horizontal = (horizontal + std::complex(0.0, kick.real())) * std::complex(ring.cos_x, -ring.sin_x);
    vertical = (vertical + std::complex(0.0, kick.imag())) * std::complex(ring.cos_y, -ring.sin_y);
  }
  return std::array{horizontal.real(), horizontal.imag(), vertical.real(), vertical.imag()}[index / count];
}

Load particles_step(const Gpu& gpu) {
  constexpr int kCheckedTurns = 100;
  constexpr int kTurns = 2500;
  constexpr double kFlopsPerTurn = 20;
  // A weak kick, and tunes clear of resonances, keep every particle in the ring.
  constexpr double kPhaseX = 2 * M_PI * 0.28;
  constexpr double kPhaseY = 2 * M_PI * 0.31;
  const Ring ring{0.002, std::cos(kPhaseX), std::sin(kPhaseX), std::cos(kPhaseY), std::sin(kPhaseY)};
  const Grid grid{gpu.card().resident_blocks() * 4};
  const Size particles = grid.blocks * kBlock;
  const Array in(gpu, Element::fp64, 4 * particles), out(gpu, Element::fp64, 4 * particles);
  const auto track = [&](int turns) { return gpu.bind(GPUWHY_NAMED(track_particles), grid, in, out, ring, turns); };
  verified("track_particles", track(kCheckedTurns),
           {{out, [&](Size i) { return tracked(in, i, ring, kCheckedTurns); }, 1e-9, 1, 32}});
  return several({track(kTurns), kFlopsPerTurn * kTurns * particles}, 4);
}

struct Entry {
  std::string_view name;
  Load (*prepare)(const Gpu&);
  bool blas = false;
};

constexpr std::array kLoads{Entry{"fp16", fma_step<Element::fp16>}, Entry{"fp32", fma_step<Element::fp32>},
                            Entry{"fp64", fma_step<Element::fp64>}, Entry{"tensor", tensor_step, true},
                            Entry{"particles", particles_step},     Entry{"training", training_step, true}};

const Entry& entry_named(std::string_view name) {
  const auto* found = std::ranges::find_if(kLoads, [&](const Entry& e) { return name == e.name; });
  if (found != kLoads.end()) return *found;
  throw Error(fmt::format("there is no load \"{}\"", name),
              fmt::format("choose among {}, or put your own command after --", join(share_load_names(), ", ")));
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

bool input_waits() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) != 0;
}

}  // namespace

std::vector<std::string> share_load_names() {
  std::vector<std::string> names;
  names.reserve(kLoads.size());
  for (const Entry& entry : kLoads) names.emplace_back(entry.name);
  return names;
}

bool needs_blas(std::string_view load) { return entry_named(load).blas; }

void run_worker(std::string_view load, int device) {
  // It leaves between steps instead: a client killed in mid-kernel can take an MPS server's other clients with it.
  std::signal(SIGTERM, SIG_IGN);
  const Entry& entry = entry_named(load);
  const Gpu gpu(device);
  const Load step = entry.prepare(gpu);
  gpu.wait();
  say(fmt::format("{}{}", kReadyText, step.amount));
  if (char go = 0; read(STDIN_FILENO, &go, 1) != 1) return;
  while (!input_waits()) {
    step.work();
    gpu.wait();
    say(kStepText);
  }
}

}  // namespace gpuwhy::bench
