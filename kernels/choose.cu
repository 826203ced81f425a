// Takes each star's best-ranked candidate and settles its frequency and that frequency's error.
#include "candidates.cuh"
#include "fourier.cuh"

constexpr int POLISH_ORDER = 6;
constexpr int POLISH_TRIALS = 16;
constexpr double POLISH_STEP = 0.02;  // in peak widths

DEVICE void choose(int job,
                   const Star* stars IN(stars),
                   const Point* search IN(points),
                   const double* frequency IN(stars, CANDIDATES),
                   const Candidate* candidates IN(stars, CANDIDATES),
                   const float* score IN(stars, CANDIDATES),
                   Peak* peaks OUT(stars),
                   Candidate* chosen OUT(stars)) {
  SHARED float explained[POLISH_ORDER][POLISH_TRIALS];
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = search + star.start;
  const int n = star.n_search;
  const int winner = job * CANDIDATES +
                     argmax_over(CANDIDATES, [&](int i) { return score[job * CANDIDATES + i]; });
  const double step = POLISH_STEP / star.span;

  for (int first : each_vector(POLISH_TRIALS)) {
    FourierFit<POLISH_ORDER> fit;
    const doubles trial = from_lanes<doubles>([&](int i) {
      return frequency[winner] + (first + i - 0.5 * (POLISH_TRIALS - 1)) * step;
    });
    fit.fit(points, n, trial, gentle_ridge(n));
    UNROLL for (int k = 0; k < POLISH_ORDER; ++k) store(explained[k] + first, fit.explained(k + 1));
  }
  const float n_effective = 1 / sum_over(n, [&](int j) { return square(points[j].weight); });
  const double middle = sum_over(n, [&](int j) { return points[j].weight * points[j].time; });
  const double spread = sum_over(n, [&](int j) { return points[j].weight * square(points[j].time - middle); });
  if (!first_thread()) return;

  // Harmonics that fit only noise would pull the frequency, so the Bayesian criterion limits them.
  float lowest = HUGE_FLOAT;
  for (int order = 1; order <= POLISH_ORDER && (order == 1 || 4 * order < n); ++order) {
    const float* trials = explained[order - 1];
    int best;
    const float shift = peak_of_trials(trials, POLISH_TRIALS, best);
    const float misfit = greater(1 - trials[best], 1e-6f);
    const float criterion = n_effective * logf(misfit) + 2 * order * logf(n_effective);
    if (criterion >= lowest) continue;
    lowest = criterion;
    const int at = clamp(best, 1, POLISH_TRIALS - 2);
    const float bend = greater(2 * trials[at] - trials[at - 1] - trials[at + 1], 1e-9f);
    const float freedom = greater(n_effective - 2 * order - 2, 1.f);
    peaks[job] = {clamp(frequency[winner] + shift * step, star.min_frequency, star.max_frequency),
                  lesser(step * sqrtf(2 * misfit / (freedom * bend)), 1 / star.span), n_effective,
                  sqrt(spread), candidates[winner].power, candidates[winner].explained};
  }
  chosen[job] = candidates[winner];
}
KERNEL(choose, 32)
