// How every periodogram walks a grid of frequencies: in tiles, keeping all power or only the peaks.
//
// A job is one piece of one sweep. Tiles lie where they lie however many pieces there are, and
// overlap by a margin, so neither power nor peaks depend on how the work was shared out.
#pragma once
#include "prepare/centred.cuh"

constexpr int GRID_PEAKS = 16;     // peaks that a piece keeps
constexpr int SWEEP_MARGIN = 16;   // grid points on either side of a tile; the greatest `radius`
constexpr int DIRECT_TILE = 2048;  // of the methods that treat each frequency on its own
constexpr int SHORT_LIST = 256;    // of frequencies, from whose end NaNs are trimmed

// One star's uniform grid.
struct Grid {
  double first;
  double step;
  int count;
  int radius;  // a peak is the highest within so many grid points
};

struct GridPeak {
  float height;
  int place;  // on the grid, from 1; 0 for none
};

// With both ends on it, and `oversampling` points in a peak's width. Empty unless low < high.
DEVICE Grid grid_between(double low, double high, const Centred& star, int oversampling) {
  if (!(star.n && low < high)) return {};
  const int steps = greater(int(ceil((high - low) * star.span * oversampling)), 1);
  return {low, (high - low) / steps, steps + 1, lesser(oversampling, SWEEP_MARGIN)};
}

DEVICE float highest_lane(floats x) {
  float highest = lane(x, 0);
  UNROLL
  for (int i = 1; i < WIDTH; ++i) highest = greater(highest, lane(x, i));
  return highest;
}

DEVICE float highest_of(const float* values, int n) {
  floats highest = splat(-HUGE_FLOAT);
  for (int i : each_vector(n)) highest = greater(highest, load(values + i));
  return block_max(highest_lane(highest));
}

// Merges the peaks of power[0 .. n), which are grid points `base` on, into `best`, highest first.
// Of equal peaks the earlier wins. `height` is scratch for n floats.
DEVICE void keep_grid_peaks(
    const float* power, int n, int base, int radius, float* height, GridPeak* best) {
  const auto lowest_kept = [&] {
    return best[GRID_PEAKS - 1].place ? best[GRID_PEAKS - 1].height : -HUGE_FLOAT;
  };
  if (!(highest_of(power, n) > lowest_kept())) return;
  for (int i : each_vector(n)) {
    floats before = splat(-HUGE_FLOAT), after = before;
    for (int d = 1; d <= radius; ++d) {
      before = greater(before, load(power + i - d));
      after = greater(after, load(power + i + d));
    }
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
      int rank = GRID_PEAKS - 1;
      for (; rank > 0 && (!best[rank - 1].place || best[rank - 1].height < top); --rank)
        best[rank] = best[rank - 1];
      best[rank] = {top, base + at + 1};
      height[at] = -HUGE_FLOAT;
    }
    barrier();
  }
}

// What every periodogram's kernel is given. With a negative `list_stride` a star's frequencies are
// its grid's. Otherwise they are `kept` entries of `list`, from star * list_stride on.
struct Sweep {
  const Centred* stars;
  const Point* points;
  const Grid* grids;
  const double* list;
  int list_stride, pieces;
  int kept;  // the length of a row of `power`; 0 to find `grid_peaks` instead
  float* power;
  GridPeak* grid_peaks;
};

// A job's share of a sweep, for CHANNELS periodograms at once. Only one can be kept.
template <int CHANNELS = 1>
struct Piece {
  const Point* points;
  int n;
  Grid grid;
  bool listed;
  const double* list;
  int part, parts, kept;
  float* power;          // [kept], NaN for a frequency that is NaN and for a star without points
  GridPeak* grid_peaks;  // [CHANNELS][GRID_PEAKS]

  // It is kept in shared memory, to spare a GPU's registers.
  DEVICE void open(int job, const Sweep& all) {
    const int64 star = job / all.pieces;
    const double* own = all.list + star * greater(all.list_stride, 0);
    int count = all.kept;
    if (all.list_stride >= 0 && count <= SHORT_LIST) {
      int last = -1;
      for (int k : each(count)) last = own[k] == own[k] ? k : last;
      count = block_max(last) + 1;
    }
    if (first_thread()) {
      points = all.points + all.stars[star].start;
      n = all.stars[star].n;
      listed = all.list_stride >= 0;
      list = own;
      grid = n == 0 ? Grid{} : listed ? Grid{0, 0, count} : all.grids[star];
      part = job % all.pieces;
      parts = all.pieces;
      kept = all.kept;
      power = all.power + star * kept;
      grid_peaks = all.grid_peaks + (kept ? 0 : int64(job) * CHANNELS * GRID_PEAKS);
    }
    barrier();
    for (int k : each(part ? 0 : kept - grid.count)) power[grid.count + k] = missing();
  }

  // The frequencies k .. k + WIDTH - 1.
  DEVICE doubles frequencies(int k) const {
    if (!listed) return grid.first + grid.step * counting_from<doubles>(k);
    return from_lanes<doubles>(
        [&](int i) { return greater(list[lesser(k + i, grid.count - 1)], 0.0); });
  }

  DEVICE int first_tile(int size, int of_part) const {
    const int fresh = size - 2 * SWEEP_MARGIN;
    return int(int64((grid.count + fresh - 1) / fresh) * of_part / parts);
  }
  DEVICE bool idle(int size) const { return first_tile(size, part) == first_tile(size, part + 1); }

  // `fill(k, n, out)` writes the power at grid points k .. k + n - 1 to out[channel * size + i],
  // and may write on to the next multiple of 16. `tile` is scratch for (CHANNELS + 1) * size
  // floats.
  template <class Fill>
  DEVICE void walk(int size, float* tile, Fill fill) const {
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
          for (int i : each(own)) power[base + i] = values[SWEEP_MARGIN + i];
          for (int i : each(listed ? own : 0))
            if (list[base + i] != list[base + i]) power[base + i] = missing();
          continue;
        }
        for (int i : each(from)) values[i] = -HUGE_FLOAT;
        for (int i : each(lesser(size - to, 2 * SWEEP_MARGIN))) values[to + i] = -HUGE_FLOAT;
        barrier();
        keep_grid_peaks(values + SWEEP_MARGIN, own, base, grid.radius, tile + CHANNELS * size,
                        grid_peaks + channel * GRID_PEAKS);
      }
    }
  }
};
