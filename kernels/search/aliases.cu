// Looks for an alias of each star's frequency that the data cannot tell from it. It may be
// slower than the search went: a trend is what makes most false periods of one day.
#include "math/fourier.cuh"

constexpr int ALIAS_TRIALS = 16;       // the frequency twice, and each shift up and down
constexpr float STRONG_WINDOW = 0.1f;  // the power of a window peak that can make an alias
constexpr float RIVAL_CHI2 = 10;       // An alias that fits worse by less than this is a rival,
constexpr float RIVAL_SHARE = 0.9f;    // as is one with this share of the log likelihood ratio.

struct Alias {
  double rival;    // the frequency of the best rival; 0 for none
  double lattice;  // 1 / cadence if every time lies on that lattice; otherwise 0
};

DEVICE void aliases(int job,
                    const Star* stars IN(stars),
                    const Point* search IN(points),
                    const double* frequency IN(stars),
                    double max_frequency,
                    Alias* found OUT(stars)) {
  SHARED(double[ALIAS_TRIALS], shift);
  SHARED(double[ALIAS_TRIALS], trial);
  SHARED(float[ALIAS_TRIALS], misfit);
  SHARED(float[ALIAS_TRIALS], window);
  SHARED(float[ALIAS_TRIALS], doubled_window);
  const Star star = stars[job];
  if (star.status != ok || !(frequency[job] > 0)) return;
  const Point* points = search + star.start;
  const int n = star.n_search;

  const auto gap = [&](int j) { return points[j + 1].time - points[j].time; };
  double shortest = star.span;
  for (int j : each(n - 1)) shortest = gap(j) > 0 ? lesser(shortest, gap(j)) : shortest;
  shortest = -block_max(-shortest);
  const auto single = [&](int j) { return gap(j) > 0 && gap(j) < 1.5 * shortest; };
  const double cadence = sum_over(n - 1, [&](int j) { return single(j) ? gap(j) : 0; }) /
                         sum_over(n - 1, [&](int j) { return int(single(j)); });
  if (first_thread()) {
    // Half a cycle a day is the shift of a binary's orbital frequency.
    constexpr double SIDEREAL = 1.00273791;
    const double shifts[ALIAS_TRIALS / 2] = {0,   1 / cadence,  1,         SIDEREAL, 2 * SIDEREAL,
                                             0.5, SIDEREAL / 2, 1 / 365.25};
    UNROLL
    for (int i = 0; i < ALIAS_TRIALS; ++i) {
      shift[i] = shifts[i / 2];
      trial[i] = clamp(absolute(frequency[job] + (i % 2 ? shift[i] : -shift[i])), 0.5 / star.span,
                       max_frequency);
    }
  }
  barrier();
  using Groups = LaneGroups<ALIAS_TRIALS>;
  for (int first : Groups::vectors()) {
    FourierFit<4> fit;
    fit.fit<ALIAS_TRIALS>(points, n, from_lanes<doubles>([&](int i) { return trial[first + i]; }),
                          gentle_ridge(n));
    FourierSums<1> sampling;
    sampling.accumulate_lanes<ALIAS_TRIALS>(
        points, n, from_lanes<doubles>([&](int i) { return shift[first + i]; }));
    if (Groups::index() > 0) continue;
    store(misfit + first, greater(1 - fit.explained(), splat(1e-4f)));
    store(window + first, norm(sampling.window[1]));
    store(doubled_window + first, norm(sampling.window[2]));
  }
  const float n_effective = effective_points(points, n);
  if (!first_thread()) return;

  float lowest = greater(misfit[0] * expf(RIVAL_CHI2 / n_effective), powf(misfit[0], RIVAL_SHARE));
  for (int i = 2; i < ALIAS_TRIALS; ++i) {
    const bool apart = absolute(trial[i] - trial[0]) * star.span > 1;
    if (apart && greater(window[i], doubled_window[i]) > STRONG_WINDOW && misfit[i] < lowest) {
      // Rounding shall not settle a tie.
      lowest = 0.999f * misfit[i];
      found[job].rival = trial[i];
    }
  }
  if (window[2] > 0.9999f) found[job].lattice = shift[2];
}
TEAM_KERNEL(aliases, 32)
