// The CPU's sort of one list of numbers: a bitonic network, on a vector of keys at a time.
#pragma once

#include <limits>
#include <utility>

template <class T>
struct VectorSort {
  static constexpr int LANES = sizeof(floats) / sizeof(T);
  typedef T Keys __attribute__((vector_size(sizeof(floats))));
  using Lanes = std::make_integer_sequence<int, LANES>;

  // Compilers make shuffles of these lists. gcc has `__builtin_shufflevector` only from version 12.
  template <int... I>
  static DEVICE Keys reversed(Keys x, std::integer_sequence<int, I...>) {
    return Keys{x[LANES - 1 - I]...};
  }
  // Each lane i without the bit GAP takes the lesser of itself and lane i ^ PARTNER.
  template <int GAP, int PARTNER, int... I>
  static DEVICE Keys exchange(Keys x, std::integer_sequence<int, I...>) {
    const Keys y = {x[I ^ PARTNER]...}, low = x < y ? x : y, high = x < y ? y : x;
    return Keys{(I & GAP ? high : low)[I]...};
  }
  template <int GAP>
  static DEVICE Keys merged(Keys x) {
    if constexpr (GAP == 0)
      return x;
    else
      return merged<GAP / 2>(exchange<GAP, GAP>(x, Lanes{}));
  }
  template <int RUN>
  static DEVICE Keys sorted(Keys x) {
    if constexpr (RUN == 0)
      return x;
    else
      return merged<RUN / 2>(exchange<RUN, 2 * RUN - 1>(sorted<RUN / 2>(x), Lanes{}));
  }

  static void sort(T* keys, int n) {
    const int whole = n / LANES, rows = (n + LANES - 1) / LANES;
    T last[LANES];
    for (int i = 0; i < LANES; ++i)
      last[i] = whole * LANES + i < n ? keys[whole * LANES + i] : HIGHEST;
    const auto get = [&](int row) {
      Keys x;
      memcpy(&x, row < whole ? keys + row * LANES : last, sizeof x);
      return x;
    };
    const auto set = [&](int row, Keys x) {
      memcpy(row < whole ? keys + row * LANES : last, &x, sizeof x);
    };
    const auto each_pair = [&](int gap, int partner, auto turn) {
      for (int pair = 0, pairs = (rows + gap - 1) / (2 * gap) * gap; pair < pairs; ++pair) {
        const int low = pair + (pair & -gap), high = low ^ partner;
        if (high >= rows) continue;
        const Keys a = get(low), b = turn(get(high));
        set(low, a < b ? a : b);
        set(high, turn(a < b ? b : a));
      }
    };
    for (int row = 0; row < rows; ++row) set(row, sorted<LANES / 2>(get(row)));
    for (int run = 1; run < rows; run *= 2) {
      each_pair(run, 2 * run - 1, [](Keys x) { return reversed(x, Lanes{}); });
      for (int gap = run / 2; gap > 0; gap /= 2) each_pair(gap, gap, [](Keys x) { return x; });
      for (int row = 0; row < rows; ++row) set(row, merged<LANES / 2>(get(row)));
    }
    for (int i = whole * LANES; i < n; ++i) keys[i] = last[i - whole * LANES];
  }

 private:
  static constexpr T HIGHEST = std::numeric_limits<T>::has_infinity
                                   ? std::numeric_limits<T>::infinity()
                                   : std::numeric_limits<T>::max();
};
