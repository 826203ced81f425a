// SuperSmoother (Friedman 1984) around a fold, and its score as a period search (Reimann 1994):
// one less the mean absolute residual, in errors, over that about the weighted mean.
#include "math/folds.cuh"
#include "periodograms/sweep.cuh"

constexpr double TWEETER = 0.05, MIDRANGE = 0.2, WOOFER = 0.5;  // spans, as shares of the points
constexpr int SMOOTHED_FLOATS = 7;

// A point of each lane's fold.
struct Smoothed {
  floats phase, root_weight, value;
  floats fit[3];  // of each span, without the point itself
  floats span;
};
static_assert(sizeof(Smoothed) == SMOOTHED_FLOATS * sizeof(floats));

// Fits a line to the span around each point, for K series at once, and calls
// output(point, values). With LEAVE_OUT, a point has no part in its own fit.
template <int K, bool LEAVE_OUT, class Input, class Output>
DEVICE void running_lines(Smoothed* fold, int n, double span, Input input, Output output) {
  // Float64, because a window's spread in phase is a small difference of these sums.
  struct Sums {
    doubles w, x, xx, y[K], xy[K];
  } window = {};
  const auto add = [&](Sums& sums, int i, float sign) {
    const int cycle = (i >= n) - (i < 0);
    const Smoothed& point = fold[(i - cycle * n) * FOLD_VECTORS];
    const doubles w = convert<doubles>(sign * square(point.root_weight));
    const doubles x = convert<doubles>(point.phase) + double(cycle), wx = w * x;
    sums.w += w;
    sums.x += wx;
    sums.xx += wx * x;
    UNROLL
    for (int k = 0; k < K; ++k) {
      const doubles y = convert<doubles>(input(point, k));
      sums.y[k] += w * y;
      sums.xy[k] += wx * y;
    }
  };
  const int length = greater(int(span * n), 3), behind = length / 2;
  for (int i = -behind; i < length - behind - 1; ++i) add(window, i, 1);
  for (int i = 0; i < n; ++i) {
    add(window, i + length - behind - 1, 1);
    Sums s = window;
    if (LEAVE_OUT) add(s, i, -1);
    Smoothed& point = fold[i * FOLD_VECTORS];
    const floats weight = greater(convert<floats>(s.w), splat(1e-12f));
    // The floor makes the line flat where all its points have one phase.
    const floats spread =
        greater(convert<floats>(s.w * s.xx - s.x * s.x), floats{}) + 1e-12f * square(weight);
    const floats lever = convert<floats>(convert<doubles>(point.phase) * s.w - s.x) / spread,
                 share = 1 / weight;
    floats values[K];
    UNROLL
    for (int k = 0; k < K; ++k)
      values[k] =
          (convert<floats>(s.y[k]) + lever * convert<floats>(s.w * s.xy[k] - s.x * s.y[k])) * share;
    output(point, values);
    add(window, i - behind, -1);
  }
}

// Smooths one vector of sorted folds, leaves the model in fit[1], and returns sum |residual|
// sqrt(w).
DEVICE floats supersmooth(
    const Point* points, int n, const doubles& frequency, const ints* keys, Smoothed* fold) {
  const int mask = index_mask(n);
  for (int i = 0; i < n; ++i) {
    const ints index = keys[i * FOLD_VECTORS] & mask;
    const auto point = [&](int l) -> const Point& { return points[lane(index, l)]; };
    const floats weight = from_lanes<floats>([&](int l) { return point(l).weight; });
    Smoothed& out = fold[i * FOLD_VECTORS];
    out.phase = phase(frequency * from_lanes<doubles>([&](int l) { return point(l).time; }), 1);
    out.root_weight = root(weight);
    out.value = from_lanes<floats>([&](int l) { return point(l).value; });
  }
  for (int k = 0; k < 3; ++k)
    running_lines<1, true>(
        fold, n,
        k == 0   ? TWEETER
        : k == 1 ? MIDRANGE
                 : WOOFER,
        [](const Smoothed& p, int) { return p.value; },
        [&](Smoothed& p, const floats* line) { p.fit[k] = line[0]; });
  running_lines<3, false>(
      fold, n, MIDRANGE,
      [](const Smoothed& p, int k) { return absolute(p.fit[k] - p.value) * p.root_weight; },
      [](Smoothed& p, const floats* misfit) {
        const floats longer = misfit[1] <= misfit[2] ? splat(MIDRANGE) : splat(WOOFER);
        p.span = misfit[0] <= lesser(misfit[1], misfit[2]) ? splat(TWEETER) : longer;
      });
  running_lines<1, false>(
      fold, n, MIDRANGE, [](const Smoothed& p, int) { return p.span; },
      [](Smoothed& p, const floats* span) {
        const floats beyond = clamp(span[0], splat(TWEETER), splat(WOOFER)) - float(MIDRANGE);
        p.fit[0] = p.fit[1] +
                   beyond * (beyond < 0 ? (p.fit[1] - p.fit[0]) * float(1 / (MIDRANGE - TWEETER))
                                        : (p.fit[2] - p.fit[1]) * float(1 / (WOOFER - MIDRANGE)));
      });
  floats misfit = {};
  running_lines<1, false>(
      fold, n, TWEETER, [](const Smoothed& p, int) { return p.fit[0]; },
      [&](Smoothed& p, const floats* model) {
        p.fit[1] = model[0];
        misfit += absolute(model[0] - p.value) * p.root_weight;
      });
  return misfit;
}

DEVICE void supersmoother_power(int job,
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
                                int* sorted SCRATCH(longest, FOLDS),
                                float* folds SCRATCH(longest, FOLDS, SMOOTHED_FLOATS)) {
  SHARED(Piece<>, piece);
  piece.open(job, {stars, points, grids, list, list_stride, pieces, kept, power, grid_peaks});
  if (piece.idle(DIRECT_TILE)) return;
  points = piece.points;
  const int n = piece.n;
  const float flat = sum_over(
      n, [&](int j) { return double(absolute(points[j].value) * sqrtf(points[j].weight)); });
  ints* keys = reinterpret_cast<ints*>(sorted);
  piece.walk(DIRECT_TILE, tile, [&](int k, int count, float* out) {
    for (int first = 0; first < count; first += FOLD_LANES) {
      const auto frequency = [&](int l) { return piece.frequencies(k + first + l); };
      sort_folds(points, n, count - first, frequency, wide, keys);
      for (int vector : each(FOLD_VECTORS)) {
        if (first + vector * WIDTH >= count) continue;
        const floats misfit = supersmooth(points, n, frequency(vector * WIDTH), keys + vector,
                                          reinterpret_cast<Smoothed*>(folds) + vector);
        store(out + first + vector * WIDTH,
              misfit < 1e30f * flat ? 1 - misfit / flat : splat(-1e30f));
      }
    }
  });
}
KERNEL(supersmoother_power, 32, 20)

// Each row less the model at its star's frequency, in magnitudes; NaN where it has no point.
DEVICE void supersmoother_residuals(int job,
                                    const Centred* stars IN(stars),
                                    const Point* points IN(points),
                                    const int* rows IN(points),
                                    const double* frequency IN(stars),
                                    double* residuals OUT(points),
                                    int64* wide SCRATCH(longest),
                                    int* sorted SCRATCH(longest, FOLDS),
                                    float* folds SCRATCH(longest, FOLDS, SMOOTHED_FLOATS)) {
  const Centred star = stars[job];
  clear_rows(star, residuals);
  if (star.n == 0 || !(frequency[job] > 0)) return;
  ints* keys = reinterpret_cast<ints*>(sorted);
  Smoothed* fold = reinterpret_cast<Smoothed*>(folds);
  const doubles trial = frequency[job] - doubles{};
  sort_folds(points + star.start, star.n, 1, [&](int) { return trial; }, wide, keys);
  if (first_thread()) supersmooth(points + star.start, star.n, trial, keys, fold);
  barrier();
  const int mask = index_mask(star.n);
  for (int i : each(star.n)) {
    const Smoothed& point = fold[i * FOLD_VECTORS];
    const int row = rows[star.start + (lane(keys[i * FOLD_VECTORS], 0) & mask)];
    residuals[star.start + row] = star.scale * lane(point.value - point.fit[1], 0);
  }
}
KERNEL(supersmoother_residuals, 32)
