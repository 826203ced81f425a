// Folds the main band at the chosen period P and at 2P, and measures the shape of both folds.
#include "features/shape.cuh"
#include "math/fourier.cuh"
#include "search/candidates.cuh"

constexpr int FOLD_ORDER = 6;
constexpr int PHASES = 192;  // at which the series are evaluated over 2P
constexpr int CYCLE = PHASES / 2;
// With fewer points, neighbours in phase say little of each other.
constexpr int MIN_SMOOTHED = 40;

// The series at P, and what a series at 2P adds to it.
struct Model {
  float single[PHASES];
  float doubled[PHASES];
  float cosine[2][FOLD_ORDER + 1];
  float sine[2][FOLD_ORDER + 1];
  float explained[2];

  static DEVICE float at(const float* table, double phase) {
    const float position = cycle_fraction(phase) * PHASES;
    const int i = lesser(int(position), PHASES - 1);
    return table[i] + (position - i) * (table[(i + 1) % PHASES] - table[i]);
  }
  // The phase over 2P at which sign * table peaks within its first `count` entries.
  static DEVICE float peak(const float* table, int count, float sign) {
    const int i = argmax_over(count, [&](int k) { return sign * table[k]; });
    const float before = table[(i + PHASES - 1) % PHASES], after = table[(i + 1) % PHASES];
    return (i + parabola_peak(sign * before, sign * table[i], sign * after)) / PHASES;
  }
};

DEVICE float phase_distance(float a, float b) { return absolute(a - b - rintf(a - b)); }

// Copies the points to `clean`, with each lone outlier of the fold replaced by the running median
// of five, which goes to `smooth`. Returns the scatter about that median.
DEVICE float smooth_fold(const Point* points,
                         int n,
                         double frequency,
                         Point* clean,
                         float* smooth,
                         int64* order,
                         float* sorted,
                         float& outlier_fraction) {
  sort_into(order, n, [&](int j) {
    return int64(cycle_fraction(frequency * points[j].time) * 1e9) << 32 | j;
  });
  for (int i : each(n)) {
    float near[5];
    UNROLL
    for (int k = 0; k < 5; ++k) near[k] = points[int(order[(i + k + 2 * n - 2) % n])].value;
    UNROLL
    for (int a = 0; a < 4; ++a) UNROLL
    for (int b = a + 1; b < 5; ++b) {
      const float low = lesser(near[a], near[b]);
      near[b] = greater(near[a], near[b]);
      near[a] = low;
    }
    const int j = int(order[i]);
    smooth[j] = n >= MIN_SMOOTHED ? near[2] : points[j].value;
    clean[j].value = near[3] - near[1];
  }
  const auto deviation = [&](int j) { return absolute(points[j].value - smooth[j]); };
  sort_into(sorted, n, deviation);
  const float scatter = quantile(sorted, n, 0.7f);
  int outliers = 0;
  for (int j : each(n)) {
    const bool outlier = deviation(j) > 5 * scatter + 3 * clean[j].value;
    clean[j] = {points[j].time, outlier ? smooth[j] : points[j].value, points[j].weight};
    outliers += outlier;
  }
  outlier_fraction = float(block_sum(outliers)) / n;
  return scatter;
}

// Fits the series at P, takes it off the points, and fits what is left at 2P.
DEVICE void fit_model(Point* points, int n, double frequency, Model& model) {
  for (int pass = 0; pass < 2; ++pass) {
    FourierFit<FOLD_ORDER> fit;
    fit.fit_one(points, n, frequency / (pass + 1), gentle_ridge(n));
    for (int first : each_vector(PHASES)) {
      const doubles index = counting_from<doubles>(first);
      const floats value = fit.model(unit_phasors(phase(index, (2.0 - pass) / PHASES)));
      if (pass == 0)
        store(model.single + first, value);
      else
        store(model.doubled + first, value + load(model.single + first));
    }
    if (first_thread()) {
      UNROLL
      for (int k = 0; k <= FOLD_ORDER; ++k)
        model.cosine[pass][k] = lane(fit.term[k].re, 0),
        model.sine[pass][k] = lane(fit.term[k].im, 0);
      model.explained[pass] = lane(fit.explained(), 0);
    }
    barrier();
    if (pass == 0)
      for (int j : each(n))
        points[j].value -= Model::at(model.single, frequency / 2 * points[j].time);
    barrier();
  }
}

// Fills in what follows from the Fourier terms alone. `faintest` and `brightest` are phases over
// 2P.
DEVICE void describe_series(
    const Model& model, float faintest, float brightest, float range, Shape& shape) {
  const auto amplitude = [&](int pass, int k) {
    return hypotf(model.cosine[pass][k], model.sine[pass][k]);
  };
  const auto angle = [&](int k) { return atan2f(-model.sine[0][k], model.cosine[0][k]) / TWO_PI; };
  const float first = amplitude(0, 1) + 1e-9f, top = Model::at(model.single, brightest);
  shape.r21 = amplitude(0, 2) / first;
  shape.r31 = amplitude(0, 3) / first;
  shape.r41 = amplitude(0, 4) / first;
  shape.r_upper = hypotf(amplitude(0, 5), amplitude(0, 6)) / first;
  shape.phi21 = TWO_PI * cycle_fraction(angle(2) - 2 * angle(1));
  shape.phi31 = TWO_PI * cycle_fraction(angle(3) - 3 * angle(1));
  for (int k = 1; k <= 4; ++k) {
    const float turn = TWO_PI * cycle_fraction(angle(k) + 2 * k * faintest);
    shape.harmonic_cos[k - 1] = amplitude(0, k) * cosf(turn) / range;
    shape.harmonic_sin[k - 1] = -amplitude(0, k) * sinf(turn) / range;
  }
  for (int i = 0; i < PROFILE_POINTS; ++i)
    shape.profile[i] =
        (Model::at(model.single, faintest + (i + 0.5f) / (2 * PROFILE_POINTS)) - top) / range;
  int faint = 0, bright = 0;
  for (int i = 0; i < CYCLE; ++i) {
    faint += model.single[i] > top + range / 2;
    bright += model.single[i] < top + range / 4;
  }
  shape.rise = cycle_fraction(2 * (brightest - faintest));
  shape.faint_fraction = float(faint) / CYCLE;
  shape.bright_fraction = float(bright) / CYCLE;
  shape.model_range = range;
  for (int i = 0; i < 3; ++i) shape.odd_amplitude[i] = amplitude(1, 2 * i + 1) / range;
  const auto difference = [&](float at) {
    return absolute(Model::at(model.doubled, at) - Model::at(model.doubled, at + 0.5f)) / range;
  };
  shape.minima_difference = difference(faintest);
  shape.maxima_difference = difference(brightest);
}

// How far the first harmonic and the mean of the residuals move from one sixth of the points to the
// next, beyond what noise explains: the marks of spots, of the Blazhko effect and of unsteady
// modes.
DEVICE void unsteadiness(
    const Point* residuals, int n, const float* cycle, float& modulation, float& drift) {
  constexpr int SPANS = 6;
  modulation = drift = 0;
  for (int span = 0; span < SPANS; ++span) {
    const int first = span * n / SPANS, count = (span + 1) * n / SPANS - first;
    float mean = 0, cosine = 0, sine = 0, noise = 0;
    for (int i : each(count)) {
      const float term = residuals[first + i].weight * residuals[first + i].value,
                  angle = 2 * TWO_PI * cycle[first + i];
      mean += term;
      cosine += term * cosf(angle);
      sine += term * sinf(angle);
      noise += term * term;
    }
    noise = block_sum(noise);
    modulation += 4 * SPANS * (square(block_sum(cosine)) + square(block_sum(sine)) - noise);
    drift += SPANS * (square(block_sum(mean)) - noise);
  }
  modulation = copysignf(sqrtf(absolute(modulation)), modulation);
  drift = copysignf(sqrtf(absolute(drift)), drift);
}

DEVICE void fold(int job,
                 const Star* stars IN(stars),
                 const Point* main IN(points),
                 const Peak* peaks IN(stars),
                 Shape* shapes OUT(stars),
                 Magnitudes* magnitudes OUT(stars),
                 Extremes* extremes OUT(stars),
                 Point* residuals OUT(points),
                 float* cycle SCRATCH(longest),
                 float* smooth SCRATCH(longest),
                 float* sorted SCRATCH(longest),
                 int64* order SCRATCH(longest)) {
  SHARED(Model, model);
  const Star star = stars[job];
  if (star.status != ok) return;
  const int n = star.n_main;
  const double half_frequency = peaks[job].frequency / 2;
  Point* left = residuals + star.start;

  float outlier_fraction;
  const float scatter = smooth_fold(main + star.start, n, half_frequency, left, smooth, order,
                                    sorted, outlier_fraction);
  const float lowest = left[argmax_over(n, [&](int j) { return left[j].value; })].value;
  const float highest = left[argmax_over(n, [&](int j) { return -left[j].value; })].value;
  for (int j : each(n)) cycle[j] = cycle_fraction(half_frequency * left[j].time);
  barrier();
  fit_model(left, n, peaks[job].frequency, model);
  const float faintest = Model::peak(model.single, CYCLE, 1),
              brightest = Model::peak(model.single, CYCLE, -1);
  const float top = Model::at(model.single, brightest);
  const float range = Model::at(model.single, faintest) - top + 1e-9f;

  const float variance =
      sum_over(n, [&](int j) { return left[j].weight * square(left[j].value); }) + 1e-12f;
  const float typical = sum_over(n, [&](int j) { return absolute(left[j].value); }) / n + 1e-9f;
  const auto residual_near = [&](float at) {
    const auto near = [&](int j) { return float(phase_distance(2 * cycle[j], 2 * at) < 0.1f); };
    return (sum_over(n, [&](int j) { return near(j) * absolute(left[j].value); }) / typical + 1) /
           (sum_over(n, near) + 1);
  };
  // How far, in sigmas, the residuals follow `pattern` with its sign flipped in alternate cycles.
  const auto alternation = [&](auto pattern) {
    const auto term = [&](int j) {
      return (phase_distance(cycle[j], faintest) < 0.25f ? 1 : -1) * left[j].weight *
             left[j].value * pattern(cycle[j]);
    };
    return absolute(sum_over(n, term)) /
           sqrtf(sum_over(n, [&](int j) { return square(term(j)); }) + 1e-30f);
  };
  const float at_minimum = residual_near(faintest), at_maximum = residual_near(brightest);
  const float minima =
      alternation([&](float at) { return square(square(Model::at(model.single, at) - top)); });
  const float shift = alternation([&](float at) {
    return Model::at(model.single, at + 0.01f) - Model::at(model.single, at - 0.01f);
  });

  float modulation, drift;
  unsteadiness(left, n, cycle, modulation, drift);

  const int deepest = argmax_over(n, [&](int j) { return smooth[j]; });
  const auto opposite = [&](int j) { return phase_distance(cycle[j], cycle[deepest]) > 0.25f; };
  const int second = argmax_over(n, [&](int j) { return opposite(j) ? smooth[j] : -1e9f; });
  const float depth = smooth[deepest] + 1e-9f;
  const int eclipsed =
      sum_over(n, [&](int j) { return int(!opposite(j) && smooth[j] > depth / 2); });
  const float primary = Model::peak(model.doubled, PHASES, 1),
              crest = Model::peak(model.doubled, PHASES, -1);
  if (!first_thread()) return;

  Shape& shape = shapes[job];
  describe_series(model, faintest, brightest, range, shape);
  shape.residual = sqrtf(variance) / range;
  shape.residual_at_minimum = at_minimum;
  shape.residual_at_maximum = at_maximum;
  const float odd = clamp(model.explained[1] / variance, 1e-6f, 0.999f);
  shape.odd_significance = logf(odd / (1 - odd) * greater(n - 19, 1) / 6);
  shape.minima_significance = minima;
  shape.shift_significance = shift;
  shape.eclipse_depth = depth / range;
  shape.eclipse_ratio = smooth[second] / depth;
  shape.eclipse_offset = 0.5f - phase_distance(cycle[second], cycle[deepest]);
  shape.eclipse_width = float(eclipsed) / n;
  shape.roughness = scatter / typical;
  shape.modulation = modulation / range;
  shape.drift = drift / range;
  shape.outlier_fraction = outlier_fraction;

  // The series blunts a narrow eclipse, which the running median follows, and may swing past the
  // data.
  const auto set_extremes = [&](int i, const float* table, float maximum, float minimum) {
    const float eclipse = n >= MIN_SMOOTHED ? depth - 1.5f * scatter : highest;
    const float bottom = clamp(greater(Model::at(table, minimum), eclipse), highest, lowest);
    extremes[job].range[i] = bottom - clamp(Model::at(table, maximum), highest, bottom);
    extremes[job].maximum[i] = star.origin + (maximum - rintf(maximum)) / half_frequency;
    extremes[job].minimum[i] = star.origin + (minimum - rintf(minimum)) / half_frequency;
  };
  set_extremes(0, model.single, brightest, faintest);
  set_extremes(1, model.doubled, crest, primary);

  const auto log_size = [&](float size, double unit) {
    return log10f(greater(size, 1e-6f)) + float(log10(star.scale) - log10(unit));
  };
  const double magnitude = star.in_magnitudes ? 1 : missing();
  magnitudes[job] = {log_size(extremes[job].range[0], magnitude), log_size(1, magnitude),
                     log_size(typical, magnitude), log_size(1, star.median_err),
                     log_size(typical, star.median_err)};
}
TEAM_KERNEL(fold, 32)
