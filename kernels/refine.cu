// Sharpens each candidate frequency with a Fourier fit and describes it for the ranker.
#include "candidates.cuh"
#include "fourier.cuh"
#include "string_length.cuh"

constexpr int TRIALS = 8;
constexpr double TRIAL_STEP = 0.06;  // in peak widths
constexpr int EPOCHS = 16;           // equal parts of the baseline
constexpr int STRING_POINTS = 2048;  // Longer curves are thinned for the string length.
constexpr double SIDEREAL_DAY = 0.99726957;

DEVICE float log_day_distance(double frequency) {
  const double turns = frequency * SIDEREAL_DAY;
  return log10f(float(absolute(turns - rint(turns))) + 1e-5f);
}

// Scores TRIALS frequencies around each candidate, from one pass over the points. A trial's phase
// gains at most 0.21 cycle on its candidate's over the baseline, so within an epoch the gain is taken
// as constant, and the epoch's sums are only rotated. The best peak moves by about 0.001 of its width.
DEVICE void try_nearby(const Star& star, const Point* points, const double* coarse, FourierSums<4>* sums,
                       float* score, float* odd_surplus) {
  constexpr int ROW = CANDIDATES / WIDTH;
  SHARED int start[EPOCHS + 1];
  SHARED float middle[EPOCHS];  // the weighted mean time, in baselines
  const int n = star.n_search;
  for (int epoch : each(EPOCHS + 1)) {
    const double from = (double(epoch) / EPOCHS - 0.5) * star.span;
    start[epoch] = epoch == 0 ? 0 : epoch == EPOCHS ? n : count_while(n, [&](int j) { return points[j].time < from; });
  }
  barrier();
  for (int epoch : each(EPOCHS)) {
    double weight = 1e-30, moment = 0;
    for (int j = start[epoch]; j < start[epoch + 1]; ++j)
      weight += points[j].weight, moment += points[j].weight * points[j].time;
    middle[epoch] = moment / (weight * star.span);
  }
  for (int item : each(EPOCHS * ROW)) {
    const int epoch = item / ROW, first = item % ROW * WIDTH;
    FourierSums<4> part;
    part.accumulate(points + start[epoch], start[epoch + 1] - start[epoch],
                    from_lanes<doubles>([&](int i) { return coarse[first + i]; }));
    sums[item] = part;
  }
  barrier();
  for (int item : each(TRIALS * ROW)) {
    const int trial = item / ROW, vector = item % ROW;
    const float offset = (trial - 0.5f * (TRIALS - 1)) * float(TRIAL_STEP);
    FourierFit<4> fit;
    fit.clear();
    for (int epoch = 0; epoch < EPOCHS; ++epoch)
      if (start[epoch] < start[epoch + 1]) fit.add(sums[epoch * ROW + vector], splat(offset * middle[epoch]));
    fit.solve(gentle_ridge(n));
    const floats explained = fit.explained(), odd = fit.gain[1] + fit.gain[3] - 0.5f * (fit.gain[2] + fit.gain[4]);
    for (int i = 0; i < WIDTH; ++i) {
      const int at = (vector * WIDTH + i) * TRIALS + trial;
      score[at] = lane(explained, i), odd_surplus[at] = lane(odd, i);
    }
  }
  barrier();
}

// Fits WIDTH candidates and fills in what each fit says on its own.
DEVICE void describe(const Point* points, int n, const double* frequency, Candidate* candidates,
                     float* mean_residual) {
  const doubles trial = from_lanes<doubles>([&](int i) { return frequency[i]; });
  FourierFit<4> fit;
  fit.fit(points, n, trial, gentle_ridge(n));

  Phasors odd[4] = {}, fine[4] = {};
  floats squares = splat(1e-9f), sizes = splat(1e-9f), memory = {}, before = {}, noise = {};
  for (int j = 0; j < n; ++j) {
    const Point point = points[j];
    const Phasors half = unit_phasors(phase(trial, 0.5 * point.time));
    const floats residual = point.value - fit.model(rotate(half, half.re, half.im));
    const floats weighted = point.weight * residual, scaled = sqrtf(point.weight) * residual;
    squares += weighted * residual, sizes += absolute(weighted), noise += square(weighted);
    memory += scaled * before, before = scaled;
    each_harmonic<16>(half, [&](int k, Phasors z) {
      const Phasors part = {z.re * weighted, z.im * weighted};
      if (k < 8 && k % 2) odd[k / 2] = odd[k / 2] + part;
      if (k > 8 && k % 2 == 0) fine[k / 2 - 5] = fine[k / 2 - 5] + part;
    });
  }
  const auto share = [&](const Phasors* sums) {
    return 2 * (norm(sums[0]) + norm(sums[1]) + norm(sums[2]) + norm(sums[3]) - 4 * noise) / squares;
  };
  const floats explained = clamp(fit.explained(), splat(1e-6f), splat(1 - 1e-5f));
  const floats first = norm(fit.term[1]) + 1e-12f;
  const Phasors twice = rotate(fit.term[1], fit.term[1].re, fit.term[1].im);
  const Phasors second = rotate(fit.term[2], twice.re, -twice.im);
  const floats model_variance = 0.5f * (first + norm(fit.term[2]) + norm(fit.term[3]) + norm(fit.term[4]));
  const floats harmonics = greater(greater(norm(fit.window[2]), norm(fit.window[3])), norm(fit.window[4]));
  const floats fine_share = share(fine), odd_share = share(odd), window = norm(fit.window[1]);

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
    out.residual_memory = lane(memory, i) / lane(squares, i);
    out.residual_tails = lane(sizes, i) / sqrtf(lane(squares, i));
    mean_residual[i] = lane(sizes, i);
  }
}

// Fills in how a candidate stands among the star's others.
DEVICE void compare(const Star& star, int own, const double* frequency, const float* mean_residual,
                    const float* string, Candidate* candidates) {
  const auto misfit = [&](int i) { return 1 - candidates[i].explained; };
  const auto full_misfit = [&](int i) {
    return misfit(i) * greater(1 - candidates[i].fine_structure - candidates[i].alternation, 0.1f);
  };
  const auto shorter = [&](int i) { return lesser(string[i], string[CANDIDATES + i]) + 1e-6f; };
  int best = 0;
  float power = 1e-9f, residual = HUGE_FLOAT, shortest = HUGE_FLOAT, full = 1e3f, rival = 1, slow = 0;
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
                                     log_day_distance(frequency[own] + frequency[best])), -3.5f);
  out.slow_explained = slow;
}

DEVICE void refine(int job,
                   const Star* stars IN(stars),
                   const Point* search IN(points),
                   const double* coarse IN(stars, CANDIDATES),
                   double* frequency OUT(stars, CANDIDATES),
                   Candidate* candidates OUT(stars, CANDIDATES),
                   float* sums SCRATCH(EPOCHS, CANDIDATES, 28),
                   int* keys SCRATCH(STRING_POINTS, FOLDS)) {
  static_assert(sizeof(FourierSums<4>) == 28 * sizeof(floats));
  SHARED float score[CANDIDATES * TRIALS], odd_surplus[CANDIDATES * TRIALS];
  SHARED float mean_residual[CANDIDATES], string[2 * CANDIDATES];
  SHARED double folds[2 * CANDIDATES];
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = search + star.start;
  const int n = star.n_search;
  const double step = TRIAL_STEP / star.span;
  coarse += job * CANDIDATES, frequency += job * CANDIDATES, candidates += job * CANDIDATES;

  try_nearby(star, points, coarse, reinterpret_cast<FourierSums<4>*>(sums), score, odd_surplus);
  for (int i : each(CANDIDATES)) {
    int best;
    double found = coarse[i] + step * peak_of_trials(score + i * TRIALS, TRIALS, best);
    // A fold with two like minima is restated with one; a later model decides which is the period.
    if (odd_surplus[i * TRIALS + best] < 0 && 2 * found <= star.max_frequency) found *= 2;
    folds[i] = frequency[i] = clamp(found, star.min_frequency, star.max_frequency);
    folds[CANDIDATES + i] = folds[i] / 2;
  }
  barrier();
  for (int first : each_vector(CANDIDATES))
    describe(points, n, folds + first, candidates + first, mean_residual + first);
  const int thinning = (n + STRING_POINTS - 1) / STRING_POINTS;
  string_lengths<2 * CANDIDATES>(n / thinning, [&](int i) { return points[i * thinning]; }, folds, keys, string);
  for (int i : each(CANDIDATES)) compare(star, i, folds, mean_residual, string, candidates);
}
KERNEL(refine, 64, 8)
