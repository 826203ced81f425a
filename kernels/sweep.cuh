// How every periodogram walks a grid of frequencies: in tiles, keeping all power or only the peaks.
//
// A job is one piece of one sweep. Tiles lie where they lie however many pieces there are, and
// overlap by a margin, so neither power nor peaks depend on how the work was shared out.
#pragma once
#include "series.cuh"

constexpr int SUMMITS = 16;        // peaks that a piece keeps
constexpr int SWEEP_MARGIN = 16;   // grid points on either side of a tile; the greatest `radius`
constexpr int DIRECT_TILE = 2048;  // of the methods that treat each frequency on its own

// One curve and its grid.
struct Sweep {
  int64 start;   // where its points begin
  int64 listed;  // where its frequencies begin in the list; negative for a uniform grid
  double first;  // of a uniform grid
  double step;
  int n;         // points
  int count;     // frequencies
  int radius;    // a peak is the highest within so many grid points
};

struct Summit {
  float height;
  int place;  // on the grid, from 1; 0 for none
};

// The frequencies k .. k + WIDTH - 1 of a sweep. Lanes past its end repeat the last.
DEVICE doubles frequencies_at(const Sweep& grid, const double* list, int k) {
  if (grid.listed < 0) return grid.first + grid.step * (k + from_lanes<doubles>([](int i) { return i; }));
  return from_lanes<doubles>([&](int i) { return list[grid.listed + lesser(k + i, grid.count - 1)]; });
}

DEVICE float highest_lane(floats x) {
  float highest = lane(x, 0);
  UNROLL for (int i = 1; i < WIDTH; ++i) highest = greater(highest, lane(x, i));
  return highest;
}

DEVICE float highest_of(const float* values, int n) {
  floats highest = splat(-HUGE_FLOAT);
  for (int i : each_vector(n)) highest = greater(highest, load(values + i));
  return block_max(highest_lane(highest));
}

// Merges the peaks of power[0 .. n), which are grid points `base` on, into `best`, highest first.
// Of equal peaks the earlier wins. `height` is scratch for n floats.
DEVICE void keep_summits(const float* power, int n, int base, int radius, float* height, Summit* best) {
  const auto lowest_kept = [&] { return best[SUMMITS - 1].place ? best[SUMMITS - 1].height : -HUGE_FLOAT; };
  if (!(highest_of(power, n) > lowest_kept())) return;
  for (int i : each_vector(n)) {
    floats before = splat(-HUGE_FLOAT), after = before;
    for (int d = 1; d <= radius; ++d)
      before = greater(before, load(power + i - d)), after = greater(after, load(power + i + d));
    const floats here = load(power + i), none = splat(-HUGE_FLOAT);
    store(height + i, here > before ? (here >= after ? here : none) : none);
  }
  for (float top; (top = highest_of(height, n)) > lowest_kept();) {
    floats earliest = splat(-HUGE_FLOAT);
    for (int i : each_vector(n)) {
      const floats index = float(i) + from_lanes<floats>([](int k) { return k; });
      earliest = load(height + i) == top ? greater(earliest, -index) : earliest;
    }
    const int at = -int(block_max(highest_lane(earliest)));
    if (first_thread()) {
      int rank = SUMMITS - 1;
      for (; rank > 0 && (!best[rank - 1].place || best[rank - 1].height < top); --rank) best[rank] = best[rank - 1];
      best[rank] = {top, base + at + 1};
      height[at] = -HUGE_FLOAT;
    }
    barrier();
  }
}

// A job's share of a sweep, for CHANNELS periodograms at once.
template <int CHANNELS = 1> struct Piece {
  Sweep grid;
  int part, parts;
  int kept;         // the length of a row of `power`; 0 to find peaks instead
  float* power;     // [CHANNELS][kept]
  Summit* summits;  // [CHANNELS][SUMMITS]

  DEVICE Piece(int job, const Sweep* sweeps, int pieces, int kept, float* power, Summit* summits)
      : grid(sweeps[job / pieces]), part(job % pieces), parts(pieces), kept(kept),
        power(power + int64(job / pieces) * CHANNELS * kept),
        summits(kept ? summits : summits + int64(job) * CHANNELS * SUMMITS) {}

  DEVICE int first_tile(int size, int of_part) const {
    const int fresh = size - 2 * SWEEP_MARGIN;
    return int(int64((grid.count + fresh - 1) / fresh) * of_part / parts);
  }
  DEVICE bool idle(int size) const { return grid.n == 0 || first_tile(size, part) == first_tile(size, part + 1); }

  // `fill(k, n, out)` writes the power at grid points k .. k + n - 1 to out[channel * size + i], and
  // may write on to the next multiple of 16. `tile` is scratch for (CHANNELS + 1) * size floats.
  template <class Fill> DEVICE void walk(int size, float* tile, Fill fill) const {
    const int fresh = size - 2 * SWEEP_MARGIN;
    for (int t = first_tile(size, part), stop = first_tile(size, part + 1); t < stop; ++t) {
      const int base = t * fresh, own = lesser(fresh, grid.count - base);
      const int from = t ? 0 : SWEEP_MARGIN, to = lesser(size, grid.count - base + SWEEP_MARGIN);
      barrier();
      fill(base - SWEEP_MARGIN + from, to - from, tile + from);
      barrier();
      for (int channel = 0; channel < CHANNELS; ++channel) {
        float* values = tile + channel * size;
        if (kept) {
          for (int i : each(own)) power[int64(channel) * kept + base + i] = values[SWEEP_MARGIN + i];
          continue;
        }
        for (int i : each(from)) values[i] = -HUGE_FLOAT;
        for (int i : each(lesser(size - to, 2 * SWEEP_MARGIN))) values[to + i] = -HUGE_FLOAT;
        barrier();
        keep_summits(values + SWEEP_MARGIN, own, base, grid.radius, tile + CHANNELS * size,
                     summits + channel * SUMMITS);
      }
    }
  }
};
