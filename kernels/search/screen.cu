// The first pass of the period search: |sum w y exp(2 pi i f t)|^2 on the whole grid, which is the
// Lomb-Scargle periodogram without its normalisation, and the peaks that deserve a closer look.
#include "math/trig_sums.cuh"

constexpr int SLOTS = 512;       // Grid points so far apart compete for one slot.
constexpr int PLAIN_PEAKS = 14;  // the highest peaks
constexpr int SLOW_PEAKS = 5;    // the highest below SLOW_FREQUENCY; harmonic sums give the rest
constexpr int SUMMED_HARMONICS = 6;
constexpr double SLOW_FREQUENCY = 0.1;

// The search for peaks runs so far behind a tile, since a peak needs its neighbour in the next.
constexpr int PEAK_LAG = 16;
constexpr int TILE_MARGIN = 2 * PEAK_LAG;  // values of the tile before, kept in front of each

struct Slots {
  float score[SLOTS];
  float index[SLOTS];  // on the grid, as an int's bits

  DEVICE void clear() {
    for (int slot : each_vector(SLOTS)) {
      store(score + slot, floats{});
      store(index + slot, floats{});
    }
  }

  // `power` holds `count` grid points from `base` on. Each slot keeps the highest of its local
  // maxima in `range`. Calls visit(k, power at k) for every vector of them.
  template <class Visit>
  DEVICE void collect(const float* power, int base, int count, Stretch range, Visit visit) {
    for (int chunk = 0; chunk < count && base + chunk <= range.stop; chunk += CHUNK) {
      const int from = base + chunk;
      const auto inside = [&](ints k) { return (k >= range.first) & (k < range.stop); };
      if (from < range.first || from + CHUNK > range.stop)
        collect_chunk(power + chunk, from, inside, visit);
      else
        collect_chunk(power + chunk, from, [](ints) { return ints{} == 0; }, visit);
    }
  }

 private:
  static constexpr int CHUNK =
      6 * SLOTS;  // It divides every tile, and is short so that a CPU reads nearly in order.

  template <class Inside, class Visit>
  DEVICE void collect_chunk(const float* power, int base, Inside inside, Visit visit) {
    for (int slot : each_vector(SLOTS)) {
      floats best = load(score + slot);
      ints where = reinterpret<ints>(load(index + slot));
      const ints first = counting_from<ints>(base + slot);
      UNROLL
      for (int ahead = 0; ahead < CHUNK; ahead += SLOTS) {
        const float* at = power + slot + ahead;
        const floats here = load(at), rival = greater(greater(load(at - 1), load(at + 1)), best);
        const auto wins = (here > rival) & inside(first + ahead);
        where = wins ? first + ahead : where;
        best = wins ? here : best;
        visit(base + slot + ahead, here);
      }
      store(score + slot, best);
      store(index + slot, reinterpret<floats>(where));
    }
  }
};

// The whole grid's power, for the few thousand values that are wanted once the peaks are known. It
// lies below 2, so 16 bits of a float hold 5 of its exponent and 11 of its mantissa.
struct StoredPower {
  uint16* codes;

  DEVICE void put(int k, floats power) const {
    store(codes + k, reinterpret<ints>(power + 0x1p-31f) >> 12);
  }
  DEVICE floats at(ints k) const {
    return reinterpret<floats>(
        (from_lanes<ints>([&](int i) { return codes[lane(k, i)]; }) | 0x30000) << 12);
  }
  // Where the peak at grid point k has its top.
  DEVICE double top(int k) const {
    const auto near = [&](int offset) { return lane(at(k + offset + ints{}), 0); };
    return k + double(parabola_peak(near(-1), near(0), near(1)));
  }
};

// Grid points.
struct Wanted {
  Stretch all;
  int slow_stop;
  // In a narrow range of periods, some are too fast for one cycle and too slow for two.
  Stretch barred;
};

// Finds the peaks tile by tile. `tile` is scratch for the transform, and `power` for its result.
DEVICE void scan_grid(const Point* points,
                      const TrigSums<4> sums,
                      const Wanted wanted,
                      Phasors* tile,
                      float* power,
                      const StoredPower stored,
                      Slots& peaks,
                      Slots& slow_peaks) {
  const int count = sums.frequencies();
  peaks.clear();
  slow_peaks.clear();
  sums.place(points, tile);
  for (int base = 0; base <= wanted.all.stop + PEAK_LAG; base += count) {
    barrier();
    for (int i : each(TILE_MARGIN))
      power[i - TILE_MARGIN] = base ? power[count + i - TILE_MARGIN] : 0;
    sums.transform(base * sums.step, weighted_value, tile,
                   [=](int i, Phasors sum) { store(power + i, norm(sum)); });
    if (wanted.barred.first < wanted.barred.stop) {
      for (int i : each(count))
        if (base + i >= wanted.barred.first && base + i < wanted.barred.stop) power[i] = 0;
      barrier();
    }
    const int from = base - PEAK_LAG;
    peaks.collect(power - PEAK_LAG, from, count, wanted.all,
                  [=](int k, floats here) { stored.put(k, here); });
    slow_peaks.collect(power - PEAK_LAG, from, count, {wanted.all.first, wanted.slow_stop},
                       [](int, floats) {});
  }
}

DEVICE void screen(int job,
                   const Star* stars IN(stars),
                   const Point* search IN(points),
                   double min_period,
                   double* frequency OUT(stars, CANDIDATES),
                   uint16* codes SCRATCH(grid + tile_rows * COLUMNS + COLUMNS),
                   float* tile_power SCRATCH(tile_rows, COLUMNS),
                   float* long_tile SCRATCH(tile_rows, COLUMNS, 2),
                   int* placed SCRATCH(longest + tile_rows, PLACED_WORDS),
                   Spare spare) {
  SHARED(Phasors[SHORT_ROWS * SLICE], short_tile);
  SHARED(Slots, peaks);
  SHARED(Slots, slow_peaks);
  SHARED(double[SLOTS], centre);
  const Star star = stars[job];
  if (star.status != ok) return;
  const Point* points = search + star.start;
  const int n = star.n_search;
  const double step = 1 / (OVERSAMPLING * star.span);
  const int first = greater(int(star.min_frequency / step), 1),
            stop = int(star.max_frequency / step) + 2;

  const Wanted wanted = {{first, stop},
                         lesser(int(SLOW_FREQUENCY / step), stop),
                         {int(1 / (min_period * step)) + 1, lesser(2 * first, stop)}};

  TrigSums<4> sums = {TrigSums<4>::rows_for(n, stop), n, step, placed};
  float* power = spare.take(TILE_MARGIN + sums.frequencies(), tile_power) + TILE_MARGIN;
  sums.scratch = spare.take(sums.scratch_words(), placed);
  const StoredPower stored = {codes + PEAK_LAG};
  if (sums.rows <= SHORT_ROWS)
    scan_grid(points, sums, wanted, short_tile, power, stored, peaks, slow_peaks);
  else
    scan_grid(points, sums, wanted, reinterpret_cast<Phasors*>(long_tile), power, stored, peaks,
              slow_peaks);

  const auto find_tops = [&](const Slots& slots) {
    barrier();
    for (int slot : each(SLOTS)) {
      const int k = reinterpret<int>(slots.index[slot]);
      centre[slot] = k ? stored.top(k) : 0;
    }
  };
  // Takes the best slots as candidates, passing over any within half a peak of an earlier one.
  frequency += job * CANDIDATES;
  int taken = 0;
  const auto take_until = [&](Slots& slots, int count) {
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

  find_tops(slow_peaks);
  take_until(slow_peaks, SLOW_PEAKS);
  find_tops(peaks);
  take_until(peaks, SLOW_PEAKS + PLAIN_PEAKS);

  // A narrow eclipse spreads its power over many harmonics, and the highest need not be the first.
  const float noise =
      sum_over(n, [&](int j) { return square(points[j].weight * points[j].value); });
  const auto power_at = [&](ints k) {
    return k < stop ? stored.at(lesser(k, stop - 1 - ints{})) : splat(noise);
  };
  for (int slot : each_vector(SLOTS)) {
    const ints top = reinterpret<ints>(load(peaks.index + slot));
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
    store(peaks.score + slot, best);
    for (int i = 0; i < WIDTH; ++i) centre[slot + i] /= lane(chosen, i);
  }
  take_until(peaks, CANDIDATES);
}
TEAM_KERNEL(screen, 256, 2)
