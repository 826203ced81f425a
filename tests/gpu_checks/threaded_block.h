// A block as a GPU has it, for the sanitizers: many real threads, one lane each, and real barriers.
#pragma once

#include <math.h>
#include <pthread.h>
#include <string.h>

#include <thread>
#include <vector>

#define DEVICE inline
#define SHARED static  // One block runs at a time.
#define UNROLL

#include "block/scalar_lanes.cuh"

constexpr int WARP = 1;
constexpr int BLOCK_THREADS = 5;  // Divides nothing, so loops end unevenly.

inline thread_local int this_thread, barriers_passed;
inline pthread_barrier_t barriers[2];

inline int thread_index() { return this_thread; }
inline int thread_count() { return BLOCK_THREADS; }
// With one barrier, ThreadSanitizer orders a thread that wakes late after those that have already
// reached the next wait, and misses races. Two in turn leave no such path.
inline void barrier() { pthread_barrier_wait(&barriers[barriers_passed++ % 2]); }
template <class T, class Combine> T warp_reduce(T value, Combine) { return value; }

inline void cos_sin(float turns, float& cosine, float& sine) {
  cosine = cosf(6.283185307f * turns), sine = sinf(6.283185307f * turns);
}

// As CuPy's -ftz=true does.
inline void flush_subnormals() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
}

template <class Work> void run_threads(Work work) {
  for (auto& each : barriers) pthread_barrier_init(&each, nullptr, BLOCK_THREADS);
  std::vector<std::thread> threads;
  for (int i = 0; i < BLOCK_THREADS; ++i)
    threads.emplace_back([=] { this_thread = i, flush_subnormals(), work(); });
  for (auto& thread : threads) thread.join();
  for (auto& each : barriers) pthread_barrier_destroy(&each);
}

#define KERNEL(name, ...)                                             \
  extern "C" void launch_##name(const Arguments* given, int blocks) { \
    run_threads([=] {                                                 \
      for (int job = 0; job < given->jobs; ++job)                     \
        Entry<decltype(name), name>::run(*given, job % blocks, job);  \
    });                                                               \
  }
