// Sorting, by bitonic networks. Every exchange points one way, so keys past the last need not
// exist.
#pragma once

#if defined(__CUDACC__)
#include "warp_sort.cuh"
#else
#include "host_sort.h"
#endif

// One step of merging sorted runs of `run` keys in pairs. Each SIMD lane is a list of its own.
template <class T>
DEVICE void exchange_keys(T* keys, int n, int run, int gap) {
  const int partner = gap == run ? 2 * gap - 1 : gap;
  for (int pair : each((n + gap - 1) / (2 * gap) * gap)) {
    const int low = pair + (pair & -gap), high = low ^ partner;
    if (high >= n) continue;
    const T a = keys[low], b = keys[high];
    keys[low] = lesser(a, b);
    keys[high] = greater(a, b);
  }
  barrier();
}

#if defined(__CUDACC__)

// Each warp sorts runs in its registers, and only the steps between runs go through memory.
// Barriers included.
template <class T>
OUTLINED void block_sort(T* keys, int n) {
  using Run = WarpKeys<T, 64 / sizeof(T)>;
  barrier();
  for (int run = Run::SIZE / 2; run < greater(n, Run::SIZE); run *= 2) {
    for (int gap = run; gap >= Run::SIZE; gap /= 2) exchange_keys(keys, n, run, gap);
    for (int first : each_in_warps(n, Run::SIZE)) {
      Run own;
      own.load(keys + first, n - first);
      if (run < Run::SIZE)
        own.sort(n - first);
      else
        own.merge(WARP / 2);
      own.store(keys + first, n - first);
    }
    barrier();
  }
}

// A warp sorts a list that never leaves its registers, and sums its steps.
template <int KEYS, class Key, class Step>
DEVICE float sum_round_in_warp(int n, Key key, Step step) {
  const int thread = thread_index() % WARP;
  WarpKeys<int, KEYS> own;
  UNROLL
  for (int k = 0; k < KEYS; ++k)
    own.keys[k] = k * WARP + thread < n ? key(k * WARP + thread) : last_key(0);
  own.sort(KEYS * WARP);
  const int lowest = read_in_warp(own.keys[0], 0),
            beyond = read_in_warp(own.keys[0], (thread + 1) % WARP);
  float sum = 0;
  UNROLL
  for (int k = 0; k < KEYS; ++k) {
    const int place = thread * KEYS + k, next = k + 1 < KEYS ? own.keys[(k + 1) % KEYS] : beyond;
    sum += place < n ? step(own.keys[k], place + 1 < n ? next : lowest) : 0;
  }
  return warp_reduce(sum, [](float a, float b) { return a + b; });
}

// Sorts each of LISTS lists of n keys, at most MOST, and sums step(key, next key) round the ring.
// keys_of(list) gives a function from i to key i. It ends with a barrier.
template <int LISTS, int MOST, class Keys, class Step>
DEVICE void sum_round_sorted(int n, Keys keys_of, Step step, float* sums) {
  constexpr int KEYS = 16;
  SHARED(int[MOST], sorted);
  if (n <= KEYS * WARP) {
    for (int list : each_in_warps(LISTS, 1)) {
      const float sum = sum_round_in_warp<KEYS>(n, keys_of(list), step);
      if (thread_index() % WARP == 0) sums[list] = sum;
    }
  } else {
    for (int list = 0; list < LISTS; ++list) {
      const auto key = keys_of(list);
      for (int i : each(n)) sorted[i] = key(i);
      block_sort(sorted, n);
      const float sum =
          sum_over(n, [&](int i) { return step(sorted[i ? i - 1 : n - 1], sorted[i]); });
      if (first_thread()) sums[list] = sum;
    }
  }
  barrier();
}

#else

// One list of numbers, or a list in each lane of vectors.
template <class T>
DEVICE void block_sort(T* keys, int n) {
  if constexpr (sizeof(T) < sizeof(floats)) return VectorSort<T>::sort(keys, n);
  for (int run = 1; run < n; run *= 2)
    for (int gap = run; gap > 0; gap /= 2) exchange_keys(keys, n, run, gap);
}

// As a GPU's, with a list in each lane: keys_of(list) gives those from that list on.
template <int LISTS, int MOST, class Keys, class Step>
DEVICE void sum_round_sorted(int n, Keys keys_of, Step step, float* sums) {
  ints sorted[MOST];
  for (int list : each_vector(LISTS)) {
    const auto key = keys_of(list);
    for (int i = 0; i < n; ++i) sorted[i] = key(i);
    block_sort(sorted, n);
    floats sum = {};
    for (int i = 0; i < n; ++i) sum += step(sorted[i ? i - 1 : n - 1], sorted[i]);
    store(sums + list, sum);
  }
}

#endif

// Sorts value(0) .. value(n-1) into `sorted`, which other threads may still be reading.
template <class T, class Value>
DEVICE void sort_into(T* sorted, int n, Value value) {
  barrier();
  for (int i : each(n)) sorted[i] = value(i);
  block_sort(sorted, n);
}

// The quantile q of n sorted values, interpolated as NumPy does.
template <class T>
DEVICE T quantile(const T* sorted, int n, float q) {
  const float position = q * (n - 1);
  const int below = int(position), above = lesser(below + 1, n - 1);
  return sorted[below] + (position - below) * (sorted[above] - sorted[below]);
}
