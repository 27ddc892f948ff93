// The arithmetic of one matrix multiplication, [M,K] x [K,N]: its work, its traffic, and how it fills the SMs.
#pragma once

#include <cstdint>
#include <vector>

#include "model/units.hpp"

namespace gpuwhy {

// Every size is 1 or more.
struct GemmShape {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::int64_t batch = 1;

  double flops() const { return 2.0 * m * n * k * batch; }
  // Each operand read once and the result written once: the least traffic possible.
  double elements() const { return (1.0 * m * k + 1.0 * k * n + 1.0 * m * n) * batch; }
  bool operator==(const GemmShape&) const = default;
};

// The part of the result that one thread block computes.
struct GemmTile {
  std::int64_t m = 256;
  std::int64_t n = 128;
};

struct GemmTiling {
  std::int64_t tiles = 0;
  std::int64_t waves = 0;
  double tile_efficiency = 0;  // the share of the tiles' area that lies inside the matrix
  double wave_efficiency = 0;  // the share of the waves' slots that hold a tile

  double efficiency() const { return tile_efficiency * wave_efficiency; }
};

// `slots` is how many tiles run at once: the number of SMs, times the blocks that fit on each.
GemmTiling tiling_of(const GemmShape& shape, const GemmTile& tile, std::int64_t slots);

// Elements read when each block loads its rows of A and columns of B once. A 1x1 tile gives the untiled count.
double elements_read(const GemmShape& shape, const GemmTile& tile);

double element_bytes(Precision precision);
// The fastest kernels load 16 bytes at a time, so they need each row's length to be a multiple of this many elements.
std::int64_t alignment_of(Precision precision);
std::int64_t round_up(std::int64_t size, std::int64_t multiple);

// Shapes that differ in M or in N alone and fill the SMs clearly better, nearest first: the largest size that needs
// fewer waves, and the largest that needs no more.
std::vector<GemmShape> fuller_shapes(const GemmShape& shape, const GemmTile& tile, std::int64_t slots);

}  // namespace gpuwhy
