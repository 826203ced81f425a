// The highest Lomb-Scargle peak in a band of frequencies that each star has to itself: the second
// mode of an RR Lyrae star, or a red giant's period (Jayasinghe+2019, sections 3.4.2 and 3.4.6).
#include "math/fourier.cuh"
#include "math/trig_sums.cuh"
#include "search/candidates.cuh"

constexpr int BAND_ROWS = 256;
constexpr int BAND_TRIALS = 16;

// Copies the points without their Fourier series at this frequency, and returns the variance left.
DEVICE float without_series(const Point* points, int n, double frequency, Point* left) {
  FourierFit<6> fit;
  fit.fit_one(points, n, frequency, gentle_ridge(n));
  for (int first : each_vector(n)) {
    const doubles time =
        from_lanes<doubles>([&](int i) { return points[lesser(first + i, n - 1)].time; });
    const floats model = fit.model(unit_phasors(phase(time, frequency)));
    for (int i = 0; i < WIDTH && first + i < n; ++i) {
      left[first + i] = points[first + i];
      left[first + i].value -= lane(model, i);
    }
  }
  barrier();
  return sum_over(n, [&](int j) { return left[j].weight * square(left[j].value); }) + 1e-12f;
}

// `bands` holds the lowest and highest frequency, and the one to remove first or 0.
DEVICE void search_band(int job,
                        const Star* stars IN(stars),
                        const Point* search IN(points),
                        const double* bands IN(stars, 3),
                        BandPeak* peaks OUT(stars),
                        Point* left SCRATCH(longest),
                        float* power SCRATCH(BAND_ROWS* COLUMNS),
                        int* placed SCRATCH(longest + BAND_ROWS, PLACED_WORDS),
                        Spare spare) {
  SHARED(Phasors[BAND_ROWS * SLICE], tile);
  SHARED(float[BAND_TRIALS], height);
  SHARED(double[BAND_TRIALS], trial);
  const Star star = stars[job];
  if (star.status != ok) return;
  const double low = greater(bands[3 * job], 1 / star.span),
               high = lesser(bands[3 * job + 1], star.max_frequency);
  if (!(low < high)) return;
  const int n = star.n_search;
  const Point* points = search + star.start;
  float variance = 1;
  if (bands[3 * job + 2] > 0) {
    variance = without_series(points, n, bands[3 * job + 2], left);
    points = left;
  }

  // The unnormalised power nominates a frequency from each of BAND_TRIALS interleaved sets of
  // peaks.
  const double step = 1 / (OVERSAMPLING * star.span);
  const int count = int((high - low) / step) + 1;
  TrigSums<4> sums = {BAND_ROWS, n, step, placed};
  power = spare.take(sums.frequencies(), power);
  sums.scratch = spare.take(sums.scratch_words(), placed);
  sums.place(points, tile);
  for (int slot : each(BAND_TRIALS)) {
    height[slot] = 0;
    trial[slot] = low;
  }
  for (int done = 0; done < count; done += sums.frequencies()) {
    sums.transform(low + done * step, weighted_value, tile,
                   [&](int i, Phasors sum) { store(power + i, norm(sum)); });
    const int stop = lesser(count - done, sums.frequencies());
    for (int slot : each(BAND_TRIALS))
      for (int peak = slot * OVERSAMPLING; peak < stop; peak += BAND_TRIALS * OVERSAMPLING)
        for (int k = peak; k < lesser(peak + OVERSAMPLING, stop); ++k)
          if (power[k] > height[slot]) {
            height[slot] = power[k];
            trial[slot] = low + (done + k) * step;
          }
  }

  const auto fit_trials = [&] {
    barrier();
    using Groups = LaneGroups<BAND_TRIALS>;
    for (int first : Groups::vectors()) {
      FourierFit<1> fit;
      fit.fit<BAND_TRIALS>(points, n, from_lanes<doubles>([&](int i) { return trial[first + i]; }),
                           gentle_ridge(n));
      if (Groups::index() == 0) store(height + first, fit.explained());
    }
    barrier();
  };
  fit_trials();
  const double rough = trial[argmax_over(BAND_TRIALS, [&](int i) { return height[i]; })],
               fine = step / 6;
  barrier();
  for (int i : each(BAND_TRIALS)) trial[i] = rough + (i - 0.5 * (BAND_TRIALS - 1)) * fine;
  fit_trials();
  int best;
  const double found = clamp(rough + fine * peak_of_trials(height, BAND_TRIALS, best), low, high);
  const double n_effective = effective_points(points, n), spread = time_spread(points, n);
  if (first_thread()) peaks[job] = {found, n_effective, spread, height[best] / variance};
}
TEAM_KERNEL(search_band, 128, 3)
