// Box least squares (Kovacs, Zucker & Mazeh 2002): the share of the variance that the best dip
// explains, s^2 / (r (1 - r)), with r the weight inside the box and s the weighted sum there.
#include "math/folds.cuh"
#include "periodograms/sweep.cuh"

// A bin holds both sums as fixed-point halves of one word, so that a point costs one addition.
constexpr float BOX_UNIT = 1 << 29;

// Boxes are `narrowest` to `widest` bins wide, each `growth` times the last or at least one bin
// more.
DEVICE void box_power(int job,
                      const Centred* stars IN(stars),
                      const Point* points IN(points),
                      const Grid* grids IN(gridded),
                      const double* list IN(listed),
                      int list_stride,
                      int pieces,
                      int kept,
                      int bins,
                      int narrowest,
                      int widest,
                      double growth,
                      float* power OUT(stars, kept),
                      GridPeak* grid_peaks OUT(peaked, pieces, 1, GRID_PEAKS),
                      float* tile SCRATCH(2, DIRECT_TILE),
                      int64* packed SCRATCH(longest),
                      int* widths SCRATCH(widest),
                      int64* binned SCRATCH(bins, FOLDS),
                      float* running SCRATCH(bins + widest, FOLDS, 2)) {
  SHARED(Piece<>, piece);
  piece.open(job, {stars, points, grids, list, list_stride, pieces, kept, power, grid_peaks});
  if (piece.idle(DIRECT_TILE)) return;
  points = piece.points;
  const int n = piece.n;
  for (int j : each(n))
    packed[j] = int64(rintf(points[j].weight * points[j].value * BOX_UNIT)) * (int64(1) << 32) +
                int64(rintf(points[j].weight * BOX_UNIT));
  int boxes = 0;
  for (int width = narrowest; width <= widest; ++boxes) {
    if (first_thread()) widths[boxes] = width;
    width = width == widest ? widest + 1 : clamp(int(width * growth), width + 1, widest);
  }

  const auto best_box = [&](int vector, const doubles& frequency) {
    int64* cells = binned + vector * WIDTH;
    for (int bin = 0; bin < bins; ++bin) UNROLL
    for (int l = 0; l < WIDTH; ++l) cells[bin * FOLD_LANES + l] = 0;
    constexpr int RUN = WIDTH == 1 ? 1 : 16;  // A CPU reads lanes back fastest from memory.
    for (int first = 0; first < n; first += RUN) {
      int place[RUN][WIDTH];
      const int run = lesser(RUN, n - first);
      for (int j = 0; j < run; ++j) {
        const floats turns = phase(frequency, points[first + j].time);
        const ints bin = convert<ints>((turns < 0 ? turns + 1 : turns) * float(bins));
        const ints cell = lesser(bin, bins - 1 - ints{}) * FOLD_LANES;
        memcpy(place[j], &cell, sizeof cell);
      }
      for (int j = 0; j < run; ++j) {
        const int64 point = packed[first + j];
        UNROLL
        for (int l = 0; l < WIDTH; ++l) cells[place[j][l] + l] += point;
      }
    }

    // Entry b holds the weight (re) and the weighted sum (im) before bin b, on into a second cycle.
    Phasors* before = reinterpret_cast<Phasors*>(running) + vector;
    ints weight = {}, sum = {};
    for (int b = 0; b < bins + widest; ++b) {
      before[b * FOLD_VECTORS] =
          Phasors{convert<floats>(weight), convert<floats>(sum)} * (1 / BOX_UNIT);
      const int64* cell = cells + (b < bins ? b : b - bins) * FOLD_LANES;
      int low[WIDTH], high[WIDTH];
      for (int l = 0; l < WIDTH; ++l) {
        low[l] = int(cell[l]);
        high[l] = int(cell[l] >> 32);
      }
      weight += from_lanes<ints>([&](int l) { return low[l]; });
      sum += from_lanes<ints>([&](int l) { return high[l]; });
    }
    floats best = {};
    for (int b = 0; b < bins; ++b) {
      const Phasors start = before[b * FOLD_VECTORS];
      floats here = {};
      for (int i = 0; i < boxes; ++i) {
        const Phasors box = before[(b + widths[i]) * FOLD_VECTORS] - start;
        here = greater(here,
                       box.im * absolute(box.im) / greater(box.re - box.re * box.re, splat(1e-6f)));
      }
      best = greater(best, here);
    }
    return lesser(best, splat(1));
  };
  piece.walk(DIRECT_TILE, tile, [&](int k, int count, float* out) {
    for (int vector : each(FOLD_VECTORS))
      for (int i = vector * WIDTH; i < count; i += FOLD_LANES)
        store(out + i, best_box(vector, piece.frequencies(k + i)));
  });
}
KERNEL(box_power, 32, 28)
