// The choices in the period search of Jayasinghe et al. (2019). Thresholds are from its
// section 3.2.
#include "periodograms/sweep.cuh"

constexpr int PEAKS_A_SEARCH = 5;
// The first is frequency 0: the fold in time order.
constexpr int NOMINEES = 1 + 3 * PEAKS_A_SEARCH;
constexpr int WINDOW_PEAKS = 10;
// magnitudes: the box model's rms, which is astrobase's power
constexpr double MAX_BOX_POWER = 0.3;
constexpr double WINDOW_FALSE_ALARM = 1e-15;
constexpr double SMOOTHER_TOLERANCE = 1e-3;  // of the period: how near a window peak it may lie
constexpr double REFINEMENT = 0.005;
constexpr int SHORT_PERIOD = 25;  // days, below which a slow star may have none
// Not in the paper. Sampled nightly, a 7 d Cepheid has the T(t) of a giant, so a star without a
// colour is not slow if a short period brings its string length below this share of T(t).
constexpr float PLAINLY_PERIODIC = 0.5f;
constexpr double NIGHT = 0.5;  // days
constexpr int ECHO_HARMONICS = 8;

// As SMOOTHER_TOLERANCE, but in days, for when the string length chooses.
DEVICE double string_tolerance(double period) {
  return period <= 10 ? 0.005 : period <= 300 ? 0.05 : 1;
}

struct Shortlist {
  float night_string;  // T(t) of one point a night
  int slow;            // whether short periods are ruled out
  int allowed;         // a bit for each nominee
  int smoothest;       // the nominee that SuperSmoother prefers
};

// The logarithm of `false_alarm` in gpuvar/periods/significance.py, for one harmonic.
DEVICE double log_false_alarm(double power, int n, double bandwidth) {
  const double x = greater(n / 2.0 - 1, 1.0), share = clamp(power, 1e-12, 1 - 1e-12);
  return log((sqrt(2.0 * TWO_PI) * bandwidth + 1) * sqrt((x - 0.25) * share)) +
         (x - 1) * log1p(-share);
}

// The three searches' best frequencies, and the periods of the window's significant peaks.
DEVICE void nominate(int job,
                     const Star* searched IN(stars),
                     const Centred* stars IN(stars),
                     const double* sinusoids IN(stars, GRID_PEAKS),
                     const double* series IN(stars, GRID_PEAKS),
                     const double* boxes IN(stars, GRID_PEAKS),
                     const float* box_power IN(stars, GRID_PEAKS),
                     const double* window IN(stars, GRID_PEAKS),
                     const float* window_power IN(stars, GRID_PEAKS),
                     double* nominees OUT(stars, NOMINEES),
                     double* aliases OUT(stars, WINDOW_PEAKS)) {
  const Centred star = stars[job];
  for (int rank : each(PEAKS_A_SEARCH)) {
    const int at = job * GRID_PEAKS + rank;
    const bool too_deep =
        searched[job].in_magnitudes && sqrtf(box_power[at]) * star.scale >= MAX_BOX_POWER;
    double* out = nominees + job * NOMINEES + 1 + rank;
    out[0] = sinusoids[at];
    out[PEAKS_A_SEARCH] = series[at];
    out[2 * PEAKS_A_SEARCH] = too_deep ? missing() : boxes[at];
  }
  for (int rank : each(WINDOW_PEAKS)) {
    const int at = job * GRID_PEAKS + rank;
    const double chance =
        log_false_alarm(window_power[at], star.n, searched[job].max_frequency * star.time_spread);
    aliases[job * WINDOW_PEAKS + rank] =
        chance < log(WINDOW_FALSE_ALARM) ? 1 / window[at] : missing();
  }
}
KERNEL(nominate, 32)

// Half the mean squared step between points at least a NIGHT apart, over their variance.
DEVICE float night_string(const Point* points, int n) {
  double steps = 0, sum = 0, squares = 0;
  int count = 0;
  Point before = points[0];
  for (int j = 0; j < n; ++j) {
    if (j && points[j].time < before.time + NIGHT) continue;
    steps += square(points[j].value - before.value);
    ++count;
    before = points[j];
    sum += before.value;
    squares += square(before.value);
  }
  const double scatter = squares - sum * sum / count;
  return count > 3 && scatter > 0 ? float(steps / (2 * scatter)) : missing();
}

// Not in the paper. With even sampling: whether a frequency folds smoothly only because one of its
// harmonics is an alias of the highest Lomb-Scargle peak.
DEVICE bool is_echo(double frequency, double peak, const Star& star) {
  bool echo = false;
  for (int k = 2; k <= ECHO_HARMONICS; ++k) {
    const double seen_at =
        star.nyquist * absolute(2 * cycle_fraction(k * frequency / (2 * star.nyquist) + 0.5) - 1);
    echo |= k * frequency > star.nyquist && absolute(seen_at - peak) * star.span < 1;
  }
  return echo && absolute(frequency - peak) * star.span > 1;
}

// The allowed nominee of highest score, or else `otherwise`. It is an alias only if all are.
template <class Frequency, class Score, class Tolerance>
DEVICE int best_nominee(int allowed,
                        int otherwise,
                        const double* aliases,
                        Frequency frequency,
                        Score score,
                        Tolerance tolerance) {
  const int clear = allowed & sum_over(NOMINEES, [&](int i) {
                      const double period = 1 / frequency(i);
                      bool near = false;
                      for (int k = 0; k < WINDOW_PEAKS; ++k)
                        near |= absolute(period - aliases[k]) <= tolerance(period);
                      return int(!near) << i;
                    });
  const int left = clear ? clear : allowed;
  return left ? argmax_over(NOMINEES, [&](int i) { return left >> i & 1 ? score(i) : -HUGE_FLOAT; })
              : otherwise;
}

// `strings` are negative, as `string_power` gives them. A star is slow if its T(t) is under
// `slow_string`. The grids lie around the smoothest nominees.
DEVICE void shortlist_nominees(int job,
                               const Star* searched IN(stars),
                               const Centred* stars IN(stars),
                               const Point* points IN(points),
                               const double* nominees IN(stars, NOMINEES),
                               const double* aliases IN(stars, WINDOW_PEAKS),
                               const float* strings IN(stars, NOMINEES),
                               const float* scores IN(stars, NOMINEES),
                               const double* slow_string IN(stars),
                               const double* j_k IN(stars),
                               int oversampling,
                               Shortlist* shortlists OUT(stars),
                               Grid* grids OUT(stars)) {
  const Star star = searched[job];
  if (star.status != ok) return;
  nominees += job * NOMINEES;
  strings += job * NOMINEES;
  scores += job * NOMINEES;
  const auto those = [&](auto test) {
    return sum_over(NOMINEES, [&](int i) { return int(nominees[i] > 0 && test(i)) << i; });
  };
  Shortlist list = {night_string(points + stars[job].start, stars[job].n)};
  const int long_ones = those([&](int i) { return 1 / nominees[i] >= SHORT_PERIOD; });
  const int plain =
      ~long_ones & those([&](int i) { return -strings[i] < PLAINLY_PERIODIC * list.night_string; });
  list.slow = list.night_string < slow_string[job] && long_ones && !(plain && j_k[job] != j_k[job]);
  list.allowed = those([&](int i) { return !is_echo(nominees[i], nominees[1], star); }) &
                 (list.slow ? long_ones : ~0);
  list.smoothest = best_nominee(
      list.allowed, 1, aliases + job * WINDOW_PEAKS, [&](int i) { return nominees[i]; },
      [&](int i) { return scores[i]; }, [](double period) { return SMOOTHER_TOLERANCE * period; });
  if (!first_thread()) return;
  shortlists[job] = list;
  const double centre = nominees[list.smoothest];
  grids[job] =
      grid_between(greater(star.min_frequency, centre / (1 + REFINEMENT)),
                   lesser(star.max_frequency, centre / (1 - REFINEMENT)), stars[job], oversampling);
}
KERNEL(shortlist_nominees, 32)

// The shortest string among the nominees and SuperSmoother's refined frequency. `lengths` are
// T(phi|P) there, and T(t).
DEVICE void choose_by_string(int job,
                             const Shortlist* shortlists IN(stars),
                             const double* nominees IN(stars, NOMINEES),
                             const double* aliases IN(stars, WINDOW_PEAKS),
                             const float* strings IN(stars, NOMINEES),
                             const float* scores IN(stars, NOMINEES),
                             const double* refined IN(stars, GRID_PEAKS),
                             const float* refined_scores IN(stars, GRID_PEAKS),
                             const float* refined_strings IN(stars, GRID_PEAKS),
                             double* frequency OUT(stars),
                             float* lengths OUT(stars, 2)) {
  const Shortlist list = shortlists[job];
  nominees += job * NOMINEES;
  strings += job * NOMINEES;
  scores += job * NOMINEES;
  // The refined frequency takes the place of frequency 0.
  const bool better = refined_scores[job * GRID_PEAKS] > scores[list.smoothest];
  const auto trial = [&](int i) {
    return i ? nominees[i] : better ? refined[job * GRID_PEAKS] : nominees[list.smoothest];
  };
  const auto string = [&](int i) {
    return i ? strings[i] : better ? refined_strings[job * GRID_PEAKS] : strings[list.smoothest];
  };
  const int best =
      best_nominee(list.allowed | (trial(0) > 0), 0, aliases + job * WINDOW_PEAKS, trial, string,
                   [](double period) { return string_tolerance(period); });
  if (!first_thread()) return;
  const bool found = trial(best) > 0;
  frequency[job] = found ? trial(best) : missing();
  lengths[2 * job] = found ? -string(best) : missing();
  lengths[2 * job + 1] = found ? -strings[0] : missing();
}
KERNEL(choose_by_string, 32)
