// Takes each star's candidate of one rank, and settles its frequency and that frequency's error.
#include "math/fourier.cuh"
#include "search/candidates.cuh"

constexpr int POLISH_ORDER = 6;
constexpr int POLISH_TRIALS = 16;
constexpr double POLISH_STEP = 0.02;  // in peak widths
constexpr float HOPELESS = 4.5f;      // A score so far behind the best is a chance of 1%.

DEVICE void choose(int job,
                   const Star* stars IN(stars),
                   const Point* search IN(points),
                   const double* frequency IN(stars, CANDIDATES),
                   const Candidate* candidates IN(stars, CANDIDATES),
                   const float* score IN(stars, CANDIDATES),
                   int rank,
                   Star* entrants OUT(stars),
                   Standing* standings OUT(stars),
                   Peak* peaks OUT(stars),
                   Candidate* chosen OUT(stars)) {
  SHARED(float[POLISH_ORDER][POLISH_TRIALS], explained);
  Star star = stars[job];
  frequency += job * CANDIDATES;
  candidates += job * CANDIDATES;
  score += job * CANDIDATES;
  const auto same_peak = [&](int a, int b) {
    return absolute(frequency[a] - frequency[b]) * star.span < 0.5;
  };
  const auto best_but = [&](unsigned passed) {
    return argmax_over(CANDIDATES, [&](int i) { return passed >> i & 1 ? -1e9f : score[i]; });
  };
  const auto copies_of = [&](int own) {
    unsigned copies = 0;
    for (int i = 0; i < CANDIDATES; ++i) copies |= unsigned(same_peak(i, own)) << i;
    return copies;
  };
  unsigned passed = 0;
  int winner = best_but(passed);
  const float best_score = score[winner];
  for (int place = 0; place < rank; ++place) winner = best_but(passed |= copies_of(winner));
  // `entrants` is `stars`, but without a status of ok where no candidate of this rank has a chance.
  if (star.status == ok && (passed >> winner & 1 || score[winner] < best_score - HOPELESS))
    star.status = no_data;
  if (first_thread()) entrants[job] = star;
  if (star.status != ok) return;
  const int rival = best_but(copies_of(winner));
  const Point* points = search + star.start;
  const int n = star.n_search;
  const double step = POLISH_STEP / star.span;

  using Groups = LaneGroups<POLISH_TRIALS>;
  for (int first : Groups::vectors()) {
    FourierFit<POLISH_ORDER> fit;
    const doubles trial = from_lanes<doubles>(
        [&](int i) { return frequency[winner] + (first + i - 0.5 * (POLISH_TRIALS - 1)) * step; });
    fit.fit<POLISH_TRIALS>(points, n, trial, gentle_ridge(n));
    if (Groups::index() > 0) continue;
    UNROLL
    for (int k = 0; k < POLISH_ORDER; ++k) store(explained[k] + first, fit.explained(k + 1));
  }
  const float n_effective = effective_points(points, n);
  const double spread = time_spread(points, n);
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
                  lesser(step * sqrtf(2 * misfit / (freedom * bend)), 1 / star.span),
                  n_effective,
                  spread,
                  candidates[winner].power,
                  candidates[winner].explained};
  }
  chosen[job] = candidates[winner];
  int peak;
  peak_of_trials(explained[POLISH_ORDER - 1], POLISH_TRIALS, peak);
  const float excess = candidates[winner].misfit_excess +
                       logf(greater(1 - explained[POLISH_ORDER - 1][peak], 1e-6f) /
                            (1 - candidates[winner].explained));
  const auto chance = [&](float independent) {
    const float misfit = greater(1 - candidates[winner].power, 1e-6f);
    return asinhf(0.2f * (logf(1 + star.span * star.max_frequency) +
                          0.5f * (independent - 3) * logf(misfit)));
  };
  standings[job] = {clamp(score[winner] - score[rival], -10.f, 10.f),
                    lesser(log10f(frequency[winner] * star.span), 2.f),
                    chance(n_effective),
                    chance(n_effective * star.n_visits / n),
                    excess,
                    asinhf(0.05f * star.n_visits * excess)};
}
TEAM_KERNEL(choose, 32)
