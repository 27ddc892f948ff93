"""Kernels from Numba and Triton, each launched on a line of its own."""

import sys
import time

import numpy
import torch
import triton
import triton.language as tl

numpy.row_stack = numpy.vstack  # Numba's CUDA target looks for it, and NumPy 2.5 has dropped it
from numba import cuda  # noqa: E402


@cuda.jit
def halve(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] /= 2


@triton.jit
def double(source, target, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + at, 2 * tl.load(source + at))


values = cuda.to_device(numpy.ones(2**26, "float32"))
source = torch.ones(2**26, device="cuda")
target = torch.empty_like(source)
end = None
while end is None or time.monotonic() < end:
    halve[2**18, 256](values)  # numba
    double[(2**16,)](source, target, 1024)  # triton
    torch.cuda.synchronize()
    end = end or time.monotonic() + float(sys.argv[1])
