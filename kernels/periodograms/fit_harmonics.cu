// Each star's Fourier series of the best order at a given frequency, and what it leaves.
#include "periodograms/harmonics.cuh"
#include "prepare/centred.cuh"
#include "search/candidates.cuh"

// The best order has the lowest log(chi-square per degree of freedom) + penalty * order * log(n) /
// n. `residuals` are in magnitudes, beside the rows, and NaN where a row has none. `peaks` are for
// `fold`, which needs a frequency for every star.
DEVICE void fit_harmonics(int job,
                          const Centred* stars IN(stars),
                          const Point* points IN(points),
                          const int* rows IN(points),
                          const double* mag_err IN(points),
                          const double* frequency IN(stars),
                          int min_order,
                          int max_order,
                          double penalty,
                          Harmonics* fits OUT(stars),
                          Peak* peaks OUT(stars),
                          double* residuals OUT(points)) {
  SHARED(ExactFit, fit);
  SHARED(Turned[TURNED_VECTORS], turned);
  const Centred star = stars[job];
  clear_rows(star, residuals);
  if (first_thread()) peaks[job].frequency = frequency[job] > 0 ? frequency[job] : 1;
  const int n = star.n, highest = lesser(max_order, (n - star.bands - 1) / 2);
  if (highest < 1 || !(frequency[job] > 0)) return;
  points += star.start;
  rows += star.start;
  mag_err += star.start;
  residuals += star.start;
  fit.factorise(points, n, frequency[job], highest, turned);
  const auto misfit = [&](int k) {
    return greater(1 - fit.explained[k], 1e-12) / (n - star.bands - 2 * k);
  };
  int order = lesser(min_order, highest);
  const double toll = exp(penalty * log(double(n)) / n);
  double lowest = misfit(order), charge = 1;
  for (int k = order + 1; k <= highest; ++k)
    if ((charge *= toll) * misfit(k) < lowest) {
      lowest = charge * misfit(k);
      order = k;
    }
  fit.substitute(order);

  // A change of frequency moves the model by its slope times the time, less what a shift absorbs.
  doubles weights = {}, first_moments = {}, second_moments = {}, pulls = {};
  for (int first : each_vector(n)) {
    const PointLanes at(points, first, n);
    const Turn<doubles> step = exact_turn(frequency[job] * at.time);
    Turn<doubles> z = step;
    doubles left = at.value - fit.term[0], slope = {};
    for (int k = 1; k <= order; ++k, z = z * step) {
      const double cosine = fit.term[2 * k - 1], sine = fit.term[2 * k];
      left -= cosine * z.re + sine * z.im;
      slope += double(TWO_PI) * k * (sine * z.re - cosine * z.im);
    }
    const doubles leverage = at.weight * square(slope);
    pulls += at.weight * slope * at.time * left;
    weights += leverage;
    first_moments += leverage * at.time;
    second_moments += leverage * square(at.time);
    double residual[WIDTH];
    left *= star.scale;
    memcpy(residual, &left, sizeof residual);
    for (int i = 0; i < lesser(WIDTH, n - first); ++i) residuals[rows[first + i]] = residual[i];
  }
  const double weight = lane_sum(weights), first_moment = lane_sum(first_moments),
               pull = lane_sum(pulls);
  const double information = lane_sum(second_moments) - square(first_moment) / weight;
  const auto squared = [&](int j) { return square(residuals[j] / mag_err[j]); };
  const double total =
      sum_over(star.n_rows, [&](int j) { return squared(j) >= 0 ? squared(j) : 0; });
  const int counted = sum_over(
      star.n_rows, [&](int j) { return int((residuals[j] == residuals[j]) & (mag_err[j] > 0)); });

  Harmonics& out = fits[job];
  for (int k : each(HARMONIC_SLOTS)) {
    if (k <= order) {
      out.cosine[k] = fit.term[k ? 2 * k - 1 : 0];
      out.sine[k] = k ? fit.term[2 * k] : 0;
    }
    out.explained[k] = fit.explained[lesser(k, highest)];
  }
  if (!first_thread()) return;
  out.order = order;
  out.chi2 = total;
  out.with_errors = counted;
  // A search by another statistic stops short of the least-squares frequency, by pull /
  // information.
  const double variance = misfit(order) / information + square(pull / information);
  out.error = peaks[job].error =
      information > 0 ? lesser(sqrt(variance), 1 / star.span) : 1 / star.span;
}
KERNEL(fit_harmonics, 64)
