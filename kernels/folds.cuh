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

DEVICE ints phase_bits(const doubles& frequency, double time) {
  return convert<ints>(phase(frequency, time) * 4294966784.f);  // just under 2^32
}

// Orders one fold's keys by the bits of phase that the index displaced. A key moves only so far, so
// that the cost stays linear where very many points have nearly one phase.
DEVICE void break_ties(const Point* points, int n, double frequency, int mask, int* keys) {
  constexpr int FARTHEST = 16;
  const auto whole = [&](int key) { return lane(phase_bits(frequency - doubles{}, points[key & mask].time), 0); };
  for (int i = 1; i < n; ++i)
    for (int j = i; j > greater(i - FARTHEST, 0); --j) {
      const int low = keys[(j - 1) * FOLD_LANES], high = keys[j * FOLD_LANES];
      if ((low ^ high) & ~mask || whole(low) <= whole(high)) break;
      keys[(j - 1) * FOLD_LANES] = high, keys[j * FOLD_LANES] = low;
    }
}

// Leaves keys[n][FOLD_VECTORS] in order of phase. `frequency(vector)` gives a vector's frequencies.
template <class Frequency> DEVICE void sort_folds(const Point* points, int n, Frequency frequency, ints* keys) {
  const int mask = index_mask(n);
  barrier();
  for (int vector : each(FOLD_VECTORS)) {
    const doubles trial = frequency(vector);
    for (int j = 0; j < n; ++j)
      keys[j * FOLD_VECTORS + vector] = (phase_bits(trial, points[j].time) & ~mask) | j;
  }
  block_sort<FOLD_VECTORS>(keys, n);
  for (int vector : each(FOLD_VECTORS)) {
    ints tied = {};
    for (int i = 1; i < n; ++i)
      tied |= ((keys[(i - 1) * FOLD_VECTORS + vector] ^ keys[i * FOLD_VECTORS + vector]) & ~mask) == 0;
    const doubles trial = frequency(vector);
    for (int l = 0; l < WIDTH; ++l)
      if (lane(tied, l)) break_ties(points, n, lane(trial, l), mask, reinterpret_cast<int*>(keys + vector) + l);
  }
  barrier();
}
