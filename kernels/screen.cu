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
  constexpr int CHUNK = 4 * SLOTS;  // Short, so that a CPU reads nearly in order.
  barrier();
  for (int slot : each_vector(SLOTS)) store(slots.score + slot, floats{}), store(slots.index + slot, floats{});
  for (int chunk = first; chunk < stop; chunk += CHUNK)
    for (int slot : each_vector(SLOTS)) {
      floats best = load(slots.score + slot);
      ints where = reinterpret<ints>(load(slots.index + slot));
      for (int k = chunk + slot; k < lesser(chunk + CHUNK, stop); k += SLOTS) {
        const ints index = counting_from<ints>(k);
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
  const float noise = sum_over(n, [&](int j) { return square(points[j].weight * points[j].value); });
  const auto power_at = [&](ints k) {
    const ints inside = lesser(k, stop - 1 - ints{});
    return k < stop ? from_lanes<floats>([&](int i) { return power[lane(inside, i)]; }) : splat(noise);
  };
  for (int slot : each_vector(SLOTS)) {
    const ints top = reinterpret<ints>(load(slots.index + slot));
    const doubles peak = from_lanes<doubles>([&](int i) { return centre[slot + i]; });
    const floats height = top > 0 ? power_at(top) : splat(HUGE_FLOAT);
    floats best = {}, chosen = splat(1);
    for (int divisor = 1; divisor <= 4; ++divisor) {
      const doubles base = peak / divisor;
      floats sum = {};
      for (int harmonic = 1; harmonic <= SUMMED_HARMONICS; ++harmonic)
        sum += root(power_at(convert<ints>(harmonic * base + 0.5)));
      sum = power_at(convert<ints>(base + 0.5)) < 0.25f * height ? floats{} : sum;
      sum = convert<ints>(base) < first ? floats{} : sum;
      chosen = sum > best ? splat(divisor) : chosen;
      best = greater(sum, best);
    }
    store(slots.score + slot, best);
    for (int i = 0; i < WIDTH; ++i) centre[slot + i] /= lane(chosen, i);
  }
  take_until(CANDIDATES);
}
KERNEL(screen, 256, 2)
