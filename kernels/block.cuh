// What a kernel may assume of the machine. One block does one job, such as one light curve.
//
// On a GPU a block is many threads and `floats` is one float. On a CPU a block is one thread and
// `floats` is a SIMD register of WIDTH floats. A kernel must be right for any number of threads.
#pragma once

// Marks on a kernel's array parameters. The launcher reads them; the compiler does not.
#define IN(...)       // given by the caller, with this shape
#define OUT(...)      // allocated, zeroed and returned by the launcher
#define SCRATCH(...)  // uninitialised, and private to the block

using int64 = long long;
using uint8 = unsigned char;

#if defined(__CUDACC__)
#include "block/cuda.cuh"
#elif defined(BLOCK_HEADER)
#include BLOCK_HEADER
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
DEVICE Stride each(int n) { return {thread_index(), thread_count(), n}; }
// The same in steps of WIDTH, for loops that work on `floats`.
DEVICE Stride each_vector(int n) { return {thread_index() * WIDTH, thread_count() * WIDTH, n}; }
DEVICE bool first_thread() { return thread_index() == 0; }

template <class T> DEVICE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T greater(T a, T b) { return a > b ? a : b; }
template <class T> DEVICE T clamp(T x, T low, T high) { return lesser(greater(x, low), high); }
template <class T> DEVICE T absolute(T x) { return greater(x, -x); }
template <class T> DEVICE T square(T x) { return x * x; }
DEVICE floats splat(float x) { return x - floats{}; }
// first, first + 1, ... across the lanes.
template <class Vector> DEVICE Vector counting_from(int first) {
  return convert<Vector>(first + from_lanes<ints>([](int i) { return i; }));
}
DEVICE floats root(floats x) {
  return from_lanes<floats>([&](int i) { return sqrtf(lane(x, i)); });
}
DEVICE float missing() { return reinterpret<float>(0x7fc00000); }

// Combines one value from each thread and gives the result to all. It is also a barrier.
template <class T, class Combine> DEVICE T block_reduce(T value, Combine combine) {
  SHARED T of_warp[32];
  value = warp_reduce(value, combine);
  if (thread_index() % WARP == 0) of_warp[thread_index() / WARP] = value;
  barrier();
  value = of_warp[0];
  for (int warp = 1; warp < thread_count() / WARP; ++warp) value = combine(value, of_warp[warp]);
  barrier();
  return value;
}
template <class T> DEVICE T block_sum(T x) {
  return block_reduce(x, [](T a, T b) { return a + b; });
}
template <class T> DEVICE T block_max(T x) {
  return block_reduce(x, [](T a, T b) { return greater(a, b); });
}

// The sum of every lane of every thread. The first form uses up an array of WIDTH.
template <class T> DEVICE T sum_of_lanes(T* sum) {
  UNROLL for (int half = WIDTH / 2; half > 0; half /= 2)
    for (int k = 0; k < half; ++k) sum[k] += sum[k + half];
  return block_sum(sum[0]);
}
template <class Vector> DEVICE auto lane_sum(const Vector& x) {
  decltype(+lane(x, 0)) sum[WIDTH];
  memcpy(sum, &x, sizeof sum);
  return sum_of_lanes(sum);
}

// Calls visit(lane, i) for 0 .. n-1, in a form that a CPU's compiler makes vector code of.
template <class Visit> DEVICE void each_in_lanes(int n, Visit visit) {
  for (int first : each_vector(n - n % WIDTH)) {
    ACROSS_LANES for (int k = 0; k < WIDTH; ++k) visit(k, first + k);
  }
  for (int k = 0; k < n % WIDTH; ++k) visit(k, n - n % WIDTH + k);
}

// The sum of term(0) .. term(n-1), for every thread.
template <class Term> DEVICE auto sum_over(int n, Term term) {
  decltype(term(0)) sum[WIDTH] = {};
  each_in_lanes(n, [&](int k, int i) { sum[k] += term(i); });
  return sum_of_lanes(sum);
}

// The first i at which score(i) is highest, for every thread.
template <class Score> DEVICE int argmax_over(int n, Score score) {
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
DEVICE Stretch own_stretch(int n) {
  const int length = (n + thread_count() - 1) / thread_count(), first = lesser(n, thread_index() * length);
  return {first, lesser(n, first + length)};
}

// Lists in order the i below n for which wanted(i), and counts them. Barriers included.
template <class Wanted> DEVICE int list_where(int n, int* listed, Wanted wanted) {
  SHARED int counts[256];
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
template <class Test> DEVICE int count_while(int n, Test passes) {
  int low = 0;
  while (low < n) {
    const int middle = (low + n) / 2;
    if (passes(middle)) low = middle + 1;
    else n = middle;
  }
  return low;
}

// Sorts each of the COLUMNS columns of keys[n][COLUMNS], and each SIMD lane on its own, with a
// bitonic network. Every exchange points one way, so rows past n need not exist. Barriers included.
template <int COLUMNS = 1, class T> DEVICE void block_sort(T* keys, int n) {
  if constexpr (COLUMNS == 1 && sizeof(T) < sizeof(floats)) return VectorSort<T>::sort(keys, n);
  barrier();
  for (int run = 1; run < n; run *= 2)
    for (int gap = run; gap > 0; gap /= 2) {
      const int partner = gap == run ? 2 * gap - 1 : gap;
      const int pairs = (n + gap - 1) / (2 * gap) * gap;
      for (int item : each(pairs * COLUMNS)) {
        const int pair = item / COLUMNS, column = item % COLUMNS;
        const int low = pair + (pair & -gap), high = low ^ partner;
        if (high >= n) continue;
        const T a = keys[low * COLUMNS + column], b = keys[high * COLUMNS + column];
        keys[low * COLUMNS + column] = lesser(a, b);
        keys[high * COLUMNS + column] = greater(a, b);
      }
      barrier();
    }
}

// Sorts value(0) .. value(n-1) into `sorted`, which other threads may still be reading.
template <class T, class Value> DEVICE void sort_into(T* sorted, int n, Value value) {
  barrier();
  for (int i : each(n)) sorted[i] = value(i);
  block_sort(sorted, n);
}

// The quantile q of n sorted values, interpolated as NumPy does.
template <class T> DEVICE T quantile(const T* sorted, int n, float q) {
  const float position = q * (n - 1);
  const int below = int(position), above = lesser(below + 1, n - 1);
  return sorted[below] + (position - below) * (sorted[above] - sorted[below]);
}
