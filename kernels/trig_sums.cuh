// The sums S(f) = sum_j h_j exp(2 pi i f t_j) on a uniform grid of frequencies, a tile at a time.
//
// A tile is COLUMNS non-uniform FFTs side by side (Barnett, Magland & af Klinteberg 2019). Column c
// gives the frequencies first + (k * COLUMNS + c) * step. All columns spread a point to the same
// rows and differ only in its phase, so every operation is on whole rows: SIMD needs no shuffles,
// a GPU meets no bank conflicts, the tile stays in cache, and results come out in frequency order.
#pragma once
#include "series.cuh"

constexpr int COLUMNS = 16;
constexpr int VECTORS = COLUMNS / WIDTH;  // `Phasors` in a row
constexpr int STRIPS = 32;                // runs of rows that threads spread into independently
constexpr int MAX_TAPS = 8;

// A point, placed on the tile.
struct Spread {
  double time;
  int point;
  int row;              // the first that it touches
  float tap[MAX_TAPS];
};

// Entry k holds twiddle k of the FFT, and where and how to read output k.
struct RowPlan {
  float re;
  float im;
  float gain;
  int row;
};

// x[k] = sum_j x[j] exp(2 pi i j k / RADIX), for a RADIX of 2, 4 or 8.
template <int RADIX> DEVICE void small_dft(Phasors* x) {
  if constexpr (RADIX > 1) {
    constexpr int HALF = RADIX / 2;
    Phasors even[HALF], odd[HALF];
    UNROLL for (int k = 0; k < HALF; ++k) even[k] = x[2 * k], odd[k] = x[2 * k + 1];
    small_dft<HALF>(even);
    small_dft<HALF>(odd);
    UNROLL for (int k = 0; k < HALF; ++k) {
      const int eighths = 8 * k / RADIX;
      Phasors z = odd[k];
      if (eighths & 1) z = Phasors{z.re - z.im, z.re + z.im} * 0.70710678f;
      if (eighths & 2) z = {-z.im, z.re};
      x[k] = even[k] + z, x[k + HALF] = even[k] - z;
    }
  }
}

// More TAPS, and fewer `used` of the `rows` outputs, give a smaller error: about
// exp(-pi TAPS sqrt(1 - used / rows)) of sum |h_j|.
template <int TAPS> struct TrigSums {
  int rows;          // a power of two, at least STRIPS * TAPS
  int used;          // even
  double step;
  Spread* spread;    // [points]
  RowPlan* plan;     // [rows]
  int* strip_start;  // [STRIPS + 1]

  DEVICE int frequencies() const { return used * COLUMNS; }

  // The spreading kernel, an exponential of a semicircle, `distance` rows from its centre.
  DEVICE float bump(float distance) const {
    const float beta = 0.97f * (TWO_PI / 2) * TAPS * (1 - 0.5f * used / rows);
    return expf(beta * (sqrtf(greater(1 - square(distance * (2.f / TAPS)), 0.f)) - 1));
  }

  // Does the work that all tiles of a star share. `order` is scratch for n keys.
  template <class Time> DEVICE void place(int n, Time time, int64* order) const {
    const auto position = [&](int j) { return cycle_fraction(COLUMNS * step * time(j)) * rows; };
    const auto first_row = [&](int j) { return int(position(j) + (1 - 0.5 * TAPS) + rows) - rows; };
    sort_into(order, n, [&](int j) { return int64(first_row(j) & (rows - 1)) << 32 | j; });
    for (int i : each(n)) {
      const int j = int(order[i]), row = int(order[i] >> 32);
      float offset = row - position(j);
      if (absolute(offset) > rows / 2) offset = row - (position(j) + rows);
      spread[i].time = time(j), spread[i].point = j, spread[i].row = row;
      UNROLL for (int tap = 0; tap < TAPS; ++tap) spread[i].tap[tap] = bump(offset + tap);
    }
    const auto strip_of = [&](int i) { return int(order[i] >> 32) / (rows / STRIPS); };
    for (int i : each(n + 1)) {
      const int last = i < n ? strip_of(i) : STRIPS;
      for (int strip = i ? strip_of(i - 1) + 1 : 0; strip <= last; ++strip) strip_start[strip] = i;
    }
    plan_rows();
  }

  // Fills `tile` [rows * VECTORS] for the frequencies from `first` on, with h_j = strength(j).
  template <class Strength> DEVICE void transform(double first, Strength strength, Phasors* tile) const {
    barrier();
    for (int i : each(rows * VECTORS)) tile[i] = Phasors{};
    // A point spills into the next strip but no further, so even and odd strips take turns.
    for (int parity = 0; parity < 2; ++parity) {
      barrier();
      for (int item : each(STRIPS / 2 * VECTORS)) {
        const int strip = item / VECTORS * 2 + parity, vector = item % VECTORS;
        const doubles centre = first + step * (frequencies() / 2 + vector * WIDTH +
                                               from_lanes<doubles>([](int i) { return i; }));
        for (int i = strip_start[strip], stop = strip_start[strip + 1]; i < stop; ++i) {
          const Spread at = spread[i];
          const Phasors z = unit_phasors(phase(centre, at.time)) * strength(at.point);
          UNROLL for (int tap = 0; tap < TAPS; ++tap) {
            Phasors& cell = tile[((at.row + tap) & (rows - 1)) * VECTORS + vector];
            cell = cell + z * at.tap[tap];
          }
        }
      }
    }
    int length = rows;
    for (; length > 8; length /= 8) fft_pass<8, true>(tile, length);
    if (length == 8) fft_pass<8, false>(tile, length);
    if (length == 4) fft_pass<4, false>(tile, length);
    if (length == 2) fft_pass<2, false>(tile, length);
    barrier();
  }

  // S at the tile's frequencies i .. i + WIDTH - 1, for an i from `each_vector(frequencies())`.
  DEVICE Phasors at(const Phasors* tile, int i) const {
    const RowPlan output = plan[unsigned(i) / COLUMNS];
    return tile[output.row * VECTORS + unsigned(i) % COLUMNS / WIDTH] * output.gain;
  }

 private:
  DEVICE void plan_rows() const {
    constexpr int NODES = 3 * TAPS;  // of the midpoint rule for the bump's Fourier transform
    constexpr float SPACING = 0.5f * TAPS / NODES;
    float height[NODES];
    UNROLL for (int node = 0; node < NODES; ++node) height[node] = bump((node + 0.5f) * SPACING);
    for (int first : each_vector(rows)) {
      const doubles index = first + from_lanes<doubles>([](int i) { return i; });
      const Phasors twiddle = unit_phasors(phase(index, 1.0 / rows));
      floats response = {};
      UNROLL for (int node = 0; node < NODES; ++node)
        response += height[node] * unit_phasors(phase(index - used / 2, (node + 0.5) * SPACING / rows)).re;
      for (int i = 0; i < WIDTH; ++i) {
        int row = 0;  // The passes leave the outputs in the order of their reversed octal digits.
        for (int k = (first + i - used / 2) & (rows - 1), length = rows; k; k /= 8, length /= 8)
          row += k % 8 * greater(length / 8, 1);
        plan[first + i] = {lane(twiddle.re, i), lane(twiddle.im, i),
                           0.5f / (SPACING * lane(response, i)), row};
      }
    }
  }

  // One decimation-in-frequency pass over runs of `length` rows.
  template <int RADIX, bool TWIDDLE> DEVICE void fft_pass(Phasors* tile, int length) const {
    const int gap = TWIDDLE ? length / RADIX : 1, runs = rows / length;
    barrier();
    for (unsigned item : each(rows / RADIX * VECTORS)) {
      const int butterfly = item / VECTORS, within = butterfly & (gap - 1);
      Phasors* cell = tile + ((butterfly - within) * RADIX + within) * VECTORS + item % VECTORS;
      Phasors x[RADIX];
      UNROLL for (int k = 0; k < RADIX; ++k) x[k] = cell[k * gap * VECTORS];
      small_dft<RADIX>(x);
      UNROLL for (int k = 0; k < RADIX; ++k) {
        if (TWIDDLE && k) x[k] = rotate(x[k], plan[k * within * runs].re, plan[k * within * runs].im);
        cell[k * gap * VECTORS] = x[k];
      }
    }
  }
};
