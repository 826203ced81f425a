// The Lafler-Kinman string length (Clarke 2002): the scatter between neighbours in phase.
#pragma once
#include "folds.cuh"

// Writes sum (y[i+1] - y[i])^2 / (2 sum (y - mean)^2) around the fold, for each of COUNT
// frequencies: near 1 for noise and near 0 for a smooth fold. Weights are not used.
//
// A key holds 16 bits of phase above 15 bits of value, so one sort orders many folds, a lane each.
// `point(i)` gives the i-th of n points, and `keys` is scratch for n * FOLDS ints.
template <int COUNT, class At>
DEVICE void string_lengths(int n, At point, const double* frequency, int* keys, float* length) {
  constexpr int LEVELS = 1 << 15;
  float low = HUGE_FLOAT, high = -HUGE_FLOAT;
  for (int i : each(n)) low = lesser(low, point(i).value), high = greater(high, point(i).value);
  low = -block_max(-low), high = block_max(high);
  const float gain = high > low ? (LEVELS - 1) / (high - low) : 0;
  const auto level = [&](int i) { return int((point(i).value - low) * gain); };
  const double mean = sum_over(n, [&](int i) { return double(level(i)); }) / n;
  const float scatter = sum_over(n, [&](int i) { return square(level(i) - mean); });

  ints* rows = reinterpret_cast<ints*>(keys);
  for (int done = 0; done < COUNT; done += FOLD_LANES) {
    for (int item : each(n * FOLD_VECTORS)) {
      const int i = item / FOLD_VECTORS, first = done + item % FOLD_VECTORS * WIDTH;
      const doubles trial = from_lanes<doubles>([&](int k) { return frequency[first + k]; });
      rows[item] = convert<ints>((phase(trial, point(i).time) + 0.5f) * 65535) * LEVELS + level(i);
    }
    block_sort<FOLD_VECTORS>(rows, n);
    for (int vector : each(FOLD_VECTORS)) {
      floats sum = {};
      ints before = rows[(n - 1) * FOLD_VECTORS + vector] & (LEVELS - 1);
      for (int i = 0; i < n; ++i) {
        const ints here = rows[i * FOLD_VECTORS + vector] & (LEVELS - 1);
        sum += square(convert<floats>(here - before));
        before = here;
      }
      store(length + done + vector * WIDTH, scatter > 0 ? sum / (2 * scatter) : splat(1));
    }
    barrier();
  }
}
