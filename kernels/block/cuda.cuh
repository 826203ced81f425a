// A block on a GPU. Only NVRTC compiles this file, so it stays short.
#pragma once

#define DEVICE __device__ __forceinline__
#define SHARED __shared__
#define UNROLL _Pragma("unroll")

#include "scalar_lanes.cuh"

constexpr int WARP = 32;

DEVICE int thread_index() { return threadIdx.x; }
DEVICE int thread_count() { return blockDim.x; }
DEVICE void barrier() { __syncthreads(); }

template <class T, class Combine> DEVICE T warp_reduce(T value, Combine combine) {
  for (int gap = WARP / 2; gap > 0; gap /= 2)
    value = combine(value, __shfl_xor_sync(0xffffffffu, value, gap));
  return value;
}

// The cosine and sine of 2 pi turns, for |turns| <= 1/2, where the hardware's error is 4e-7.
DEVICE void cos_sin(float turns, float& cosine, float& sine) {
  __sincosf(6.283185307f * turns, &sine, &cosine);
}

// The next job that no block has taken. A job ends with a barrier, after which `job` is free.
DEVICE int claim(int64 claimed) {
  SHARED int job;
  if (threadIdx.x == 0) job = atomicAdd(reinterpret_cast<int*>(claimed), 1);
  barrier();
  return job;
}

// As many blocks start as fit on the device, and each takes a new job when it has done one. The
// optional `blocks` holds the registers down, so that a multiprocessor has room for so many.
#define KERNEL(name, ...) LAUNCHER(name, __VA_ARGS__, 1, )
#define LAUNCHER(name, threads, blocks, ...)                                                      \
  extern "C" __global__ void __launch_bounds__(threads, blocks) launch_##name(Arguments given) {  \
    for (int job = claim(given.claimed); job < given.jobs; job = claim(given.claimed))            \
      Entry<decltype(name), name>::run(given, blockIdx.x, job);                                   \
  }
