// A block on a GPU. The build sets BLOCK_THREADS, and TEAM_BLOCKS: how many blocks share a job.
#pragma once

#define DEVICE __device__ __forceinline__
#define OUTLINED __device__ __noinline__  // Long, and compiled once however often it is called.
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")

#include "scalar_lanes.cuh"

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

DEVICE int team_index() { return blockIdx.x / TEAM_BLOCKS; }
DEVICE int thread_index() { return blockIdx.x % TEAM_BLOCKS * BLOCK_THREADS + threadIdx.x; }
constexpr int thread_count() { return TEAM_BLOCKS * BLOCK_THREADS; }
// The same, hidden from the compiler, which would unroll every loop and run out of registers.
DEVICE int thread_stride() { return TEAM_BLOCKS * blockDim.x; }

#if TEAM_BLOCKS > 1
#include "team.cuh"
#else
#define SHARED(type, name) __shared__ Declared<type> name
DEVICE void barrier() { __syncthreads(); }
#endif

#if defined(__CUDACC_RTC__)
extern __shared__ __align__(16) uint8 dynamic_shared[];
#endif
DEVICE uint8* spare_memory() { return dynamic_shared; }
DEVICE void increment(int& count) { atomicAdd(&count, 1); }

// The value of the thread whose index differs from this one's in the bits of `gap`.
template <class T>
DEVICE T swap_in_warp(T value, int gap) {
  return __shfl_xor_sync(WHOLE_WARP, value, gap);
}
template <class T>
DEVICE T read_in_warp(T value, int thread) {
  return __shfl_sync(WHOLE_WARP, value, thread);
}

// All take the first thread's result, since a NaN can make a maximum depend on its order.
template <class T, class Combine>
DEVICE T warp_reduce(T value, Combine combine) {
  for (int gap = WARP / 2; gap > 0; gap /= 2) value = combine(value, swap_in_warp(value, gap));
  return read_in_warp(value, 0);
}

// The cosine and sine of 2 pi turns, for |turns| <= 1/2, where the hardware's error is 4e-7.
DEVICE void cos_sin(float turns, float& cosine, float& sine) {
  __sincosf(6.283185307f * turns, &sine, &cosine);
}

// a / b to two units in the last place, without the branch of an exact division.
DEVICE float quotient(float a, float b) { return __fdividef(a, b); }

// The next job that no block has taken. A job ends with a barrier, after which `job` is free.
DEVICE int claim(int64 claimed) {
  SHARED(int, job);
  if (thread_index() == 0) job = atomicAdd(reinterpret_cast<int*>(claimed), 1);
  barrier();
  return job;
}

// KERNEL(name, threads, blocks): as many blocks start as fit on the device, and each takes a new
// job when it has done one. The optional `blocks` holds the registers down, so that a
// multiprocessor has room for so many. A TEAM_KERNEL is also built for teams.
#define TEAM_KERNEL KERNEL
#define KERNEL(name, ...) LAUNCHER(name, __VA_ARGS__, 1, )
#define LAUNCHER(name, threads, blocks, ...)                                                \
  extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, TEAM_BLOCKS > 1 ? 1 : blocks) \
      launch_##name(Arguments given) {                                                      \
    for (int job = claim(given.claimed); job < given.jobs; job = claim(given.claimed))      \
      Entry<decltype(name), name>::run(given, team_index(), job);                           \
  }
