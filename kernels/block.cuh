// What a kernel may assume of the machine. One block does one job, such as one light curve.
//
// On a GPU a block is many threads and `floats` is one float. On a CPU a block is one thread and
// `floats` is a SIMD register of WIDTH floats. A kernel must be right for one thread and for any
// number of whole warps. For a long curve, a team of blocks stands in for one (`block/team.cuh`).
#pragma once

// Marks on a kernel's array parameters. The launcher reads them; the compiler does not.
#define IN(...)       // given by the caller, with this shape
#define OUT(...)      // allocated, zeroed and returned by the launcher
#define SCRATCH(...)  // uninitialised, and private to the block

using int64 = long long;
using uint16 = unsigned short;
using uint8 = unsigned char;

// `SHARED(float[8], sums);` declares uninitialised memory that all of a job's threads see.
template <class T>
using Declared = T;

#if defined(__CUDACC__)
#include "block/cuda.cuh"
#else
#include "block/host.h"
#endif

#include "block/arguments.cuh"

constexpr float TWO_PI = 6.283185307f;
constexpr float HUGE_FLOAT = 3e38f;

// `for (int i : each(n))` shares 0 .. n-1 among the block's threads.
struct Stride {
  int at, step, stop;
  DEVICE Stride begin() const { return *this; }
  DEVICE Stride end() const { return *this; }
  DEVICE bool operator!=(const Stride&) const { return at < stop; }
  DEVICE void operator++() { at += step; }
  DEVICE int operator*() const { return at; }
};
DEVICE Stride each(int n) { return {thread_index(), thread_stride(), n}; }
// The same in steps of WIDTH, for loops that work on `floats`.
DEVICE Stride each_vector(int n) { return {thread_index() * WIDTH, thread_stride() * WIDTH, n}; }
// The same among warps: every thread of a warp gets the same numbers.
constexpr int WARPS = thread_count() / WARP;
DEVICE Stride each_in_warps(int n, int step) {
  return {thread_index() / WARP * step, WARPS * step, n};
}
DEVICE bool first_thread() { return thread_index() == 0; }

template <class T>
DEVICE T lesser(T a, T b) {
  return a < b ? a : b;
}
template <class T>
DEVICE T greater(T a, T b) {
  return a > b ? a : b;
}
template <class T>
DEVICE T clamp(T x, T low, T high) {
  return lesser(greater(x, low), high);
}
template <class T>
DEVICE T absolute(T x) {
  return greater(x, -x);
}
template <class T>
DEVICE T square(T x) {
  return x * x;
}
DEVICE floats splat(float x) { return x - floats{}; }
// first, first + 1, ... across the lanes.
template <class Vector>
DEVICE Vector counting_from(int first) {
  return convert<Vector>(first + from_lanes<ints>([](int i) { return i; }));
}
DEVICE floats root(floats x) {
  return from_lanes<floats>([&](int i) { return sqrtf(lane(x, i)); });
}
DEVICE float missing() { return reinterpret<float>(0x7fc00000); }

// Combines one value from each thread and gives the result to all. It is also a barrier.
template <class T, class Combine>
DEVICE T block_reduce(T value, Combine combine) {
  value = warp_reduce(value, combine);
  if constexpr (WARPS > 1) {
    SHARED(T[WARPS], of_warp);
    if (thread_index() % WARP == 0) of_warp[thread_index() / WARP] = value;
    barrier();
    constexpr int READERS = WARPS % WARP ? 1 : WARP;  // Many values are shared among a warp.
    const int first = thread_index() % READERS;
    value = of_warp[first];
    for (int warp = READERS; warp < WARPS; warp += READERS)
      value = combine(value, of_warp[first + warp]);
    if (READERS > 1) value = warp_reduce(value, combine);
  }
  barrier();
  return value;
}
template <class T>
DEVICE T block_sum(T x) {
  return block_reduce(x, [](T a, T b) { return a + b; });
}
template <class T>
DEVICE T block_max(T x) {
  return block_reduce(x, [](T a, T b) { return greater(a, b); });
}

// The sum of every lane of every thread. The first form uses up an array of WIDTH.
template <class T>
DEVICE T sum_of_lanes(T* sum) {
  UNROLL
  for (int half = WIDTH / 2; half > 0; half /= 2)
    for (int k = 0; k < half; ++k) sum[k] += sum[k + half];
  return block_sum(sum[0]);
}
template <class Vector>
DEVICE auto lane_sum(const Vector& x) {
  decltype(+lane(x, 0)) sum[WIDTH];
  memcpy(sum, &x, sizeof sum);
  return sum_of_lanes(sum);
}

// Calls visit(lane, i) for 0 .. n-1, in a form that a CPU's compiler makes vector code of.
template <class Visit>
DEVICE void each_in_lanes(int n, Visit visit) {
  for (int first : each_vector(n - n % WIDTH)) {
    ACROSS_LANES
    for (int k = 0; k < WIDTH; ++k) visit(k, first + k);
  }
  for (int k = 0; k < n % WIDTH; ++k) visit(k, n - n % WIDTH + k);
}

// The sum of term(0) .. term(n-1), for every thread.
template <class Term>
DEVICE auto sum_over(int n, Term term) {
  decltype(term(0)) sum[WIDTH] = {};
  each_in_lanes(n, [&](int k, int i) { sum[k] += term(i); });
  return sum_of_lanes(sum);
}

// The first i at which score(i) is highest, for every thread.
template <class Score>
DEVICE int argmax_over(int n, Score score) {
  float best[WIDTH], highest = -HUGE_FLOAT;
  int where[WIDTH] = {}, first = n;
  for (int k = 0; k < WIDTH; ++k) best[k] = -HUGE_FLOAT;
  each_in_lanes(n, [&](int k, int i) {
    const float value = score(i);
    where[k] = value > best[k] ? i : where[k];
    best[k] = value > best[k] ? value : best[k];
  });
  for (int k = 0; k < WIDTH; ++k) highest = greater(highest, best[k]);
  highest = block_max(highest);
  for (int k = 0; k < WIDTH; ++k) first = lesser(first, best[k] == highest ? where[k] : n);
  return -block_max(-first);
}

// A thread's own stretch of 0 .. n-1, for work that must go in order.
struct Stretch {
  int first, stop;
};
DEVICE Stretch stretch_of(int n, int part, int parts) {
  const int length = (n + parts - 1) / parts, first = lesser(n, part * length);
  return {first, lesser(n, first + length)};
}
DEVICE Stretch own_stretch(int n) { return stretch_of(n, thread_index(), thread_count()); }

// For a pass over the points with a lane for each of LANES frequencies or trees. A GPU's threads
// form groups of LANES, and each group takes a stretch of the points. A CPU's thread takes them
// all.
template <int LANES>
struct LaneGroups {
  static constexpr int SIZE = WIDTH == 1 ? LANES : 1;
  static constexpr int COUNT = thread_count() / SIZE;
  static_assert(WARP % SIZE == 0);

  static DEVICE int index() { return COUNT > 1 ? thread_index() / SIZE : 0; }
  static DEVICE Stretch stretch(int n) { return stretch_of(n, index(), COUNT); }
  // The first lane of each of this thread's vectors. All threads get as many, so barriers may
  // follow.
  static DEVICE Stride vectors() { return {thread_index() % SIZE * WIDTH, SIZE * WIDTH, LANES}; }

  // Replaces a struct or an array of `floats` by its sum over the groups. Every thread must call
  // it.
  template <class Sums>
  static DEVICE void add_up(Sums& sums) {
    if constexpr (COUNT > 1) {
      floats each_sum[sizeof(Sums) / sizeof(floats)];
      memcpy(each_sum, &sums, sizeof sums);
      UNROLL
      for (floats& sum : each_sum) sum = total(sum);
      memcpy(&sums, each_sum, sizeof sums);
    }
  }

 private:
  static DEVICE floats total(floats x) {
    for (int gap = WARP / 2; gap >= SIZE; gap /= 2) x += swap_in_warp(x, gap);
    if constexpr (WARPS > 1) {
      SHARED(floats[WARPS][SIZE], of_warp);
      const int place = thread_index() % SIZE;
      if (thread_index() % WARP < SIZE) of_warp[thread_index() / WARP][place] = x;
      barrier();
      x = floats{};
      UNROLL_BY_4
      for (int warp = 0; warp < WARPS; ++warp) x += of_warp[warp][place];
      barrier();
    }
    return x;
  }
};

// Lists in order the i below n for which wanted(i), and counts them. Barriers included.
template <class Wanted>
DEVICE int list_where(int n, int* listed, Wanted wanted) {
  SHARED(int[thread_count()], counts);
  const Stretch own = own_stretch(n);
  int count = 0, at = 0;
  if (thread_index() + 1 < thread_count())
    for (int i = own.first; i < own.stop; ++i) count += wanted(i);
  counts[thread_index()] = count;
  barrier();
  for (int thread = 0; thread < thread_index(); ++thread) at += counts[thread];
  for (int i = own.first; i < own.stop; ++i)
    if (wanted(i)) listed[at++] = i;
  return block_max(at);
}

// How many of 0 .. n-1, from the first, pass a test that none passes once one has failed.
template <class Test>
DEVICE int count_while(int n, Test passes) {
  int low = 0;
  while (low < n) {
    const int middle = (low + n) / 2;
    if (passes(middle))
      low = middle + 1;
    else
      n = middle;
  }
  return low;
}

#include "block/sort.cuh"
