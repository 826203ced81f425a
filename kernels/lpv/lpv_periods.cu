// The period of the measured points, all bands together.
//
// No two cycles of a red giant are alike, and plain Lomb-Scargle mistakes that for a yearly alias
// or a long period. So the sinusoid is fitted under white noise plus a damped random walk: a Kalman
// filter whitens the values, the cosine and the sine, and least squares does the rest.
#include "lpv/lpv.cuh"

constexpr float WALK_DAYS = 120;    // the walk's damping time
constexpr float WHITE_TO_WALK = 2;  // the white variance of an average point, over the walk's
constexpr float WHITENED_RIDGE = 0.01f;
constexpr double SAME_VISIT = 0.5;  // days within which points count as simultaneous
constexpr int LPV_RUN = 16;         // A table holds the phasors of so many frequencies.

// A visit, and its step of the filter. A series x leaves the innovation x * scale - predicted.
struct Whitener {
  double time;
  float scale;
  float keep;  // the next prediction is keep * predicted + take * x * scale
  float take;
  float level;  // the innovation of a constant, of unit length over the star
  float value;  // that of the values, at right angles to `level`, and of unit length
};

// Gives each visit its mean time and value, and in `scale` its white variance. Returns the
// chi-square of the points about their visits' means.
DEVICE double average_visits(
    const Point* points, int n, const int* starts, int visits, Whitener* steps) {
  const auto weight = [&](int j) { return (n * points[j].weight + 1e-9f) / WHITE_TO_WALK; };
  double within = 0;
  for (int v : each(visits)) {
    const Point first = points[starts[v]];
    double total = weight(starts[v]), later = 0, fainter = 0, squares = 0;
    for (int j = starts[v] + 1, stop = v + 1 < visits ? starts[v + 1] : n; j < stop; ++j) {
      const double w = weight(j), step = points[j].value - first.value;
      total += w;
      later += w * (points[j].time - first.time);
      fainter += w * step;
      squares += w * step * step;
    }
    const double white = 1 / total;
    steps[v].time = first.time + later * white;
    steps[v].value = first.value + fainter * white;
    steps[v].scale = white;
    within += squares - square(fainter) * white;
  }
  return block_sum(within);
}

DEVICE void whiten(Whitener* steps, int n, double within) {
  for (int j : each(n))
    steps[j].keep = j + 1 < n ? expf(float(steps[j].time - steps[j + 1].time) / WALK_DAYS) : 0;
  barrier();
  if (first_thread()) {
    float variance = 1, level = 0, value = 0;
    for (int j = 0; j < n; ++j) {
      const Whitener visit = steps[j];
      const float inverse = 1 / (variance + visit.scale), decay = visit.keep,
                  gain = variance * inverse;
      const float scale = sqrtf(inverse), keep = decay * visit.scale * inverse, take = decay * gain;
      steps[j] = {
          visit.time, scale, keep, take, (1 - level) * scale, (visit.value - value) * scale};
      level = keep * level + take;
      value = keep * value + take * visit.value;
      variance = 1 + square(decay) * (gain * visit.scale - 1);
    }
  }
  barrier();
  const float level = 1 / sqrt(sum_over(n, [&](int j) { return double(square(steps[j].level)); }));
  const float mean =
      level * sum_over(n, [&](int j) { return double(steps[j].level * steps[j].value); });
  for (int j : each(n)) {
    steps[j].level *= level;
    steps[j].value -= mean * steps[j].level;
  }
  barrier();
  const float value =
      1 / sqrt(sum_over(n, [&](int j) { return double(square(steps[j].value)); }) + within + 1e-30);
  for (int j : each(n)) {
    const float rescale = j + 1 < n ? steps[j + 1].scale / steps[j].scale : 0;
    steps[j].value *= value;
    steps[j].keep *= rescale;
    steps[j].take *= rescale;
  }
  barrier();
}

// The share of the whitened variance that a sinusoid explains, given its phasors times `scale`.
template <class Scaled>
DEVICE floats whitened_power(const Whitener* steps, int n, Scaled scaled) {
  Phasors predicted = {}, level = {}, data = {};
  floats cc = {}, ss = {}, cs = {};
  for (int j = 0; j < n; ++j) {
    const Whitener step = steps[j];
    const Phasors z = scaled(j), fresh = z - predicted;
    predicted = predicted * step.keep + z * step.take;
    level = level + fresh * step.level;
    data = data + fresh * step.value;
    cc += square(fresh.re);
    ss += square(fresh.im);
    cs += fresh.re * fresh.im;
  }
  const floats ridge = WHITENED_RIDGE + 1e-4f * (cc + ss);
  cc += ridge - square(level.re);
  ss += ridge - square(level.im);
  cs -= level.re * level.im;
  return (ss * square(data.re) + cc * square(data.im) - 2 * cs * data.re * data.im) /
         (cc * ss - square(cs));
}

// power[k] at frequency k * step. Each phasor is the product of two from tables, where a visit has
// LPV_RUN cosines and then their sines: `near` of single steps, and `far` of whole runs.
DEVICE void scan_whitened(
    const Whitener* steps, int n, double step, int count, float* near, float* far, float* power) {
  const auto tabulate = [&](float* table, double first, double spacing, bool scaled) {
    for (int item : each_vector(n * LPV_RUN)) {
      const int j = item / LPV_RUN;
      const doubles frequency = first + spacing * counting_from<doubles>(item % LPV_RUN);
      const Phasors z =
          unit_phasors(phase(frequency, steps[j].time)) * (scaled ? steps[j].scale : 1);
      store(table + j * LPV_RUN + item, z.re);
      store(table + (j + 1) * LPV_RUN + item, z.im);
    }
  };
  tabulate(near, 0, step, true);
  for (int first = 0; first < count; first += LPV_RUN * LPV_RUN) {
    tabulate(far, first * step, LPV_RUN * step, false);
    barrier();
    for (int k : each_vector(lesser(count - first, LPV_RUN * LPV_RUN))) {
      const float *within = near + k % LPV_RUN, *run = far + k / LPV_RUN;
      store(power + first + k, whitened_power(steps, n, [&](int j) {
              const int at = 2 * LPV_RUN * j;
              return rotate({load(within + at), load(within + at + LPV_RUN)}, run[at],
                            run[at + LPV_RUN]);
            }));
    }
    barrier();
  }
}

DEVICE void lpv_periods(int job,
                        const Star* stars IN(stars),
                        const Point* search IN(points),
                        LpvPeak* peaks OUT(stars),
                        double* best_period OUT(stars),
                        int* starts SCRATCH(longest),
                        Whitener* steps SCRATCH(longest),
                        float* near SCRATCH(longest, 2 * LPV_RUN),
                        float* far SCRATCH(longest, 2 * LPV_RUN),
                        float* power SCRATCH(LPV_MAX_FREQUENCIES + 2 * LPV_TRIALS)) {
  SHARED(float[LPV_TRIALS], trials);
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = search + star.start;
  // The first point lies mid-visit, so that one site's nights are seldom cut in two.
  const auto visit = [&](int j) {
    return int((points[j].time - points[0].time) / SAME_VISIT + 0.5);
  };
  const int n =
      list_where(star.n_search, starts, [&](int j) { return j == 0 || visit(j) != visit(j - 1); });
  whiten(steps, n, average_visits(points, star.n_search, starts, n, steps));
  const double step = 1 / (OVERSAMPLING * star.span), fastest = 1.0 / LPV_SHORTEST_PERIOD;
  const int count = int(fastest / step) + 1;
  scan_whitened(steps, n, step, count, near, far, power);

  const auto power_at = [&](const doubles& frequency) {
    return whitened_power(steps, n, [&](int j) {
      return unit_phasors(phase(frequency, steps[j].time)) * steps[j].scale;
    });
  };
  const auto highest_within = [&](double low, double high) {
    const int first = lesser(int(low / step + 0.5), count - 1),
              last = lesser(int(high / step + 0.5), count - 1);
    return step * (first + argmax_over(last - first + 1, [&](int k) { return power[first + k]; }));
  };
  // The features' period runs to the baseline whatever the user's limits, which bind only the
  // catalogue's.
  const double slowest = 1 / star.span, low = star.min_frequency, high = star.max_frequency;
  const double top = highest_within(slowest, fastest), allowed = highest_within(low, high);
  const ClimbedPeak raw = climb_peak(power_at, top, step, slowest, fastest, trials);
  const bool same =
      top == allowed && top - step >= greater(slowest, low) && top + step <= lesser(fastest, high);
  const double best =
      1 / (same ? raw : climb_peak(power_at, allowed, step, low, high, trials)).frequency;
  const double usual = sum_over(count, [&](int k) { return double(power[k]); }) / count;
  if (first_thread()) {
    peaks[job] = {float(1 / raw.frequency), raw.power, bounded(raw.power / (usual + 1e-30))};
    best_period[job] = best;
  }
}
KERNEL(lpv_periods, 128)
