// Many folds of one curve side by side, a lane each.
#pragma once
#include "series.cuh"

constexpr int FOLDS = 32;  // lanes that scratch has room for
// A CPU works on one vector of folds at a time, so that they stay in its cache.
constexpr int FOLD_VECTORS = WIDTH == 1 ? FOLDS : 1;
constexpr int FOLD_LANES = FOLD_VECTORS * WIDTH;

// A key holds a point's index in its low bits and its phase in the rest, so ties stay in time order.
DEVICE int index_mask(int n) {
  int mask = 1;
  while (mask < n - 1) mask = 2 * mask + 1;
  return mask;
}

// Leaves keys[n][FOLD_VECTORS] in order of phase. `frequency(vector)` gives a vector's frequencies.
template <class Frequency> DEVICE void sort_folds(const Point* points, int n, Frequency frequency, ints* keys) {
  constexpr float TURN = 4294966784.f;  // just under 2^32
  const int mask = index_mask(n);
  barrier();
  for (int vector : each(FOLD_VECTORS)) {
    const doubles trial = frequency(vector);
    for (int j = 0; j < n; ++j)
      keys[j * FOLD_VECTORS + vector] = (convert<ints>(phase(trial, points[j].time) * TURN) & ~mask) | j;
  }
  block_sort<FOLD_VECTORS>(keys, n);
}
