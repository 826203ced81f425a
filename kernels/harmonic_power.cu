// The periodograms that rest on trigonometric sums: Lomb-Scargle (Zechmeister & Kurster 2009),
// several harmonics (Schwarzenberg-Czerny 1996), and the window function.
#include "exact_fit.cuh"
#include "fourier.cuh"
#include "sweep.cuh"
#include "trig_sums.cuh"

constexpr int AOV_ORDER = 5;
constexpr int USED_IN_16 = 10;        // of a tile's rows; with 8 taps the error is that of float32
constexpr int FEW_FREQUENCIES = 128;  // Up to so many are quicker by direct sums.
constexpr float SEARCH_RIDGE = 2e-5f; // keeps float32 from making peaks where the fit is singular
constexpr float EXACT_RIDGE = 1e-7f;
constexpr float UNSURE = -1;          // marks a power that float32 cannot give

// The scratch of a block. With R = `tile_rows` and N = `longest`:
struct Workspace {
  float* tile;       // [CHANNELS + 1][R * USED_IN_16]
  float* sums;       // [3 * ORDER][R * USED_IN_16 + COLUMNS][2]
  float* transform;  // [R][COLUMNS][2]
  int* placed;       // [2 * ORDER][N + R][PLACED_WORDS]
};

// Calls measure(fit, out, size) with the sums at each vector of frequencies, and then mend(k, n, out)
// with each tile. Without `data`, only the window at f is summed.
template <int ORDER, int CHANNELS, class Measure, class Mend>
DEVICE void sweep_sums(const Piece<CHANNELS>& piece, const Point* points, const double* list, bool data,
                       const Workspace& space, Measure measure, Mend mend) {
  SHARED Phasors small_tile[SHORT_ROWS * SLICE];
  const Sweep& grid = piece.grid;
  const int n = grid.n, windows = data ? 2 * ORDER : 1;
  const bool direct = grid.listed >= 0 || grid.count <= FEW_FREQUENCIES;
  const int rows = TrigSums<8>::rows_for(n, direct ? 0 : grid.count);
  const int size = rows * USED_IN_16, vectors = size / WIDTH;
  if (piece.idle(size)) return;

  // Harmonic h of a uniform grid is a uniform grid with h times the step.
  const auto harmonic = [&](int h) {
    return TrigSums<8>{rows, n, h * grid.step, space.placed + int64(h - 1) * ((n + rows) & -8) * PLACED_WORDS};
  };
  Phasors* sums = reinterpret_cast<Phasors*>(space.sums);
  Phasors* transform = rows <= SHORT_ROWS ? small_tile : reinterpret_cast<Phasors*>(space.transform);
  for (int h = 1; h <= windows && !direct; ++h) harmonic(h).place(points, transform);
  piece.walk(size, space.tile, [&](int k, int count, float* out) {
    for (int sum = 0; sum < windows + data * ORDER && !direct; ++sum) {
      const bool window = sum < windows;
      const int h = 1 + (window ? sum : sum - windows);
      harmonic(h).transform(
          h * (grid.first + k * grid.step), [&](floats weight, floats value) { return window ? weight : weight * value; },
          transform, [&](int i, Phasors z) { sums[i / WIDTH + sum * (vectors + 1)] = z; });
    }
    for (int i : each_vector(count)) {
      FourierFit<ORDER> fit;
      if (direct) {
        fit.accumulate(points, n, frequencies_at(grid, list, k + i));
      } else {
        const auto sum = [&](int which) { return sums[i / WIDTH + (data ? which : 0) * (vectors + 1)]; };
        fit.window[0] = {splat(1), floats{}}, fit.data[0] = Phasors{};
        UNROLL for (int h = 1; h <= 2 * ORDER; ++h) fit.window[h] = sum(h - 1);
        UNROLL for (int h = 1; h <= ORDER; ++h) fit.data[h] = sum(2 * ORDER + h - 1);
      }
      measure(fit, out + i, size);
    }
    mend(k, count, out);
  });
}

template <int ORDER> DEVICE floats share_explained(const FourierFit<ORDER>& fit, int order) {
  floats sum = {};
  UNROLL for (int k = 1; k <= ORDER; ++k) sum += k <= order ? fit.gain[k] : floats{};
  return lesser(sum, splat(1));
}

// The power of `order` harmonics, or with an order of 0 that of the window. Where every power is
// kept, those that rounding has spoilt are worked out again in float64.
template <int ORDER>
DEVICE void harmonic_power(const Piece<>& piece, const Point* points, const double* list, int order,
                           const Workspace& space, Turn* turns) {
  SHARED ExactFit exact;
  const bool careful = piece.kept && order;
  floats lowest = {};
  const auto measure = [&](FourierFit<ORDER>& fit, float* out, int) {
    if (order == 0) return store(out, lesser(norm(fit.window[1]), splat(1)));
    fit.solve(careful ? EXACT_RIDGE : SEARCH_RIDGE);
    floats power = share_explained(fit, order);
    if (careful) {
      // The error in power is that of the sums times the squared terms. Those stay small where the
      // ridge hides a direction altogether, which the first harmonic's determinant shows.
      floats terms = {};
      UNROLL for (int k = 1; k <= ORDER; ++k) terms += norm(fit.term[k]);
      const Phasors first = fit.window[1];
      const floats determinant = square(1 - norm(first)) - norm(fit.window[2] - rotate(first, first.re, first.im));
      power = terms < 20 ? (determinant > 1e-3f ? power : splat(UNSURE)) : splat(UNSURE);
      lowest = lesser(lowest, power);
    }
    store(out, power);
  };
  const auto mend = [&](int k, int count, float* out) {
    if (!careful || !(block_max(highest_lane(-lowest)) > 0)) return;
    lowest = floats{};
    for (int i = 0; i < count; ++i) {
      if (out[i] != UNSURE) continue;
      exact.factorise(points, piece.grid.n, lane(frequencies_at(piece.grid, list, k + i), 0), order, turns);
      if (first_thread()) out[i] = exact.explained[order];
    }
  };
  sweep_sums<ORDER>(piece, points, list, order > 0, space, measure, mend);
}

DEVICE void one_harmonic(int job,
                         const Sweep* sweeps IN(sweeps),
                         const Point* points IN(points),
                         const double* list IN(listed),
                         int pieces,
                         int kept,
                         int order,
                         float* power OUT(sweeps, 1, kept),
                         Summit* summits OUT(peaked, pieces, 1, SUMMITS),
                         float* tile SCRATCH(2, tile_rows * USED_IN_16),
                         float* sums SCRATCH(3, tile_rows * USED_IN_16 + COLUMNS, 2),
                         float* transform SCRATCH(tile_rows, COLUMNS, 2),
                         int* placed SCRATCH(2, longest + tile_rows, PLACED_WORDS),
                         Turn* turns SCRATCH(2, longest)) {
  const Piece<> piece(job, sweeps, pieces, kept, power, summits);
  harmonic_power<1>(piece, points + piece.grid.start, list, order, {tile, sums, transform, placed}, turns);
}
KERNEL(one_harmonic, 256)

DEVICE void five_harmonics(int job,
                           const Sweep* sweeps IN(sweeps),
                           const Point* points IN(points),
                           const double* list IN(listed),
                           int pieces,
                           int kept,
                           int order,
                           float* power OUT(sweeps, 1, kept),
                           Summit* summits OUT(peaked, pieces, 1, SUMMITS),
                           float* tile SCRATCH(2, tile_rows * USED_IN_16),
                           float* sums SCRATCH(3 * AOV_ORDER, tile_rows * USED_IN_16 + COLUMNS, 2),
                           float* transform SCRATCH(tile_rows, COLUMNS, 2),
                           int* placed SCRATCH(2 * AOV_ORDER, longest + tile_rows, PLACED_WORDS),
                           Turn* turns SCRATCH(2, longest)) {
  const Piece<> piece(job, sweeps, pieces, kept, power, summits);
  harmonic_power<AOV_ORDER>(piece, points + piece.grid.start, list, order,
                            {tile, sums, transform, placed}, turns);
}
KERNEL(five_harmonics, 256)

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

// The ASAS-SN paper's searches from one set of sums: Lomb-Scargle, five harmonics, a sketch of box
// least squares, and the window.
DEVICE void paper_searches(int job,
                           const Sweep* sweeps IN(sweeps),
                           const Point* points IN(points),
                           const double* list IN(listed),
                           int pieces,
                           int kept,
                           float* power OUT(sweeps, 4, kept),
                           Summit* summits OUT(peaked, pieces, 4, SUMMITS),
                           float* tile SCRATCH(5, tile_rows * USED_IN_16),
                           float* sums SCRATCH(3 * AOV_ORDER, tile_rows * USED_IN_16 + COLUMNS, 2),
                           float* transform SCRATCH(tile_rows, COLUMNS, 2),
                           int* placed SCRATCH(2 * AOV_ORDER, longest + tile_rows, PLACED_WORDS)) {
  SHARED float turn[SKETCH_PHASES][AOV_ORDER][2];
  for (int i : each(SKETCH_PHASES * AOV_ORDER)) {
    const int at = i / AOV_ORDER, k = i % AOV_ORDER;
    const Phasors z = unit_phasors(phase(0.5 / SKETCH_PHASES - doubles{}, at * (k + 1)));
    turn[at][k][0] = lane(z.re, 0), turn[at][k][1] = lane(z.im, 0);
  }
  const Piece<4> piece(job, sweeps, pieces, kept, power, summits);
  const auto measure = [&](FourierFit<AOV_ORDER>& fit, float* out, int size) {
    store(out + 2 * size, box_sketch(fit, turn));
    store(out + 3 * size, norm(fit.window[1]));
    fit.solve(SEARCH_RIDGE);
    store(out, share_explained(fit, 1));
    store(out + size, share_explained(fit, AOV_ORDER));
  };
  sweep_sums<AOV_ORDER>(piece, points + piece.grid.start, list, true, {tile, sums, transform, placed},
                        measure, [](int, int, float*) {});
}
KERNEL(paper_searches, 256)
