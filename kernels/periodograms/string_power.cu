// The Lafler-Kinman string length as Clarke (2002) scales it, around the fold and without weights:
// T = (n - 1) / (2 n) * sum (y[i+1] - y[i])^2 / sum (y - mean)^2. Peaks are those of -T.
#include "math/folds.cuh"
#include "periodograms/sweep.cuh"

DEVICE void string_power(int job,
                         const Centred* stars IN(stars),
                         const Point* points IN(points),
                         const Grid* grids IN(gridded),
                         const double* list IN(listed),
                         int list_stride,
                         int pieces,
                         int kept,
                         float* power OUT(stars, kept),
                         GridPeak* grid_peaks OUT(peaked, pieces, 1, GRID_PEAKS),
                         float* tile SCRATCH(2, DIRECT_TILE),
                         int64* wide SCRATCH(longest),
                         int* sorted SCRATCH(longest, FOLDS)) {
  SHARED(Piece<>, piece);
  piece.open(job, {stars, points, grids, list, list_stride, pieces, kept, power, grid_peaks});
  if (piece.idle(DIRECT_TILE)) return;
  points = piece.points;
  const int n = piece.n, mask = index_mask(n);
  const double mean = sum_over(n, [&](int j) { return double(points[j].value); }) / n;
  const float gain =
      (n - 1.0) / (2 * n * sum_over(n, [&](int j) { return square(points[j].value - mean); }));
  ints* keys = reinterpret_cast<ints*>(sorted);

  piece.walk(DIRECT_TILE, tile, [&](int k, int count, float* out) {
    for (int first = 0; first < count; first += FOLD_LANES) {
      sort_folds(
          points, n, count - first, [&](int l) { return piece.frequencies(k + first + l); }, wide,
          keys);
      for (int vector : each(FOLD_VECTORS)) {
        if (first + vector * WIDTH >= count) continue;
        const auto value = [&](int i) {
          const ints index = keys[i * FOLD_VECTORS + vector] & mask;
          return from_lanes<floats>([&](int l) { return points[lane(index, l)].value; });
        };
        floats sum = {}, before = value(n - 1);
        for (int i = 0; i < n; ++i) {
          const floats here = value(i);
          sum += square(here - before);
          before = here;
        }
        store(out + first + vector * WIDTH, -gain * sum);
      }
    }
  });
}
KERNEL(string_power, 32, 20)
