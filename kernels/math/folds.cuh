// Many folds of one curve side by side, a lane each.
#pragma once
#include "prepare/series.cuh"

constexpr int FOLDS = 32;  // lanes that scratch has room for
// A CPU works on one vector of folds at a time, so that they stay in its cache.
constexpr int FOLD_VECTORS = WIDTH == 1 ? FOLDS : 1;
constexpr int FOLD_LANES = FOLD_VECTORS * WIDTH;
constexpr int SHARED_KEYS = 512;  // A fold of so many points is sorted in shared memory.
// A CPU sorts a vector's folds side by side if there are at least so many, of at most so many
// points.
constexpr int SIDE_BY_SIDE = 4, SIDE_BY_SIDE_POINTS = 8192;

// A key holds a point's index in its low bits and its phase in the rest, so ties stay in time
// order.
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
  const auto whole = [&](int key) {
    return lane(phase_bits(frequency - doubles{}, points[key & mask].time), 0);
  };
  for (int i = 1; i < n; ++i)
    for (int j = i; j > greater(i - FARTHEST, 0); --j) {
      const int low = keys[(j - 1) * WIDTH], high = keys[j * WIDTH];
      if ((low ^ high) & ~mask || whole(low) <= whole(high)) break;
      keys[(j - 1) * WIDTH] = high;
      keys[j * WIDTH] = low;
    }
}

DEVICE void sort_side_by_side(const Point* points, int n, const doubles& frequency, ints* keys) {
  const int mask = index_mask(n);
  for (int j = 0; j < n; ++j) keys[j] = (phase_bits(frequency, points[j].time) & ~mask) | j;
  block_sort(keys, n);
  ints tied = {};
  for (int i = 1; i < n; ++i) tied |= ((keys[i - 1] ^ keys[i]) & ~mask) == 0;
  for (int l = 0; l < WIDTH; ++l)
    if (lane(tied, l))
      break_ties(points, n, lane(frequency, l), mask, reinterpret_cast<int*>(keys) + l);
}

// The whole block sorts one fold, and writes its indices to `lanes` lanes of keys[n][FOLD_LANES].
DEVICE void sort_alone(
    const Point* points, int n, double frequency, int64* wide, int* keys, int lanes) {
  for (int first : each_vector(n)) {
    const doubles time =
        from_lanes<doubles>([&](int i) { return points[lesser(first + i, n - 1)].time; });
    int bits[WIDTH];
    store(reinterpret_cast<float*>(bits), reinterpret<floats>(phase_bits(time, frequency)));
    for (int i = 0; i < lesser(WIDTH, n - first); ++i)
      wide[first + i] = bits[i] * (int64(1) << 32) + first + i;
  }
  block_sort(wide, n);
  for (int i : each(n))
    for (int l = 0; l < lanes; ++l) keys[int64(i) * FOLD_LANES + l] = int(wide[i]);
  barrier();
}

// Orders the first `count` folds by phase, where `frequency(l)` gives those from lane l on. The
// indices are in `keys` [n][FOLD_VECTORS], under `index_mask`. `wide` is scratch for n.
template <class Frequency>
DEVICE void sort_folds(
    const Point* points, int n, int count, Frequency frequency, int64* wide, ints* keys) {
  if (WIDTH > 1 && count >= SIDE_BY_SIDE && n <= SIDE_BY_SIDE_POINTS)
    return sort_side_by_side(points, n, frequency(0), keys);
  SHARED(int64[SHARED_KEYS], near);
  barrier();
  for (int l = 0; l < lesser(count, FOLD_LANES); ++l) {
    int* own = reinterpret_cast<int*>(keys) + l;
    // The first fills a whole vector, so that lanes without a fold hold indices too.
    if (n <= SHARED_KEYS)
      sort_alone(points, n, lane(frequency(l), 0), near, own, l ? 1 : WIDTH);
    else
      sort_alone(points, n, lane(frequency(l), 0), wide, own, l ? 1 : WIDTH);
  }
}
