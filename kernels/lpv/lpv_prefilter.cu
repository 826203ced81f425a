// The cuts of section 4, and the features that need no period.
#include "lpv/lpv.cuh"

struct LpvScatter {
  float von_neumann_score;  // mean squared difference of successive magnitudes, over their variance
                            // (equation 5)
  float per_diff_90_50;     // the 90th percentile of the magnitudes less the 50th, in magnitudes
  float L_m;  // Stetson's L, from successive residuals over their errors (equations 2 to 4)
};

DEVICE void lpv_prefilter(int job,
                          const Star* stars IN(stars),
                          const Point* main IN(points),
                          const int64* offsets IN(stars + 1),
                          const double* time IN(points),
                          const double* mag IN(points),
                          const double* mag_err IN(points),
                          const uint8* band IN(points),
                          Star* kept OUT(stars),
                          LpvBand* bands OUT(stars),
                          Point* observed OUT(points),
                          LpvScatter* scatter OUT(stars),
                          int* rows SCRATCH(longest),
                          double* mags SCRATCH(longest),
                          double* trust SCRATCH(longest),
                          float* sorted SCRATCH(longest)) {
  Star star = stars[job];
  const int n = star.n_main;
  LpvBand out = {missing(), missing(), 0, 0, n};
  LpvScatter features = {missing(), missing(), missing()};
  const auto finish = [&](int status) {
    star.status = status;
    if (first_thread()) {
      kept[job] = star;
      bands[job] = out;
      scatter[job] = features;
    }
  };
  time += star.start;
  mag += star.start;
  mag_err += star.start;
  band += star.start;
  main += star.start;
  observed += star.start;
  if (n) out.span = main[n - 1].time - main[0].time;
  if (star.status != ok) return finish(star.status);
  if (!star.in_magnitudes) return finish(FIRST_LPV_STATUS + no_magnitudes);
  if (n < LPV_MIN_DETECTIONS) return finish(FIRST_LPV_STATUS + too_few_detections);
  if (out.span < 2 * LPV_SHORTEST_PERIOD) return finish(too_short);
  if (OVERSAMPLING * star.span / LPV_SHORTEST_PERIOD > LPV_MAX_FREQUENCIES)
    return finish(grid_too_large);

  // The rows that `prepare` kept of the main band, which `main` holds in the same order.
  list_where(int(offsets[job + 1] - star.start), rows, [&](int j) {
    const double day = time[j] - star.origin;
    return band[j] == star.band && !repeats(time, mag, band, j) && day >= main[0].time &&
           day <= main[n - 1].time;
  });
  for (int i : each(n)) mags[i] = clamp(mag[rows[i]], -1e9, 1e9);
  barrier();
  const auto mag_of = [&](int i) { return mags[i]; };
  out.mean_mag = sum_over(n, mag_of) / n;
  out.variance = sum_over(n, [&](int i) { return square(mag_of(i) - out.mean_mag); }) / (n - 1);
  if (out.variance < 1e-20) return finish(constant);
  const auto jump = [&](int i) { return mag_of(i + 1) - mag_of(i); };
  features.von_neumann_score =
      sum_over(n - 1, [&](int i) { return square(jump(i)); }) / (n - 1) / out.variance;
  if (features.von_neumann_score >= LPV_MAX_VON_NEUMANN)
    return finish(FIRST_LPV_STATUS + high_von_neumann);

  // Without error bars, the noise is read from the median jump: 0.954 sigma for white noise.
  double usual_err = star.median_err;
  if (!(usual_err > 0)) {
    sort_into(sorted, n - 1, [&](int i) { return float(absolute(jump(i))); });
    usual_err = quantile(sorted, n - 1, 0.5f) / 0.954;
  }
  const double spread = sqrt(out.variance);
  // `trust` becomes one over each error.
  for (int i : each(n)) trust[i] = mag_err[rows[i]];
  barrier();
  each_in_lanes(n, [&](int, int i) {
    trust[i] = 1 / clamp(trust[i] > 0 ? trust[i] : usual_err, 1e-4 * spread, 1e4 * spread);
  });
  out.total_weight = sum_over(n, [&](int i) { return square(trust[i]); });
  const double share = 1 / out.total_weight;
  for (int i : each(n))
    observed[i] = {main[i].time, float(mag_of(i) - out.mean_mag), float(square(trust[i]) * share)};

  sort_into(sorted, n, [&](int i) { return float(mag_of(i) - out.mean_mag); });
  features.per_diff_90_50 = quantile(sorted, n, 0.9f) - quantile(sorted, n, 0.5f);
  const auto delta = [&](int i) { return (mag_of(i) - out.mean_mag) * trust[i]; };
  const double stetson_j = sum_over(n - 1, [&](int i) {
    const double product = delta(i) * delta(i + 1);
    return copysign(sqrt(absolute(product)), product);
  });
  const double mean_size = sum_over(n, [&](int i) { return absolute(delta(i)); }) / n;
  const double stetson_k =
      mean_size / sqrt(sum_over(n, [&](int i) { return square(delta(i)); }) / n);
  features.L_m = bounded(stetson_j * stetson_k / 0.789);
  finish(ok);
}
KERNEL(lpv_prefilter, 64)
