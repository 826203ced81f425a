// Walks a grid with the trigonometric sums that a Fourier fit needs at each frequency.
#pragma once
#include "math/fourier.cuh"
#include "math/trig_sums.cuh"
#include "periodograms/sweep.cuh"

constexpr int AOV_ORDER = 5;
constexpr int FEW_FREQUENCIES = 128;   // Up to so many are quicker by direct sums.
constexpr float SEARCH_RIDGE = 2e-5f;  // keeps float32 from making peaks where the fit is singular
constexpr int USED_IN_16 = 10;         // frequencies that a tile gives for each of its rows
// A block's scratch is so many words for each row, and for each row and point of each harmonic.
constexpr int WORDS_A_ROW = 2 * COLUMNS + 5 * USED_IN_16;
constexpr int WORDS_A_HARMONIC = 6 * USED_IN_16 + 4;

// Calls measure(fit, out, size) with the sums at each vector of frequencies, and then
// mend(k, count, out, spare) with each tile. Without `data`, only the window at f is summed.
// Several channels need a uniform grid. `space` is [tile_rows][WORDS_A_ROW + ORDER *
// WORDS_A_HARMONIC], and `placed` is [2 * ORDER][n + tile_rows][PLACED_WORDS].
template <int ORDER, int CHANNELS, class Measure, class Mend>
DEVICE void sweep_sums(const Piece<CHANNELS>& piece,
                       bool data,
                       float* space,
                       int* placed,
                       Measure measure,
                       Mend mend) {
  SHARED(Phasors[SHORT_ROWS * SLICE], short_tile);
  const Grid& grid = piece.grid;
  const int n = piece.n, windows = data ? 2 * ORDER : 1;
  const bool direct = CHANNELS == 1 && (piece.listed || grid.count <= FEW_FREQUENCIES);
  SHARED(int, rows);  // In a register, a GPU would hold on to every address that follows from it.
  if (first_thread()) rows = TrigSums<8>::rows_for(n, direct ? 0 : grid.count + 2 * SWEEP_MARGIN);
  barrier();
  const int size = rows * USED_IN_16, stride = size / WIDTH + 1;
  if (piece.idle(size)) return;
  Phasors* tile = rows <= SHORT_ROWS ? short_tile : reinterpret_cast<Phasors*>(space);
  Phasors* sums = reinterpret_cast<Phasors*>(space + rows * WORDS_A_ROW);

  // Harmonic h of a uniform grid is a uniform grid with h times the step.
  const auto harmonic = [&](int h) {
    return TrigSums<8>{rows, n, h * grid.step,
                       placed + int64(h - 1) * ((n + rows) & -8) * PLACED_WORDS};
  };
  for (int h = 1; h <= windows && !direct; ++h) harmonic(h).place(piece.points, tile);

  piece.walk(size, space + rows * 2 * COLUMNS, [&](int k, int count, float* out) {
    for (int sum = 0; sum < windows + data * ORDER && !direct; ++sum) {
      const bool window = sum < windows;
      const int h = 1 + (window ? sum : sum - windows);
      const auto strength = [&](floats weight, floats value) {
        return window ? weight : weight * value;
      };
      harmonic(h).transform(h * (grid.first + k * grid.step), strength, tile,
                            [&](int i, Phasors z) {
                              if (i < count) sums[unsigned(i) / WIDTH + sum * stride] = z;
                            });
    }
    for (int i : each_vector(count)) {
      FourierFit<ORDER> fit;
      if (direct) {
        fit.accumulate(piece.points, n, piece.frequencies(k + i));
      } else {
        const auto sum = [&](int which) { return sums[i / WIDTH + (data ? which : 0) * stride]; };
        fit.window[0] = {splat(1), floats{}};
        fit.data[0] = Phasors{};
        UNROLL
        for (int h = 1; h <= 2 * ORDER; ++h) fit.window[h] = sum(h - 1);
        UNROLL
        for (int h = 1; h <= ORDER; ++h) fit.data[h] = sum(2 * ORDER + h - 1);
      }
      measure(fit, out + i, size);
    }
    mend(k, count, out, short_tile);
  });
}

template <int ORDER>
DEVICE floats share_explained(const FourierFit<ORDER>& fit, int order) {
  floats sum = {};
  UNROLL
  for (int k = 1; k <= ORDER; ++k) sum += k <= order ? fit.gain[k] : floats{};
  return lesser(sum, splat(1));
}
