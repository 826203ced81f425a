// Takes a periodogram's peaks from its grid to their tops. Between these kernels, the periodogram
// is worked out at their `trials`. Peaks stand highest first, and NaN where there are no more.
#include "periodograms/sweep.cuh"

constexpr int ZOOM_TRIALS = 16;  // around each peak

// Evenly within `reach` of the centre, and within the grid. NaN if the reach is.
DEVICE void lay_trials(const Grid& grid, double centre, double reach, double* trials) {
  reach -= reach / ZOOM_TRIALS;
  const double low = greater(grid.first, centre - reach);
  const double high = lesser(grid.first + grid.step * (grid.count - 1), centre + reach);
  for (int i = 0; i < ZOOM_TRIALS; ++i)
    trials[i] = low + (high - low) * (i * (1.0 / (ZOOM_TRIALS - 1)));
}

// The `most` highest of all pieces' grid peaks. If a top can stand at most `gain` times as high as
// its grid peak, only the peaks that could end among the `wanted` highest get trials; with 0, all
// do.
DEVICE void gather_peaks(int job,
                         const Grid* grids IN(stars),
                         const GridPeak* grid_peaks IN(stars, pieces, channels, GRID_PEAKS),
                         int pieces,
                         int channels,
                         int channel,
                         int most,
                         int wanted,
                         double gain,
                         double* frequency OUT(stars, GRID_PEAKS),
                         float* height OUT(stars, GRID_PEAKS),
                         double* trials OUT(stars, GRID_PEAKS* ZOOM_TRIALS)) {
  SHARED(GridPeak[GRID_PEAKS], best);
  const Grid grid = grids[job];
  grid_peaks += (int64(job) * pieces * channels + channel) * GRID_PEAKS;
  const auto grid_peak = [&](int i) {
    return grid_peaks[i / GRID_PEAKS * channels * GRID_PEAKS + i % GRID_PEAKS];
  };
  GridPeak last = {HUGE_FLOAT, 0};
  for (int rank = 0; rank < GRID_PEAKS; ++rank) {
    const auto comes_later = [&](GridPeak s) {
      return s.place &&
             (s.height < last.height || (s.height == last.height && s.place > last.place));
    };
    const int next = pieces == 1 ? rank : argmax_over(pieces * GRID_PEAKS, [&](int i) {
      return comes_later(grid_peak(i)) ? grid_peak(i).height : -HUGE_FLOAT;
    });
    last = rank < most && comes_later(grid_peak(next)) ? grid_peak(next) : GridPeak{missing(), 0};
    if (first_thread()) best[rank] = last;
  }
  barrier();
  for (int rank : each(GRID_PEAKS)) {
    const int64 at = int64(job) * GRID_PEAKS + rank;
    const bool beaten = gain > 0 && gain * best[rank].height < best[wanted - 1].height;
    frequency[at] = best[rank].place ? grid.first + grid.step * (best[rank].place - 1) : missing();
    height[at] = best[rank].height;
    lay_trials(grid, frequency[at], beaten ? missing() : grid.step, trials + at * ZOOM_TRIALS);
  }
}
KERNEL(gather_peaks, 32)

// Moves each peak to its best trial, or if `smooth` to the top of a parabola there.
DEVICE void climb_peaks(int job,
                        const Grid* grids IN(stars),
                        const double* old_frequency IN(stars, GRID_PEAKS),
                        const float* old_height IN(stars, GRID_PEAKS),
                        const double* old_trials IN(stars, GRID_PEAKS* ZOOM_TRIALS),
                        const float* power IN(stars, GRID_PEAKS* ZOOM_TRIALS),
                        int smooth,
                        double* frequency OUT(stars, GRID_PEAKS),
                        float* height OUT(stars, GRID_PEAKS),
                        double* trials OUT(stars, GRID_PEAKS* ZOOM_TRIALS)) {
  SHARED(double[GRID_PEAKS], top);
  SHARED(double[GRID_PEAKS], step);
  SHARED(float[GRID_PEAKS], level);
  const int64 first = int64(job) * GRID_PEAKS;
  for (int peak : each(GRID_PEAKS)) {
    const double* trial = old_trials + (first + peak) * ZOOM_TRIALS;
    const float* p = power + (first + peak) * ZOOM_TRIALS;
    top[peak] = old_frequency[first + peak];
    level[peak] = old_height[first + peak];
    step[peak] = trial[1] - trial[0];
    if (!(step[peak] >= 0)) continue;
    int best = 0;
    for (int i = 1; i < ZOOM_TRIALS; ++i) best = p[i] > p[best] ? i : best;
    top[peak] = trial[best];
    level[peak] = p[best];
    if (!smooth || best == 0 || best == ZOOM_TRIALS - 1) continue;
    const float shift = parabola_peak(p[best - 1], p[best], p[best + 1]);
    top[peak] += shift * step[peak];
    level[peak] = lesser(p[best] + 0.25f * shift * (p[best + 1] - p[best - 1]), 1.f);
  }
  barrier();
  const auto key = [&](int peak) { return greater(level[peak], -HUGE_FLOAT); };
  for (int peak : each(GRID_PEAKS)) {
    int64 at = first;
    for (int other = 0; other < GRID_PEAKS; ++other)
      at += key(other) > key(peak) || (key(other) == key(peak) && other < peak);
    frequency[at] = top[peak];
    height[at] = level[peak];
    lay_trials(grids[job], top[peak], step[peak], trials + at * ZOOM_TRIALS);
  }
}
KERNEL(climb_peaks, 32)
