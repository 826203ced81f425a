// The main band, folded at a few frequencies or left in order of time: its string length, its
// regression amplitude (Jayasinghe+2019, sections 3.2 and 5) and the shape of its minima (3.4.5).
#include "features/regression_forest.cuh"
#include "math/fourier.cuh"

constexpr int SHAPED_FOLDS = 2;  // So many of a star's folds, from the first, get an EclipseShape.
constexpr int ECLIPSE_BINS = 25;
constexpr int HALF_PROFILE = ECLIPSE_BINS / 2 + 1;
constexpr int MIN_MEDIAN_POINTS = 40;
constexpr TreeLimits IN_PHASE = {10, 2}, IN_TIME = {16, 1};

// Ranges and depths are in the units of the main band's values.
struct FoldSummary {
  double brightest;  // a time of maximum light near the middle of the data
  double faintest;   // a time of the deepest minimum
  float range;       // of the forest's predictions
  float score;       // their R^2
  float string;      // T(phi|P), or T(t)
  int fitted;        // 0 where the forest was not asked for
};

// Of the running median of five points in phase. D is the depth of its deepest minimum, at phase 0.
struct EclipseShape {
  float log_period;  // log10 of the fold's period in days
  float skew;        // third standardised moment
  float kurtosis;    // fourth standardised moment
  float high_low;    // mean squared deviation of the points fainter than the mean, over the others'
  float r21;         // amplitude of the second harmonic over the first
  float r41;         // fourth over first
  float r32;         // third over second
  float r42;         // fourth over second
  float r62;         // sixth over second
  float minima_ratio;  // depth of the deepest minimum at phases 0.2 to 0.8, over D
  float dip;          // its height above the mean level 0.15 to either side, in standard deviations
  float faint_share;  // share of the points that are more than D / 2 down
  float mean_depth;   // mean of all points' depths, over D
  float noise;        // mean absolute deviation of the points from the running median, over D
  float log_depth;    // log10 of D in magnitudes
  float profile[HALF_PROFILE];  // depth over D at phases 0, +-0.04, +-0.08...
  float depth;                  // D, below the brightest of 25 bins
  float a2;                     // cosine term 2 of the flux over its maximum
  float a4;                     // cosine term 4
};

// Points in order of phase, which runs from 0 to 1.
struct Folded {
  const float* x;
  const float* y;
  int n;

  // The mean of the bin around a phase; in a gap, that of the points to either side.
  DEVICE float level(float at) const {
    const float from = cycle_fraction(at - 0.5 / ECLIPSE_BINS);
    const int first = count_while(n, [&](int i) { return x[i] < from; });
    int count = 0;
    float sum = 0;
    for (int i = first; count < n; ++i, ++count) {
      const int j = i < n ? i : i - n;
      if (x[j] + (i >= n) >= from + 1.f / ECLIPSE_BINS) break;
      sum += y[j];
    }
    return count ? sum / count : (y[first % n] + y[(first + n - 1) % n]) / 2;
  }

  // The centroid of the part of the extreme at point `top` that lies beyond `base`.
  DEVICE float centre(int top, float base) const {
    const float sign = y[top] > base ? 1 : -1;
    const auto offset = [&](int i) { return x[i] - x[top] - rintf(x[i] - x[top]); };
    const auto weight = [&](int i) {
      return absolute(offset(i)) < 0.1f ? greater(sign * (y[i] - base), 0.f) : 0;
    };
    return x[top] + sum_over(n, [&](int i) { return weight(i) * offset(i); }) /
                        (sum_over(n, weight) + 1e-20f);
  }
};

DEVICE void running_median(const float* y, int n, float* smooth) {
  for (int i : each(n)) {
    const auto near = [&](int k) {
      return y[i + k < 0 ? i + k + n : i + k >= n ? i + k - n : i + k];
    };
    const float low = greater(lesser(near(-2), near(-1)), lesser(near(1), near(2)));
    const float high = lesser(greater(near(-2), near(-1)), greater(near(1), near(2)));
    smooth[i] = n < MIN_MEDIAN_POINTS ? y[i] : clamp(y[i], lesser(low, high), greater(low, high));
  }
  barrier();
}

// Fills in the ratios of the harmonics, and Rucinski's terms.
DEVICE void describe_harmonics(const Star& star,
                               const Point* points,
                               double frequency,
                               EclipseShape& shape) {
  constexpr int STEPS = 32;
  SHARED(float[STEPS], model);
  FourierFit<6> fit;
  fit.fit_one(points, star.n_main, frequency, gentle_ridge(star.n_main));
  const auto size = [&](int k) { return sqrtf(lane(norm(fit.term[k]), 0)) + 1e-9f; };
  shape.r21 = size(2) / size(1);
  shape.r41 = size(4) / size(1);
  shape.r32 = size(3) / size(2);
  shape.r42 = size(4) / size(2);
  shape.r62 = size(6) / size(2);
  // Either minimum serves as phase 0 for the even terms, and the second harmonic places them best.
  const double zero = atan2f(lane(fit.term[2].im, 0), lane(fit.term[2].re, 0)) / (2 * TWO_PI);
  for (int first : each_vector(STEPS)) {
    const doubles turns =
        from_lanes<doubles>([&](int i) { return zero + double(first + i) / STEPS; });
    store(model + first, fit.model(unit_phasors(phase(turns, 1))));
  }
  barrier();
  const float top = model[argmax_over(STEPS, [&](int i) { return -model[i]; })];
  barrier();
  for (int i : each(STEPS)) model[i] = expf(-0.9210340f * float(star.scale) * (model[i] - top));
  barrier();
  const auto cosine_term = [&](int k) {
    return sum_over(STEPS,
                    [&](int i) { return model[i] * cosf(TWO_PI * (k * i % STEPS) / STEPS); }) *
           2 / STEPS;
  };
  shape.a2 = cosine_term(2);
  shape.a4 = cosine_term(4);
}

DEVICE void describe_minima(
    const Folded& fold, const float* raw, float primary, float lowest, EclipseShape& shape) {
  SHARED(float[ECLIPSE_BINS], bins);
  const int n = fold.n;
  const float* y = fold.y;
  for (int b : each(ECLIPSE_BINS)) bins[b] = fold.level(primary + float(b) / ECLIPSE_BINS);
  const float mean = sum_over(n, [&](int i) { return y[i]; }) / n;
  const float top = bins[argmax_over(ECLIPSE_BINS, [&](int b) { return -bins[b]; })];
  const float depth = greater(lowest - top, 1e-6f);
  const auto average = [&](auto term) {
    return sum_over(n, [&](int i) { return term((y[i] - mean) / depth); }) / n;
  };
  const float variance = average([](float d) { return d * d; }) + 1e-12f;
  const float faint = average([](float d) { return float(d > 0); });
  const float faint_variance = average([](float d) { return square(greater(d, 0.f)); });
  shape.skew = average([](float d) { return d * d * d; }) / (variance * sqrtf(variance));
  shape.kurtosis = average([](float d) { return square(d * d); }) / square(variance);
  shape.high_low =
      faint_variance * (1 - faint) / (greater(variance - faint_variance, 0.f) * faint + 1e-12f);
  shape.faint_share = sum_over(n, [&](int i) { return float(y[i] > top + depth / 2); }) / n;
  shape.noise = sum_over(n, [&](int i) { return absolute(raw[i] - y[i]); }) / (n * depth);
  shape.mean_depth = (mean - top) / depth;
  shape.depth = depth;
  UNROLL
  for (int b = 0; b < HALF_PROFILE; ++b)
    shape.profile[b] = ((bins[b] + bins[(ECLIPSE_BINS - b) % ECLIPSE_BINS]) / 2 - top) / depth;

  // The flank of the primary minimum is no secondary, so each point counts by its height above both
  // sides.
  const auto bin_of = [&](int i) {
    return int(ECLIPSE_BINS * cycle_fraction(fold.x[i] - primary) + 0.5);
  };
  const auto height = [&](int i) {
    const int b = bin_of(i);
    if (b < 5 || b > ECLIPSE_BINS - 5) return -1e30f;
    return y[i] - greater(bins[b - 4], bins[b + 4]);
  };
  const int second = argmax_over(n, height), b = clamp(bin_of(second), 5, ECLIPSE_BINS - 5);
  shape.minima_ratio = height(second) > -1e30f ? (y[second] - top) / depth : 0;
  shape.dip = (bins[b] - greater(bins[b - 4], bins[b + 4])) / (depth * sqrtf(variance));
}

// A frequency of 0 leaves the points in order of time. A negative one does too, but asks only for
// the string length, and NaN asks for nothing.
DEVICE void regress_fold(int job,
                         const Star* stars IN(stars),
                         const Point* main IN(points),
                         const double* frequency IN(stars, folds),
                         int folds,
                         FoldSummary* summaries OUT(stars, folds),
                         EclipseShape* shapes OUT(stars, SHAPED_FOLDS),
                         int64* order SCRATCH(longest),
                         float* x SCRATCH(longest),
                         float* y SCRATCH(longest),
                         float* fitted SCRATCH(longest),
                         float* tree_sums SCRATCH(longest, FOLDS),
                         float* tree_draws SCRATCH(longest, FOLDS / 2),
                         float* tree_marks SCRATCH(longest, FOLDS / 2),
                         Spare spare) {
  const Star star = stars[job / folds];
  const double f = frequency[job];
  if (star.status != ok || f != f) return;
  const Point* points = main + star.start;
  const int n = star.n_main;
  const auto place = [&](int j) {
    return f > 0 ? cycle_fraction(f * points[j].time) : points[j].time;
  };
  if (f > 0) sort_into(order, n, [&](int j) { return int64(place(j) * 1e9) << 32 | j; });
  for (int i : each(n)) {
    const int j = f > 0 ? int(order[i]) : i;
    x[i] = place(j);
    y[i] = points[j].value;
  }
  barrier();
  const auto squares = [&](auto term) {
    return sum_over(n, [&](int i) { return square(double(term(i))); });
  };
  const auto highest = [&](const float* values, float sign) {
    return argmax_over(n, [&](int i) { return sign * values[i]; });
  };
  const float mean = sum_over(n, [&](int i) { return double(y[i]); }) / n;
  const double total = squares([&](int i) { return y[i] - mean; }) + 1e-30;
  FoldSummary summary = {};
  summary.string =
      squares([&](int i) { return y[i] - y[i ? i - 1 : n - 1]; }) / total * (n - 1) / (2 * n);

  if (f >= 0) {
    const auto near = [&](float* far) {
      return spare.take(n * FOLD_VECTORS, reinterpret_cast<small_floats*>(far));
    };
    const RegressionForest forest = {f > 0 ? TreeLimits{IN_PHASE} : TreeLimits{IN_TIME},
                                     x,
                                     y,
                                     n,
                                     reinterpret_cast<floats*>(tree_sums),
                                     near(tree_marks),
                                     near(tree_draws)};
    forest.fit(fitted);
    const int faintest = highest(fitted, 1), brightest = highest(fitted, -1);
    summary.range = fitted[faintest] - fitted[brightest];
    summary.score = 1 - squares([&](int i) { return y[i] - fitted[i]; }) / total;
    summary.fitted = 1;
  }
  if (f > 0) {
    float* smooth = fitted;
    running_median(y, n, smooth);
    const Folded fold = {x, smooth, n};
    const int low = highest(smooth, 1), high = highest(smooth, -1);
    const float tip = 0.25f * (smooth[low] - smooth[high]);
    const float primary = fold.centre(low, smooth[low] - tip),
                crest = fold.centre(high, smooth[high] + tip);
    summary.faintest = star.origin + primary / f;
    summary.brightest = star.origin + crest / f;
    if (job % folds < SHAPED_FOLDS) {
      EclipseShape shape;
      describe_minima(fold, y, primary, smooth[low], shape);
      describe_harmonics(star, points, f, shape);
      shape.log_period = -log10f(f);
      shape.log_depth =
          star.in_magnitudes ? log10f(shape.depth) + float(log10(star.scale)) : missing();
      if (first_thread()) shapes[job / folds * SHAPED_FOLDS + job % folds] = shape;
    }
  }
  if (first_thread()) summaries[job] = summary;
}
// With 8 blocks on each multiprocessor, the sums of curves of 300 points fit an H100's L2 cache.
TEAM_KERNEL(regress_fold, 32, 8)
