// The period of the measured points, all bands together.
//
// No two cycles of a red giant are alike, and plain Lomb-Scargle mistakes that for a yearly alias or
// a long period. So the sinusoid is fitted under white noise plus a damped random walk: a Kalman
// filter whitens the values, the cosine and the sine, and least squares does the rest.
#include "lpv.cuh"

constexpr float WALK_DAYS = 120;      // the walk's damping time
constexpr float WHITE_TO_WALK = 2;    // the white variance of an average point, over the walk's
constexpr float WHITENED_RIDGE = 0.01f;

// One step of the filter. A series x leaves the innovation (x - predicted) * scale.
struct Whitener {
  double time;
  float scale;
  float keep;   // the next prediction is keep * predicted + take * x
  float take;
  float level;  // the innovation of a constant, of unit length over the star
  float value;  // that of the values, at right angles to `level`, and of unit length
};

DEVICE void whiten(const Point* points, int n, Whitener* steps) {
  for (int j : each(n)) steps[j].keep = j + 1 < n ? expf(float(points[j].time - points[j + 1].time) / WALK_DAYS) : 0;
  barrier();
  if (first_thread()) {
    float variance = 1, level = 0, value = 0;
    for (int j = 0; j < n; ++j) {
      const float inverse = 1 / (variance + WHITE_TO_WALK / (n * points[j].weight + 1e-9f));
      const float decay = steps[j].keep, gain = variance * inverse, scale = sqrtf(inverse);
      const Whitener step = steps[j] = {points[j].time, scale, decay * (1 - gain), decay * gain,
                                        (1 - level) * scale, (points[j].value - value) * scale};
      level = step.keep * level + step.take;
      value = step.keep * value + step.take * points[j].value;
      variance = 1 + square(decay) * (variance * (1 - gain) - 1);
    }
  }
  barrier();
  const float level = 1 / sqrt(sum_over(n, [&](int j) { return double(square(steps[j].level)); }));
  const float mean = level * sum_over(n, [&](int j) { return double(steps[j].level * steps[j].value); });
  for (int j : each(n)) steps[j].level *= level, steps[j].value -= mean * steps[j].level;
  const float value = 1 / sqrt(sum_over(n, [&](int j) { return double(square(steps[j].value)); }) + 1e-30);
  for (int j : each(n)) steps[j].value *= value;
}

// The share of the whitened variance that a sinusoid explains.
DEVICE floats whitened_power(const Whitener* steps, int n, const doubles& frequency) {
  Phasors predicted = {}, level = {}, data = {};
  floats cc = {}, ss = {}, cs = {};
  for (int j = 0; j < n; ++j) {
    const Whitener step = steps[j];
    const Phasors z = unit_phasors(phase(frequency, step.time)), fresh = (z - predicted) * step.scale;
    predicted = predicted * step.keep + z * step.take;
    level = level + fresh * step.level, data = data + fresh * step.value;
    cc += square(fresh.re), ss += square(fresh.im), cs += fresh.re * fresh.im;
  }
  const floats ridge = WHITENED_RIDGE + 1e-4f * (cc + ss);
  cc += ridge - square(level.re), ss += ridge - square(level.im), cs -= level.re * level.im;
  return (ss * square(data.re) + cc * square(data.im) - 2 * cs * data.re * data.im) / (cc * ss - square(cs));
}

DEVICE void lpv_periods(int job,
                        const Star* stars IN(stars),
                        const Point* search IN(points),
                        LpvPeak* peaks OUT(stars),
                        double* best_period OUT(stars),
                        Whitener* steps SCRATCH(longest),
                        float* power SCRATCH(LPV_MAX_FREQUENCIES + 2 * LPV_TRIALS)) {
  SHARED float trials[LPV_TRIALS];
  const Star star = stars[job];
  if (star.status != ok) return;
  const int n = star.n_search;
  whiten(search + star.start, n, steps);
  const auto power_at = [&](const doubles& frequency) { return whitened_power(steps, n, frequency); };
  const double step = 1 / (OVERSAMPLING * star.span), fastest = 1.0 / LPV_SHORTEST_PERIOD;
  const int count = int(fastest / step) + 1;
  scan_power(power_at, 0, step, count, power);

  const auto summit_within = [&](double low, double high) {
    const int first = lesser(int(low / step + 0.5), count - 1), last = lesser(int(high / step + 0.5), count - 1);
    const int peak = first + argmax_over(last - first + 1, [&](int k) { return power[first + k]; });
    return climb_peak(power_at, peak * step, step, low, high, trials);
  };
  // The features' period runs to the baseline whatever the user's limits, which bind only the catalogue's.
  const LpvSummit raw = summit_within(1 / star.span, fastest);
  const double best = 1 / summit_within(star.min_frequency, star.max_frequency).frequency;
  const double usual = sum_over(count, [&](int k) { return double(power[k]); }) / count;
  if (first_thread()) {
    peaks[job] = {float(1 / raw.frequency), raw.power, bounded(raw.power / (usual + 1e-30))};
    best_period[job] = best;
  }
}
KERNEL(lpv_periods, 128)
