// How a series of points is distributed, and how fast it changes. No period is involved.
#include "prepare/series.cuh"

constexpr int LAG_BINS = 7;

// R is the range from the 5% to the 95% quantile. Moments are of values held within 2 R of the
// median.
struct Scatter {
  float log_range;       // log10 of R, over the R of the main band's magnitudes
  float median_place;    // where the median lies in R, from 0 (bright) to 1
  float quartile_range;  // the 25% to 75% range, over R
  float core_range;      // the 40% to 60% range, over R
  float bright_tail;     // the 1% to 5% range, over R
  float faint_tail;      // the 95% to 99% range, over R
  float skew;            // third standardised moment
  float kurtosis;        // fourth standardised moment
  float von_neumann;     // mean squared difference of successive points, over the variance
  float trend;           // share of the variance that a straight line explains
  float lag[LAG_BINS];   // mean difference of points under 0.03, 0.3, 3, 12, 50, 200 and over 200 d
                         // apart, over that of any two
};

// Sums the absolute differences of pairs, and counts them, by the time between the two. Pairs 1, 2,
// 4, 8... points apart sample every lag at a cost of n log n. Both arrays have room for a vector
// past n.
DEVICE void sum_lags(
    const double* time, const float* value, int n, floats* difference, floats* pairs) {
  constexpr float UP_TO[LAG_BINS] = {0.03f, 0.3f, 3, 12, 50, 200, HUGE_FLOAT};  // days
  for (int apart = 1; apart < n; apart *= 2)
    for (int j : each_vector(n - apart)) {
      const floats change = absolute(load(value + j + apart) - load(value + j));
      floats days = convert<floats>(
          from_lanes<doubles>([&](int i) { return time[j + apart + i] - time[j + i]; }));
      days = counting_from<ints>(j) < n - apart ? days : splat(missing());
      UNROLL
      for (int bin = 0; bin < LAG_BINS; ++bin) {
        const auto inside = days <= UP_TO[bin];
        difference[bin] = inside ? difference[bin] + change : difference[bin];
        pairs[bin] = inside ? pairs[bin] + 1 : pairs[bin];
        days = inside ? splat(missing()) : days;
      }
    }
}

DEVICE void statistics(int job,
                       const Star* stars IN(stars),
                       const Point* series IN(points),
                       Scatter* scatter OUT(stars),
                       float* sorted SCRATCH(longest),
                       float* held SCRATCH(longest + 16),
                       double* time SCRATCH(longest + 16)) {
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = series + star.start;
  const int n = star.n_main;
  sort_into(sorted, n, [&](int j) { return points[j].value; });
  const auto between = [&](float low, float high) {
    return quantile(sorted, n, high) - quantile(sorted, n, low);
  };
  const float median = quantile(sorted, n, 0.5f), range = between(0.05f, 0.95f) + 1e-6f;
  const auto hold = [&](float value) { return clamp((value - median) / range, -2.f, 2.f); };
  const float mean = sum_over(n, [&](int j) { return double(hold(points[j].value)); }) / n;
  for (int j : each(n)) {
    held[j] = hold(points[j].value) - mean;
    time[j] = points[j].time;
  }
  barrier();

  const auto average = [&](auto term) {
    return float(sum_over(n, [&](int j) { return double(term(j)); }) / n);
  };
  const float variance = average([&](int j) { return square(held[j]); }) + 1e-12f;
  const float middle = average([&](int j) { return time[j]; });
  const float time_variance = average([&](int j) { return square(time[j] - middle); }) + 1e-12f;
  Scatter out;
  out.log_range = log10f(range);
  out.median_place = between(0.05f, 0.5f) / range;
  out.quartile_range = between(0.25f, 0.75f) / range;
  out.core_range = between(0.4f, 0.6f) / range;
  out.bright_tail = between(0.01f, 0.05f) / range;
  out.faint_tail = between(0.95f, 0.99f) / range;
  out.skew =
      average([&](int j) { return held[j] * square(held[j]); }) / (variance * sqrtf(variance));
  out.kurtosis = average([&](int j) { return square(square(held[j])); }) / square(variance);
  out.von_neumann = average([&](int j) { return j ? square(held[j] - held[j - 1]) : 0; }) * n /
                    ((n - 1) * variance);
  out.trend = square(average([&](int j) { return held[j] * (time[j] - middle); })) /
              (variance * time_variance);

  floats difference[LAG_BINS] = {}, pairs[LAG_BINS] = {};
  sum_lags(time, held, n, difference, pairs);
  const float any_two =
      average([&](int i) { return hold(sorted[i]) * (2 * i - n + 1); }) * 2 / (n - 1) + 1e-9f;
  // A bin leans on the next longer one as if by three pairs, so a cadence's gaps leave no mark.
  float longer = 1;
  UNROLL
  for (int bin = LAG_BINS - 1; bin >= 0; --bin)
    out.lag[bin] = longer =
        (lane_sum(difference[bin]) / any_two + 3 * longer) / (lane_sum(pairs[bin]) + 3);
  if (first_thread()) scatter[job] = out;
}
TEAM_KERNEL(statistics, 64)
