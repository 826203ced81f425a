// Each star's Fourier series of the best order at a given frequency, and what it leaves.
#include "centred.cuh"
#include "exact_fit.cuh"

constexpr int HARMONIC_SLOTS = MAX_ORDER + 1;

// Entry k belongs to harmonic k, and time runs from the star's `origin`.
struct Harmonics {
  double cosine[HARMONIC_SLOTS];
  double sine[HARMONIC_SLOTS];
  double explained[HARMONIC_SLOTS];  // the share of the variance that the first k explain
  double error;                      // of the frequency, one sigma, were the residuals white
  int order;                         // 0 for no fit
};

// The best order has the lowest log(chi-square per degree of freedom) + penalty * order * log(n) / n.
DEVICE void fit_harmonics(int job,
                          const Centred* stars IN(stars),
                          const Point* points IN(points),
                          const double* frequency IN(stars),
                          int min_order,
                          int max_order,
                          double penalty,
                          Harmonics* fits OUT(stars),
                          float* residuals OUT(points),
                          Turn* turns SCRATCH(2, longest)) {
  SHARED ExactFit fit;
  const Centred star = stars[job];
  const int n = star.n, highest = lesser(max_order, (n - star.bands - 1) / 2);
  if (highest < 1 || !(frequency[job] > 0)) return;
  points += star.start;
  fit.factorise(points, n, frequency[job], highest, turns);
  const auto misfit = [&](int k) { return greater(1 - fit.explained[k], 1e-12) / (n - star.bands - 2 * k); };
  const auto cost = [&](int k) { return log(misfit(k)) + penalty * k * log(double(n)) / n; };
  int order = lesser(min_order, highest);
  for (int k = order + 1; k <= highest; ++k)
    if (cost(k) < cost(order)) order = k;
  fit.substitute(order);

  // A change of frequency moves the model by its slope times the time, less what a shift absorbs.
  double weight = 0, first_moment = 0, second_moment = 0, pull = 0;
  for (int j : each(n)) {
    double model = fit.x[0], slope = 0;
    Turn z = turns[j];
    for (int k = 1; k <= order; ++k, z = z * turns[j]) {
      model += fit.x[2 * k - 1] * z.re + fit.x[2 * k] * z.im;
      slope += TWO_PI * k * (fit.x[2 * k] * z.re - fit.x[2 * k - 1] * z.im);
    }
    residuals[star.start + j] = points[j].value - model;
    const double leverage = points[j].weight * square(slope), time = points[j].time;
    pull += points[j].weight * slope * time * (points[j].value - model);
    weight += leverage, first_moment += leverage * time, second_moment += leverage * square(time);
  }
  weight = block_sum(weight), first_moment = block_sum(first_moment), pull = block_sum(pull);
  const double information = block_sum(second_moment) - square(first_moment) / weight;
  if (!first_thread()) return;
  Harmonics& out = fits[job];
  out.order = order, out.cosine[0] = fit.x[0];
  // A search by another statistic stops short of the least-squares frequency, by pull / information.
  const double variance = misfit(order) / information + square(pull / information);
  out.error = information > 0 ? lesser(sqrt(variance), 1 / star.span) : 1 / star.span;
  for (int k = 1; k <= order; ++k) out.cosine[k] = fit.x[2 * k - 1], out.sine[k] = fit.x[2 * k];
  for (int k = 1; k <= MAX_ORDER; ++k) out.explained[k] = fit.explained[lesser(k, highest)];
}
KERNEL(fit_harmonics, 32)
