// Measures the `MagnitudeStatistics`. No point is weighted or clipped.
#include "features/magnitude_statistics.cuh"
#include "prepare/series.cuh"

DEVICE void magnitude_statistics(int job,
                                 const Star* stars IN(stars),
                                 const Point* main IN(points),
                                 MagnitudeStatistics* statistics OUT(stars),
                                 float* sorted SCRATCH(longest)) {
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = main + star.start;
  const int n = star.n_main;
  const double unit = star.in_magnitudes ? star.scale : missing();
  const auto in_mag = [&](double size) {
    return unit > 0 ? float(clamp(unit * size, -1e30, 1e30)) : missing();
  };
  const auto average = [&](auto term) {
    return sum_over(n, [&](int j) { return double(term(j)); }) / n;
  };
  MagnitudeStatistics out;

  sort_into(sorted, n, [&](int j) { return points[j].value; });
  const float median = quantile(sorted, n, 0.5f);
  out.spread = in_mag(quantile(sorted, n, 0.95f) - quantile(sorted, n, 0.05f));
  out.iqr = in_mag(quantile(sorted, n, 0.75f) - quantile(sorted, n, 0.25f));
  out.m_test = (sorted[n - 1] - median) / (sorted[n - 1] - sorted[0]);
  // The k + 1 values nearest to the median lie side by side, so no second sort is needed.
  const auto distance = [&](int k) {
    const auto reach = [&](int i) { return greater(median - sorted[i], sorted[i + k] - median); };
    return reach(argmax_over(n - k, [&](int i) { return -reach(i); }));
  };
  out.mad = in_mag((distance((n - 1) / 2) + distance(n / 2)) / 2);

  const double mean = average([&](int j) { return sorted[j]; });
  const auto deviation = [&](int j) { return sorted[j] - mean; };
  const double variance = average([&](int j) { return square(deviation(j)); });
  out.skew = average([&](int j) { return deviation(j) * square(deviation(j)); }) /
             (variance * sqrt(variance));
  out.kurtosis =
      average([&](int j) { return square(square(deviation(j))); }) / square(variance) - 3;
  out.rms = in_mag(sqrt(variance + square(mean - median)));
  out.sigma = in_mag(sqrt(variance * n / (n - 1)));
  const double faint = average([&](int j) { return deviation(j) > 0; });
  const double faint_part = average([&](int j) { return square(greater(deviation(j), 0.0)); });
  out.high_low = sqrt(faint_part * (1 - faint) / (faint * (variance - faint_part)));
  const auto jump = [&](int j) { return double(points[j + 1].value) - points[j].value; };
  out.inverse_eta = variance * n / sum_over(n - 1, [&](int j) { return square(jump(j)); });
  const double middle = average([&](int j) { return points[j].time; });
  const double span = average([&](int j) { return square(points[j].time - middle); }) + 1e-30;
  out.slope = in_mag(
      average([&](int j) { return (points[j].value - mean) * (points[j].time - middle); }) / span);
  if (first_thread()) statistics[job] = out;
}
KERNEL(magnitude_statistics, 64)
