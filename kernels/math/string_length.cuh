// The Lafler-Kinman string length (Clarke 2002): the scatter between neighbours in phase.
#pragma once
#include "prepare/series.cuh"

constexpr int STRING_POINTS = 2048;  // Longer curves must be thinned.

// Writes sum (y[i+1] - y[i])^2 / (2 sum (y - mean)^2) around the fold, for each of COUNT
// frequencies: near 1 for noise and near 0 for a smooth fold. Weights are not used.
//
// A key holds 16 bits of phase above 15 bits of value, so a sort needs nothing beside it.
// `point(i)` gives the i-th of n points. It ends with a barrier.
template <int COUNT, class At>
DEVICE void string_lengths(int n, At point, const double* frequency, float* length) {
  constexpr int LEVELS = 1 << 15;
  float low = HUGE_FLOAT, high = -HUGE_FLOAT;
  for (int i : each(n)) {
    low = lesser(low, point(i).value);
    high = greater(high, point(i).value);
  }
  low = -block_max(-low);
  high = block_max(high);
  const float gain = high > low ? (LEVELS - 1) / (high - low) : 0;
  const auto level = [&](int i) { return int((point(i).value - low) * gain); };
  const double mean = sum_over(n, [&](int i) { return double(level(i)); }) / n;
  const float scatter = sum_over(n, [&](int i) { return square(level(i) - mean); });

  const auto keys_of = [&](int first) {
    const doubles trial = from_lanes<doubles>([&](int k) { return frequency[first + k]; });
    return [=](int i) {
      return convert<ints>((phase(trial, point(i).time) + 0.5f) * 65535) * LEVELS + level(i);
    };
  };
  const auto step = [](ints from, ints to) {
    return square(convert<floats>((to & (LEVELS - 1)) - (from & (LEVELS - 1))));
  };
  sum_round_sorted<COUNT, STRING_POINTS>(n, keys_of, step, length);
  for (int i : each(COUNT)) length[i] = scatter > 0 ? length[i] / (2 * scatter) : 1;
  barrier();
}
