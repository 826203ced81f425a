// The ASAS-SN paper's searches from one set of sums: Lomb-Scargle, five harmonics, a sketch of box
// least squares, and the window.
#include "periodograms/harmonic_sums.cuh"

constexpr int SKETCH_PHASES = 10;  // in half a cycle

// Box least squares with the box cut off at AOV_ORDER harmonics, which is enough to find the peaks
// of boxes a tenth of a cycle wide or more.
DEVICE floats box_sketch(const FourierFit<AOV_ORDER>& fit) {
  constexpr float WIDTHS[2] = {0.15f, 0.3f};
  constexpr float TERM[2][AOV_ORDER] = {
      {0.28902f, 0.25752f, 0.20959f, 0.15137f, 0.09003f},  // 2 sin(pi k q) / (pi k)
      {0.51504f, 0.30273f, 0.06558f, -0.09355f, -0.12732f}};
  constexpr float COSINE[SKETCH_PHASES] = {
      1, 0.95106f,  0.80902f,  0.58779f,  0.30902f,  // of each phase
      0, -0.30902f, -0.58779f, -0.80902f, -0.95106f};
  const auto cosine_of = [&](int i) {
    return i / SKETCH_PHASES % 2 ? -COSINE[i % SKETCH_PHASES] : COSINE[i % SKETCH_PHASES];
  };
  floats best = {};
  UNROLL
  for (int at = 0; at < SKETCH_PHASES; ++at) {
    floats signal[2][2] = {}, inside[2][2] = {};  // by width, and by even or odd harmonic
    UNROLL
    for (int k = 1; k <= AOV_ORDER; ++k) {
      const float cosine = cosine_of(at * k), sine = cosine_of(at * k + 3 * SKETCH_PHASES / 2);
      const floats y = fit.data[k].re * cosine + fit.data[k].im * sine;
      const floats w = fit.window[k].re * cosine + fit.window[k].im * sine;
      UNROLL
      for (int q = 0; q < 2; ++q)
        signal[q][k % 2] += TERM[q][k - 1] * y, inside[q][k % 2] += TERM[q][k - 1] * w;
    }
    // Half a cycle on, the odd harmonics change sign.
    UNROLL
    for (int q = 0; q < 2; ++q) UNROLL
    for (int sign = -1; sign <= 1; sign += 2) {
      const floats s = signal[q][0] + float(sign) * signal[q][1];
      const floats r = WIDTHS[q] + inside[q][0] + float(sign) * inside[q][1];
      best = greater(best, s * absolute(s) / greater(r - r * r, splat(0.05f)));
    }
  }
  return best;
}

DEVICE void paper_searches(int job,
                           const Centred* stars IN(stars),
                           const Point* points IN(points),
                           const Grid* grids IN(gridded),
                           const double* list IN(listed),
                           int list_stride,
                           int pieces,
                           int kept,
                           float* power OUT(stars, kept),
                           GridPeak* grid_peaks OUT(peaked, pieces, 4, GRID_PEAKS),
                           float* space
                           SCRATCH(tile_rows, WORDS_A_ROW + AOV_ORDER * WORDS_A_HARMONIC),
                           int* placed SCRATCH(2 * AOV_ORDER, longest + tile_rows, PLACED_WORDS)) {
  SHARED(Piece<4>, piece);
  piece.open(job, {stars, points, grids, list, list_stride, pieces, kept, power, grid_peaks});
  const auto measure = [&](FourierFit<AOV_ORDER>& fit, float* out, int size) {
    store(out + 2 * size, box_sketch(fit));
    store(out + 3 * size, norm(fit.window[1]));
    fit.solve(SEARCH_RIDGE);
    store(out, share_explained(fit, 1));
    store(out + size, share_explained(fit, AOV_ORDER));
  };
  sweep_sums<AOV_ORDER>(piece, true, space, placed, measure, [](int, int, float*, Phasors*) {});
}
KERNEL(paper_searches, 128, 3)
