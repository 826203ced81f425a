// Chooses, from a star's most probable group, what the rules for its type will need measured.
#include "prepare/series.cuh"
#include "search/candidates.cuh"

// In the order of `gpuvar.groups.GROUPS`.
enum Group {
  cepheid,
  delta_scuti,
  eclipsing,
  mira,
  rotating,
  rr_ab,
  rr_c,
  semiregular,
  not_variable,
  users_own
};

// Cycles a day. A modulated star leaves peaks this near its frequency, whose daily aliases mimic a
// second mode. The search takes them in, so that they win.
constexpr double SIDEBANDS = 0.1;
// Explained share of the variance times the number of points: above the first a period is sure to
// be significant, and below the second another mode is not.
constexpr double STRONG_PEAK = 100, NOTABLE_MODE = 18;

// `bands` are for `search_band`: an RR Lyrae star's other mode, or a red giant's best long period.
// A fundamental mode lies from `shortest` to `longest` days, and its overtone above `least_ratio`
// of it.
DEVICE void plan_search(int job,
                        const float* chances IN(stars, classes),
                        const int* group_of_class IN(classes),
                        const Peak* peaks IN(stars),
                        int classes,
                        double least_ratio,
                        double shortest,
                        double longest,
                        double slowest_giant,
                        double fastest_giant,
                        int* group OUT(stars),
                        double* frequency OUT(stars),
                        double* bands OUT(stars, 3)) {
  if (!first_thread()) return;
  chances += int64(job) * classes;
  int best = 0;
  for (int c = 1; c < classes; ++c) best = chances[c] > chances[best] ? c : best;
  const int own = group[job] = group_of_class[best];
  const double f = frequency[job] = peaks[job].frequency;
  double* band = bands + 3 * job;
  if (own == semiregular) {
    band[0] = slowest_giant;
    band[1] = fastest_giant;
  } else if ((own == rr_ab || own == rr_c) && f >= 1 / longest && f * least_ratio <= 1 / shortest) {
    const bool overtone = f > 1 / shortest;
    band[0] = (overtone ? f * least_ratio : f) - SIDEBANDS;
    band[1] = (overtone ? f : f / least_ratio) + SIDEBANDS;
    band[2] = f;
  }
}
KERNEL(plan_search, 32)

// `folds` are for `regress_fold`: at one cycle, at two, at the second period, and in order of time.
// Unless `every_fold` is asked for, a star gets only those that the rules could adopt. `coloured`
// says that the stars have luminosities; `giant_search` and the next two, which rules are in use.
DEVICE void plan_folds(int job,
                       const int* group IN(stars),
                       const Peak* peaks IN(stars),
                       const BandPeak* second IN(stars),
                       const float* doubling_odds IN(stars),
                       int every_fold,
                       int coloured,
                       int giant_search,
                       int fundamental_period,
                       int acceptance,
                       double fastest_giant,
                       double* folds OUT(stars, 4)) {
  if (!first_thread()) return;
  const int own = group[job];
  const Peak peak = peaks[job];
  const BandPeak other = second[job];
  const bool every = every_fold && peak.frequency > 0;
  const bool doubled = doubling_odds[job] > 0, variable = own != not_variable,
             giant = own == semiregular;
  const bool single = own == delta_scuti || own == mira || own == rr_ab || own == rr_c;
  const bool recoloured = coloured && (own == delta_scuti || own == rr_c || giant);

  const bool one_cycle = single || own == cepheid || (variable && !doubled);
  const bool two_cycles =
      (variable && doubled && !single) || own == eclipsing || own == cepheid || recoloured;
  const bool second_period =
      giant ? giant_search || coloured || peak.frequency > fastest_giant
            : fundamental_period && other.power * other.n_effective > NOTABLE_MODE;
  const bool in_time = giant || !variable || peak.explained * peak.n_effective < STRONG_PEAK ||
                       (coloured && own == rotating) || acceptance;
  constexpr double STRING_ONLY = -1;
  folds += 4 * job;
  folds[0] = every || one_cycle ? peak.frequency : missing();
  folds[1] = every || two_cycles ? peak.frequency / 2 : missing();
  folds[2] = (every || second_period) && other.frequency > 0 ? other.frequency : missing();
  folds[3] = every || in_time ? 0 : STRING_ONLY;
}
KERNEL(plan_folds, 32)
