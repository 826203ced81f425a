// The periodograms that rest on trigonometric sums: Lomb-Scargle (Zechmeister & Kurster 2009),
// several harmonics (Schwarzenberg-Czerny 1996), and the window function.
#include "math/exact_fit.cuh"
#include "periodograms/harmonic_sums.cuh"

constexpr float EXACT_RIDGE = 1e-7f;
constexpr float UNSURE = -1;  // marks a power that float32 cannot give

// The power of `order` harmonics, or with an order of 0 that of the window. If `careful`, powers
// that rounding has spoilt are worked out again in float64.
template <int ORDER>
DEVICE void harmonic_power(
    const Piece<>& piece, int order, bool careful, float* space, int* placed) {
  SHARED(ExactFit, exact);
  floats lowest = {};
  const auto measure = [&](FourierFit<ORDER>& fit, float* out, int) {
    if (order == 0) return store(out, lesser(norm(fit.window[1]), splat(1)));
    fit.solve(careful ? EXACT_RIDGE : SEARCH_RIDGE);
    floats power = share_explained(fit, order);
    if (careful) {
      // The error in power is that of the sums times the squared terms. Those stay small where the
      // ridge hides a direction altogether, which the first harmonic's determinant shows.
      floats terms = {};
      UNROLL
      for (int k = 1; k <= ORDER; ++k) terms += norm(fit.term[k]);
      const Phasors first = fit.window[1];
      const floats determinant =
          square(1 - norm(first)) - norm(fit.window[2] - rotate(first, first.re, first.im));
      power = terms < 20 ? (determinant > 1e-3f ? power : splat(UNSURE)) : splat(UNSURE);
      lowest = lesser(lowest, power);
    }
    store(out, power);
  };
  const auto mend = [&](int k, int count, float* out, Phasors* spare) {
    static_assert(sizeof(Turned) * TURNED_VECTORS <= sizeof(Phasors) * SHORT_ROWS * SLICE);
    if (!careful || !(block_max(highest_lane(-lowest)) > 0)) return;
    lowest = floats{};
    for (int first = 0; first < count; first += SHORT_LIST) {
      const int stop = lesser(first + SHORT_LIST, count);
      if (!sum_over(stop - first, [&](int i) { return int(out[first + i] == UNSURE); })) continue;
      for (int i = first; i < stop; ++i) {
        if (out[i] != UNSURE) continue;
        exact.factorise(piece.points, piece.n, lane(piece.frequencies(k + i), 0), order,
                        reinterpret_cast<Turned*>(spare));
        if (first_thread()) out[i] = exact.explained[order];
      }
    }
  };
  sweep_sums<ORDER>(piece, order > 0, space, placed, measure, mend);
}

// The two differ in the registers that they need.
DEVICE void one_harmonic(int job,
                         const Centred* stars IN(stars),
                         const Point* points IN(points),
                         const Grid* grids IN(gridded),
                         const double* list IN(listed),
                         int list_stride,
                         int pieces,
                         int kept,
                         int order,
                         int careful,
                         float* power OUT(stars, kept),
                         GridPeak* grid_peaks OUT(peaked, pieces, 1, GRID_PEAKS),
                         float* space SCRATCH(tile_rows, WORDS_A_ROW + WORDS_A_HARMONIC),
                         int* placed SCRATCH(2, longest + tile_rows, PLACED_WORDS)) {
  SHARED(Piece<>, piece);
  piece.open(job, {stars, points, grids, list, list_stride, pieces, kept, power, grid_peaks});
  harmonic_power<1>(piece, order, careful, space, placed);
}
KERNEL(one_harmonic, 256, 2)

DEVICE void five_harmonics(int job,
                           const Centred* stars IN(stars),
                           const Point* points IN(points),
                           const Grid* grids IN(gridded),
                           const double* list IN(listed),
                           int list_stride,
                           int pieces,
                           int kept,
                           int order,
                           int careful,
                           float* power OUT(stars, kept),
                           GridPeak* grid_peaks OUT(peaked, pieces, 1, GRID_PEAKS),
                           float* space
                           SCRATCH(tile_rows, WORDS_A_ROW + AOV_ORDER * WORDS_A_HARMONIC),
                           int* placed SCRATCH(2 * AOV_ORDER, longest + tile_rows, PLACED_WORDS)) {
  SHARED(Piece<>, piece);
  piece.open(job, {stars, points, grids, list, list_stride, pieces, kept, power, grid_peaks});
  harmonic_power<AOV_ORDER>(piece, order, careful, space, placed);
}
KERNEL(five_harmonics, 256, 2)
