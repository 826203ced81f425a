// Fast Fourier transforms down the columns of a tile. Every operation is on whole rows, so SIMD
// needs no shuffles.
#pragma once
#include "prepare/series.cuh"

constexpr int SLICE = WIDTH == 1 ? 8 : 1;  // `Phasors` in a row

// x[k] = sum_j x[j] exp(2 pi i j k / RADIX), for a RADIX of 2, 4 or 8.
template <int RADIX>
DEVICE void small_dft(Phasors* x) {
  if constexpr (RADIX > 1) {
    constexpr int HALF = RADIX / 2;
    Phasors even[HALF], odd[HALF];
    UNROLL
    for (int k = 0; k < HALF; ++k) even[k] = x[2 * k], odd[k] = x[2 * k + 1];
    small_dft<HALF>(even);
    small_dft<HALF>(odd);
    UNROLL
    for (int k = 0; k < HALF; ++k) {
      const int eighths = 8 * k / RADIX;
      Phasors z = odd[k];
      if (eighths & 1) z = Phasors{z.re - z.im, z.re + z.im} * 0.70710678f;
      if (eighths & 2) z = {-z.im, z.re};
      x[k] = even[k] + z;
      x[k + HALF] = even[k] - z;
    }
  }
}

// x[k] = sum_j x[j] exp(2 pi i j k / rows), by decimation in frequency.
struct RowFft {
  int rows;     // a power of two, from 128
  float* re;    // [rows], the twiddles
  float* im;    // [rows]
  int* lowest;  // [rows / 8], the first output of each of the last butterflies

  DEVICE void plan() const {
    for (int first : each_vector(rows)) {
      const floats turns = counting_from<floats>(first) * (1.f / rows);
      const Phasors twiddle = unit_phasors(turns > 0.5f ? turns - 1 : turns);
      store(re + first, twiddle.re);
      store(im + first, twiddle.im);
    }
    for (int butterfly : each(rows / 8)) {
      int reversed = 0, length = rows / 8, digits = butterfly;
      for (; length >= 8; length /= 8, digits /= 8) reversed = reversed * 8 + digits % 8;
      lowest[butterfly] = reversed * length + digits;
    }
  }

  // Spoils `tile` [rows][SLICE], and calls emit(k, place in the row, x[k]) for -3/8 <= k / rows <
  // 3/8.
  template <class Emit>
  DEVICE void run(Phasors* tile, Emit emit) const {
    int length = rows;
    while (length > 8) length /= 8;
    if (length == 2) pass<2>(tile, rows, rows);
    if (length == 4) pass<4>(tile, rows, rows);
    for (length = length == 8 ? rows : rows / length; length > 64; length /= 8)
      pass<8>(tile, rows, length);
    // A CPU finishes a few rows at a time, while they are in its cache.
    const int count = WIDTH == 1 ? rows : 64;
    for (int row = 0; row < rows; row += count) {
      pass<8>(tile + row * SLICE, count, 64);
      barrier();
      for (unsigned item : each(count / 8 * SLICE)) {
        const int butterfly = row / 8 + item / SLICE, vector = item % SLICE,
                  first = lowest[butterfly];
        Phasors x[8];
        UNROLL
        for (int k = 0; k < 8; ++k) x[k] = tile[(8 * butterfly + k) * SLICE + vector];
        small_dft<8>(x);
        UNROLL
        for (int k = -3; k < 3; ++k) emit(first + k * (rows / 8), vector, x[k & 7]);
      }
    }
  }

 private:
  // One pass over `count` rows, in runs of `length`.
  template <int RADIX>
  DEVICE void pass(Phasors* tile, int count, int length) const {
    const int gap = length / RADIX, runs = rows / length;
    barrier();
    for (unsigned item : each(count / RADIX * SLICE)) {
      const int butterfly = item / SLICE, within = butterfly & (gap - 1);
      Phasors* cell = tile + ((butterfly - within) * RADIX + within) * SLICE + item % SLICE;
      Phasors x[RADIX];
      UNROLL
      for (int k = 0; k < RADIX; ++k) x[k] = cell[k * gap * SLICE];
      small_dft<RADIX>(x);
      UNROLL
      for (int k = 0; k < RADIX; ++k)
        cell[k * gap * SLICE] =
            k ? rotate(x[k], re[k * within * runs], im[k * within * runs]) : x[k];
    }
  }
};
