// Two Thrust loops that share a kernel, each started by a function of its own.
#include <thrust/device_vector.h>
#include <thrust/transform.h>

#include <chrono>

struct Damp {
  __device__ float operator()(float x) const { return x * 0.5f; }
};
struct Excite {
  __device__ float operator()(float x) const { return x + 1; }
};

__attribute__((noinline)) void damp_all(thrust::device_vector<float>& x) {
  thrust::transform(x.begin(), x.end(), x.begin(), Damp());
  cudaDeviceSynchronize();  // or the call above is a jump, and leaves no frame
}
__attribute__((noinline)) void excite_all(thrust::device_vector<float>& x) {
  thrust::transform(x.begin(), x.end(), x.begin(), Excite());
  cudaDeviceSynchronize();
}

int main() {
  thrust::device_vector<float> x(1 << 26);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (std::chrono::steady_clock::now() < end) {
    damp_all(x);
    excite_all(x);
  }
}
