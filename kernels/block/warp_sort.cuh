// A GPU's sort of a short list, which one warp holds in its registers.
#pragma once

// What sorts after every other key of its type.
DEVICE int last_key(int) { return 0x7fffffff; }
DEVICE int64 last_key(int64) { return 0x7fffffffffffffffLL; }
DEVICE float last_key(float) { return reinterpret<float>(0x7f800000); }
DEVICE double last_key(double) { return reinterpret<double>(0x7ff0000000000000LL); }

// Thread t of the warp has the keys from t * KEYS on. The whole warp calls each method together.
template <class T, int KEYS>
struct WarpKeys {
  static constexpr int SIZE = KEYS * WARP;
  T keys[KEYS];

  DEVICE void load(const T* from, int n) {
    UNROLL
    for (int k = 0; k < KEYS; ++k) keys[k] = first() + k < n ? from[first() + k] : last_key(T{});
  }
  DEVICE void store(T* to, int n) const {
    UNROLL
    for (int k = 0; k < KEYS; ++k)
      if (first() + k < n) to[first() + k] = keys[k];
  }

  // Keys past the first n must be last keys.
  DEVICE void sort(int n) {
    sort_own<KEYS / 2>();
    _Pragma("unroll 1") for (int run = 1; run < WARP && run * KEYS < n; run *= 2) {
      UNROLL
      for (int k = 0; k < KEYS / 2; ++k) {
        const T to_low = swap_in_warp(keys[KEYS - 1 - k], 2 * run - 1),
                to_high = swap_in_warp(keys[k], 2 * run - 1);
        keys[k] = kept(keys[k], to_low, run);
        keys[KEYS - 1 - k] = kept(keys[KEYS - 1 - k], to_high, run);
      }
      merge(run / 2);
    }
  }

  // The steps of a merge from a gap of so many threads down.
  DEVICE void merge(int threads) {
    _Pragma("unroll 1") for (int gap = threads; gap > 0; gap /= 2) UNROLL
    for (int k = 0; k < KEYS; ++k) keys[k] = kept(keys[k], swap_in_warp(keys[k], gap), gap);
    merge_own<KEYS / 2>();
  }

 private:
  static DEVICE int first() { return thread_index() % WARP * KEYS; }
  // Of two threads `gap` apart, the later keeps the greater key.
  static DEVICE T kept(T own, T other, int gap) {
    return thread_index() & gap ? greater(own, other) : lesser(own, other);
  }

  template <int GAP, int PARTNER>
  DEVICE void exchange() {
    UNROLL
    for (int low = 0; low < KEYS; ++low) {
      if (low & GAP) continue;
      const T a = keys[low], b = keys[low ^ PARTNER];
      keys[low] = lesser(a, b);
      keys[low ^ PARTNER] = greater(a, b);
    }
  }
  template <int GAP>
  DEVICE void merge_own() {
    if constexpr (GAP > 0) {
      exchange<GAP, GAP>();
      merge_own<GAP / 2>();
    }
  }
  template <int RUN>
  DEVICE void sort_own() {
    if constexpr (RUN > 0) {
      sort_own<RUN / 2>();
      exchange<RUN, 2 * RUN - 1>();
      merge_own<RUN / 2>();
    }
  }
};
