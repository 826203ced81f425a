// The first pass of the period search: |sum w y exp(2 pi i f t)|^2 on the whole grid, which is the
// Lomb-Scargle periodogram without its normalisation, and the peaks that deserve a closer look.
#include "trig_sums.cuh"

constexpr int SLOTS = 512;           // Grid point k competes for slot k % SLOTS.
constexpr int PLAIN_PEAKS = 14;      // the highest peaks
constexpr int SLOW_PEAKS = 5;        // the highest below SLOW_FREQUENCY; harmonic sums give the rest
constexpr int SUMMED_HARMONICS = 6;
constexpr double SLOW_FREQUENCY = 0.1;

struct Slots {
  float score[SLOTS];
  float index[SLOTS];  // on the grid, as an int's bits
};

// Puts the highest local maximum of power[first .. stop) that falls to each slot into that slot.
DEVICE void collect_peaks(const float* power, int first, int stop, Slots& slots) {
  barrier();
  for (int slot : each_vector(SLOTS)) {
    floats best = {};
    ints where = {};
    for (int k = first + slot; k < stop; k += SLOTS) {
      const ints index = k + from_lanes<ints>([](int i) { return i; });
      const floats here = load(power + k);
      floats height = here > greater(load(power + k - 1), load(power + k + 1)) ? here : floats{};
      height = index < stop ? height : floats{};
      where = height > best ? index : where;
      best = greater(height, best);
    }
    store(slots.score + slot, best);
    store(slots.index + slot, reinterpret<floats>(where));
  }
  barrier();
}

DEVICE void screen(int job,
                   const Star* stars IN(stars),
                   const Point* search IN(points),
                   double min_period,
                   double* frequency OUT(stars, CANDIDATES),
                   float* power SCRATCH(grid + tile_rows * COLUMNS + COLUMNS),
                   float* long_tile SCRATCH(tile_rows, COLUMNS, 2),
                   int* placed SCRATCH(longest + tile_rows, PLACED_WORDS)) {
  SHARED Phasors short_tile[SHORT_ROWS * SLICE];
  SHARED Slots slots;
  SHARED double centre[SLOTS];
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = search + star.start;
  const int n = star.n_search;
  const double step = 1 / (OVERSAMPLING * star.span);
  const int first = greater(int(star.min_frequency / step), 1), stop = int(star.max_frequency / step) + 2;

  const auto fill_power = [&](int rows, Phasors* tile) {
    const TrigSums<4> sums = {rows, n, step, placed};
    sums.place(points, tile);
    for (int k = 0; k <= stop + COLUMNS; k += sums.frequencies())
      sums.transform(k * step, weighted_value, tile, [&](int i, Phasors sum) { store(power + k + i, norm(sum)); });
  };
  const int rows = TrigSums<4>::rows_for(n, stop);
  if (rows <= SHORT_ROWS) fill_power(rows, short_tile);
  else fill_power(rows, reinterpret_cast<Phasors*>(long_tile));
  // In a narrow range of periods, some frequencies are too fast for one cycle and too slow for two.
  barrier();
  const int too_fast = int(1 / (min_period * step)) + 1;
  for (int k : each(lesser(2 * first, stop) - too_fast)) power[too_fast + k] = 0;

  const auto find_peaks = [&](int below) {
    collect_peaks(power, first, below, slots);
    for (int slot : each(SLOTS)) {
      const int k = reinterpret<int>(slots.index[slot]);
      centre[slot] = k ? k + double(parabola_peak(power[k - 1], power[k], power[k + 1])) : 0;
    }
  };
  // Takes the best slots as candidates, passing over any within half a peak of an earlier one.
  frequency += job * CANDIDATES;
  int taken = 0;
  const auto take_until = [&](int count) {
    while (taken < count) {
      const int slot = argmax_over(SLOTS, [&](int i) { return slots.score[i]; });
      const double found = clamp(centre[slot] * step, star.min_frequency, star.max_frequency);
      bool fresh = true;
      for (int i = 0; i < taken; ++i) fresh &= absolute(frequency[i] - found) > 2 * step;
      const bool exhausted = !(slots.score[slot] > 0);
      barrier();
      if (first_thread()) {
        slots.score[slot] = 0;
        frequency[taken] = exhausted && taken ? frequency[0] : found;
      }
      taken += fresh || exhausted;
      barrier();
    }
  };

  find_peaks(lesser(int(SLOW_FREQUENCY / step), stop));
  take_until(SLOW_PEAKS);
  find_peaks(stop);
  take_until(SLOW_PEAKS + PLAIN_PEAKS);

  // A narrow eclipse spreads its power over many harmonics, and the highest need not be the first.
  find_peaks(stop);
  const float noise = sum_over(n, [&](int j) { return square(points[j].weight * points[j].value); });
  for (int slot : each(SLOTS)) {
    const double peak = centre[slot];
    const float height = slots.score[slot];
    float best = 0;
    for (int divisor = 1; divisor <= 4 && height > 0; ++divisor) {
      const double base = peak / divisor;
      if (base < first || power[int(base + 0.5)] < 0.25f * height) continue;
      float sum = 0;
      for (int harmonic = 1; harmonic <= SUMMED_HARMONICS; ++harmonic) {
        const int k = int(harmonic * base + 0.5);
        sum += sqrtf(k < stop ? power[k] : noise);
      }
      if (sum > best) best = sum, centre[slot] = base;
    }
    slots.score[slot] = best;
  }
  take_until(CANDIDATES);
}
KERNEL(screen, 256)
