// Sharpens each candidate frequency with a Fourier fit and describes it for the ranker.
#include "math/fourier.cuh"
#include "math/string_length.cuh"
#include "search/candidates.cuh"

constexpr int TRIALS = 8;
constexpr double TRIAL_STEP = 0.06;  // in peak widths
constexpr int EPOCHS = 16;           // equal parts of the baseline
constexpr double SIDEREAL_DAY = 0.99726957;

DEVICE float log_day_distance(double frequency) {
  const double turns = frequency * SIDEREAL_DAY;
  return log10f(float(absolute(turns - rint(turns))) + 1e-5f);
}

// Scores TRIALS frequencies around each candidate, from one pass over the points. A trial's phase
// gains at most 0.21 cycle on its candidate's over the baseline, so within an epoch the gain is
// taken as constant, and the epoch's sums are only rotated. The best peak moves by about 0.001 of
// its width.
DEVICE void try_nearby(
    const Star& star, const Point* points, const double* coarse, float* score, float* odd_surplus) {
  constexpr int AT_ONCE = 16;  // candidates, whose sums fit shared memory
  constexpr int ROW = AT_ONCE / WIDTH;
  SHARED(FourierSums<4>[EPOCHS][ROW], sums);
  SHARED(int[EPOCHS + 1], start);
  SHARED(float[EPOCHS], middle);  // the weighted mean time, in baselines
  const int n = star.n_search;
  for (int epoch : each(EPOCHS + 1)) {
    const double from = (double(epoch) / EPOCHS - 0.5) * star.span;
    start[epoch] = epoch == 0        ? 0
                   : epoch == EPOCHS ? n
                                     : count_while(n, [&](int j) { return points[j].time < from; });
  }
  barrier();
  for (int epoch : each(EPOCHS)) {
    double weight = 1e-30, moment = 0;
    for (int j = start[epoch]; j < start[epoch + 1]; ++j) {
      weight += points[j].weight;
      moment += points[j].weight * points[j].time;
    }
    middle[epoch] = moment / (weight * star.span);
  }
  for (int done = 0; done < CANDIDATES; done += AT_ONCE) {
    for (int item : each(EPOCHS * ROW)) {
      const int epoch = item / ROW, vector = item % ROW;
      FourierSums<4> part;
      part.accumulate(
          points + start[epoch], start[epoch + 1] - start[epoch],
          from_lanes<doubles>([&](int i) { return coarse[done + vector * WIDTH + i]; }));
      sums[epoch][vector] = part;
    }
    barrier();
    for (int item : each(TRIALS * ROW)) {
      const int trial = item / ROW, vector = item % ROW;
      const float offset = (trial - 0.5f * (TRIALS - 1)) * float(TRIAL_STEP);
      FourierFit<4> fit;
      fit.clear();
      for (int epoch = 0; epoch < EPOCHS; ++epoch)
        if (start[epoch] < start[epoch + 1])
          fit.add(sums[epoch][vector], splat(offset * middle[epoch]));
      fit.solve(gentle_ridge(n));
      const floats explained = fit.explained(),
                   odd = fit.gain[1] + fit.gain[3] - 0.5f * (fit.gain[2] + fit.gain[4]);
      for (int i = 0; i < WIDTH; ++i) {
        const int at = (done + vector * WIDTH + i) * TRIALS + trial;
        score[at] = lane(explained, i);
        odd_surplus[at] = lane(odd, i);
      }
    }
    barrier();
  }
}

// Weighted sums of what a fit at f leaves.
struct Residuals {
  Phasors odd[4];   // at f/2, 3f/2, 5f/2 and 7f/2
  Phasors fine[4];  // at 5f to 8f
  floats squares, sizes;
  floats noise;   // the squares of the terms of the sums
  floats memory;  // the products of successive residuals
};

DEVICE Residuals sum_residuals(const Point* points,
                               int n,
                               const doubles& frequency,
                               const FourierFit<4>& fit) {
  using Groups = LaneGroups<CANDIDATES>;
  const auto half_turn = [&](Point point) {
    return unit_phasors(phase(frequency, 0.5 * point.time));
  };
  const auto residual_of = [&](Point point, Phasors half) {
    return point.value - fit.model(rotate(half, half.re, half.im));
  };
  const Stretch own = Groups::stretch(n);
  Residuals sums = {};
  floats before = {};
  if (own.first > 0) {
    const Point last = points[own.first - 1];
    before = sqrtf(last.weight) * residual_of(last, half_turn(last));
  }
  for (int j = own.first; j < own.stop; ++j) {
    const Point point = points[j];
    const Phasors half = half_turn(point);
    const floats residual = residual_of(point, half);
    const floats weighted = point.weight * residual, scaled = sqrtf(point.weight) * residual;
    sums.squares += weighted * residual;
    sums.sizes += absolute(weighted);
    sums.noise += square(weighted);
    sums.memory += scaled * before;
    before = scaled;
    each_harmonic<16>(half, [&](int k, Phasors z) {
      const Phasors part = {z.re * weighted, z.im * weighted};
      if (k < 8 && k % 2) sums.odd[k / 2] = sums.odd[k / 2] + part;
      if (k > 8 && k % 2 == 0) sums.fine[k / 2 - 5] = sums.fine[k / 2 - 5] + part;
    });
  }
  Groups::add_up(sums);
  return sums;
}

// Fits WIDTH candidates and fills in what each fit says on its own.
DEVICE void describe(const Point* points,
                     int n,
                     const double* frequency,
                     Candidate* candidates,
                     float* mean_residual) {
  const doubles trial = from_lanes<doubles>([&](int i) { return frequency[i]; });
  FourierFit<4> fit;
  fit.fit<CANDIDATES>(points, n, trial, gentle_ridge(n));
  const Residuals left = sum_residuals(points, n, trial, fit);
  if (LaneGroups<CANDIDATES>::index() > 0) return;

  const floats squares = left.squares + 1e-9f, sizes = left.sizes + 1e-9f;
  const auto share = [&](const Phasors* sums) {
    return 2 * (norm(sums[0]) + norm(sums[1]) + norm(sums[2]) + norm(sums[3]) - 4 * left.noise) /
           squares;
  };
  const floats explained = clamp(fit.explained(), splat(1e-6f), splat(1 - 1e-5f));
  const floats first = norm(fit.term[1]) + 1e-12f;
  const Phasors twice = rotate(fit.term[1], fit.term[1].re, fit.term[1].im);
  const Phasors second = rotate(fit.term[2], twice.re, -twice.im);
  const floats model_variance =
      0.5f * (first + norm(fit.term[2]) + norm(fit.term[3]) + norm(fit.term[4]));
  const floats harmonics =
      greater(greater(norm(fit.window[2]), norm(fit.window[3])), norm(fit.window[4]));
  const floats fine_share = share(left.fine), odd_share = share(left.odd),
               window = norm(fit.window[1]);

  for (int i = 0; i < WIDTH; ++i) {
    Candidate& out = candidates[i];
    const float first_cubed = lane(first, i) * sqrtf(lane(first, i));
    out.log_frequency = log10f(frequency[i]);
    out.day_distance = log_day_distance(frequency[i]);
    out.window = lane(window, i);
    out.window_harmonics = lane(harmonics, i);
    out.power = lane(fit.gain[1], i);
    out.explained = lane(explained, i);
    out.second_share = lane(fit.gain[2], i) / out.explained;
    out.upper_share = (lane(fit.gain[3], i) + lane(fit.gain[4], i)) / out.explained;
    out.asymmetry = lane(second.im, i) / first_cubed;
    out.sharpness = lane(second.re, i) / first_cubed;
    out.overshoot = lane(model_variance, i) / out.explained;
    out.significance = log10f(-0.5f * greater(n - 9, 1) * log1pf(-out.explained));
    out.fine_structure = lane(fine_share, i);
    out.alternation = lane(odd_share, i);
    out.residual_memory = lane(left.memory, i) / lane(squares, i);
    out.residual_tails = lane(sizes, i) / sqrtf(lane(squares, i));
    mean_residual[i] = lane(sizes, i);
  }
}

// Fills in how a candidate stands among the star's others.
DEVICE void compare(const Star& star,
                    int own,
                    const double* frequency,
                    const float* mean_residual,
                    const float* string,
                    Candidate* candidates) {
  const auto misfit = [&](int i) { return 1 - candidates[i].explained; };
  const auto full_misfit = [&](int i) {
    return misfit(i) * greater(1 - candidates[i].fine_structure - candidates[i].alternation, 0.1f);
  };
  const auto shorter = [&](int i) { return lesser(string[i], string[CANDIDATES + i]) + 1e-6f; };
  int best = 0;
  float power = 1e-9f, residual = HUGE_FLOAT, shortest = HUGE_FLOAT, full = 1e3f, rival = 1,
        slow = 0;
  for (int i = 0; i < CANDIDATES; ++i) {
    if (misfit(i) < misfit(best)) best = i;
    power = greater(power, candidates[i].power);
    residual = lesser(residual, mean_residual[i]);
    shortest = lesser(shortest, shorter(i));
    full = lesser(full, full_misfit(i));
    if (absolute(frequency[i] - frequency[own]) * star.span > 0.5) rival = lesser(rival, misfit(i));
    if (frequency[i] < 0.1) slow = greater(slow, candidates[i].explained);
  }
  Candidate& out = candidates[own];
  out.string = string[own];
  out.string_doubled = logf((string[CANDIDATES + own] + 1e-6f) / (string[own] + 1e-6f));
  out.misfit_excess = logf(misfit(own) / misfit(best));
  out.misfit_evidence = 0.5f * star.n_search * out.misfit_excess;
  out.power_deficit = out.power / power;
  out.absolute_excess = logf(mean_residual[own] / residual);
  out.string_excess = logf(shorter(own) / shortest);
  out.full_excess = logf(full_misfit(own) / full);
  out.rival_margin = logf(rival / misfit(own));
  // Rounded, so that copies of one peak look alike whichever of them happens to fit best.
  out.log_ratio_to_best = rintf(50 * log2f(frequency[own] / frequency[best])) / 50;
  out.alias_of_best = greater(lesser(log_day_distance(frequency[own] - frequency[best]),
                                     log_day_distance(frequency[own] + frequency[best])),
                              -3.5f);
  out.slow_explained = slow;
}

DEVICE void refine(int job,
                   const Star* stars IN(stars),
                   const Point* search IN(points),
                   const double* coarse IN(stars, CANDIDATES),
                   double* frequency OUT(stars, CANDIDATES),
                   Candidate* candidates OUT(stars, CANDIDATES)) {
  SHARED(float[CANDIDATES * TRIALS], score);
  SHARED(float[CANDIDATES * TRIALS], odd_surplus);
  SHARED(float[CANDIDATES], mean_residual);
  SHARED(float[2 * CANDIDATES], string);
  SHARED(double[2 * CANDIDATES], folds);
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = search + star.start;
  const int n = star.n_search;
  const double step = TRIAL_STEP / star.span;
  coarse += job * CANDIDATES;
  frequency += job * CANDIDATES;
  candidates += job * CANDIDATES;

  try_nearby(star, points, coarse, score, odd_surplus);
  for (int i : each(CANDIDATES)) {
    int best;
    double found = coarse[i] + step * peak_of_trials(score + i * TRIALS, TRIALS, best);
    // A fold with two like minima is restated with one; a later model decides which is the period.
    if (odd_surplus[i * TRIALS + best] < 0 && 2 * found <= star.max_frequency) found *= 2;
    folds[i] = frequency[i] = clamp(found, star.min_frequency, star.max_frequency);
    folds[CANDIDATES + i] = folds[i] / 2;
  }
  barrier();
  for (int first : LaneGroups<CANDIDATES>::vectors())
    describe(points, n, folds + first, candidates + first, mean_residual + first);
  const int thinning = (n + STRING_POINTS - 1) / STRING_POINTS;
  string_lengths<2 * CANDIDATES>(
      n / thinning, [&](int i) { return points[i * thinning]; }, folds, string);
  for (int i : each(CANDIDATES)) compare(star, i, folds, mean_residual, string, candidates);
}
TEAM_KERNEL(refine, 128, 4)
