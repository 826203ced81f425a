// The ASAS-SN paper's searches from one set of sums: Lomb-Scargle, five harmonics, a sketch of box
// least squares, and the window.
#include "harmonic_sums.cuh"

constexpr int SKETCH_PHASES = 10;  // in half a cycle

// Box least squares with the box cut off at AOV_ORDER harmonics, which is enough to find the peaks
// of boxes a tenth of a cycle wide or more. `turn` holds each harmonic at each phase.
DEVICE floats box_sketch(const FourierFit<AOV_ORDER>& fit, const float (*turn)[AOV_ORDER][2]) {
  constexpr float WIDTHS[2] = {0.15f, 0.3f};
  constexpr float TERM[2][AOV_ORDER] = {{0.28902f, 0.25752f, 0.20959f, 0.15137f, 0.09003f},  // 2 sin(pi k q) / (pi k)
                                        {0.51504f, 0.30273f, 0.06558f, -0.09355f, -0.12732f}};
  floats best = {};
  for (int at = 0; at < SKETCH_PHASES; ++at) {
    floats signal[2][2] = {}, inside[2][2] = {};  // by width, and by even or odd harmonic
    UNROLL for (int k = 1; k <= AOV_ORDER; ++k) {
      const float cosine = turn[at][k - 1][0], sine = turn[at][k - 1][1];
      const floats y = fit.data[k].re * cosine + fit.data[k].im * sine;
      const floats w = fit.window[k].re * cosine + fit.window[k].im * sine;
      UNROLL for (int q = 0; q < 2; ++q) signal[q][k % 2] += TERM[q][k - 1] * y, inside[q][k % 2] += TERM[q][k - 1] * w;
    }
    // Half a cycle on, the odd harmonics change sign.
    UNROLL for (int q = 0; q < 2; ++q)
      UNROLL for (int sign = -1; sign <= 1; sign += 2) {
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
                           Summit* summits OUT(peaked, pieces, 4, SUMMITS),
                           float* space SCRATCH(tile_rows, WORDS_A_ROW + AOV_ORDER * WORDS_A_HARMONIC),
                           int* placed SCRATCH(2 * AOV_ORDER, longest + tile_rows, PLACED_WORDS)) {
  const Piece<4> piece(job, {stars, points, grids, list, list_stride, pieces, kept, power, summits});
  SHARED float turn[SKETCH_PHASES][AOV_ORDER][2];
  for (int i : each(SKETCH_PHASES * AOV_ORDER)) {
    const int at = i / AOV_ORDER, k = i % AOV_ORDER;
    const Phasors z = unit_phasors(phase(0.5 / SKETCH_PHASES - doubles{}, at * (k + 1)));
    turn[at][k][0] = lane(z.re, 0), turn[at][k][1] = lane(z.im, 0);
  }
  const auto measure = [&](FourierFit<AOV_ORDER>& fit, float* out, int size) {
    store(out + 2 * size, box_sketch(fit, turn));
    store(out + 3 * size, norm(fit.window[1]));
    fit.solve(SEARCH_RIDGE);
    store(out, share_explained(fit, 1));
    store(out + size, share_explained(fit, AOV_ORDER));
  };
  sweep_sums<AOV_ORDER>(piece, true, space, placed, measure, [](int, int, float*, Phasors*) {});
}
KERNEL(paper_searches, 256)
