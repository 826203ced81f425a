// What the kernels use of CUDA, so that a host compiler can build `block/cuda.cuh` as it stands.
#pragma once

#include <math.h>
#include <string.h>

#include "threads.h"

#define __CUDACC__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __shared__ static  // Blocks that use it run one at a time.

#define threadIdx (Index{emulated_thread()})
#define blockIdx (Index{emulated_block()})
#define blockDim (Index{BLOCK_THREADS})
#define dynamic_shared emulated_dynamic_shared()
#define __syncthreads emulated_barrier
#define __threadfence emulated_fence
#define __nanosleep(time) emulated_sleep()
#define __fdividef(a, b) ((a) / (b))
#define __cvta_global_to_generic(address) reinterpret_cast<void*>(address)

struct Index {
  unsigned x;
};

// With about the hardware's error.
#define __sincosf rough_sincosf
inline void rough_sincosf(float angle, float* sine, float* cosine) {
  *sine = rintf(sinf(angle) * 0x1p20f) * 0x1p-20f;
  *cosine = rintf(cosf(angle) * 0x1p20f) * 0x1p-20f;
}

template <class T> T __shfl_sync(unsigned mask, T value, int lane) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = emulated_shuffle(mask, bits, lane);
  memcpy(&value, &bits, sizeof value);
  return value;
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int gap) {
  return __shfl_sync(mask, value, emulated_thread() % 32 ^ gap);
}
template <class T> T atomicAdd(T* sum, T term) { return __atomic_fetch_add(sum, term, __ATOMIC_RELAXED); }
