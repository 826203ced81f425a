// Gives each star a status and turns its measurements into unit-free series.
#include "prepare/series.cuh"

constexpr int MIN_POINTS = 10;
constexpr int MAX_POINTS = 1000000;
constexpr int MAX_FREQUENCIES = 32000000;
constexpr int MIN_BAND_POINTS = 3;  // Fewer say nothing once the band's own mean is removed.
constexpr double VISIT_DAYS = 1 / 24.0;
constexpr int BAND_CODES = 256;

// Lists the rows worth using: not exact repeats, nor the few whose date is so far from all others
// that it must be mistyped and would only multiply the frequency grid.
DEVICE int select_rows(const double* time, const double* mag, const uint8* band, int n, int* rows) {
  const int few = lesser(1 + n / 50, (n - 1) / 2);
  const double early = time[few], late = time[n - 1 - few];
  const double margin = n >= MIN_POINTS && late > early ? 2 * (late - early) : HUGE_FLOAT;
  return list_where(n, rows, [&](int j) {
    return !repeats(time, mag, band, j) && time[j] >= early - margin && time[j] <= late + margin;
  });
}

// A gap longer than a visit always begins one, so each thread counts from such a gap to the next.
template <class Time>
DEVICE int count_visits(int n, Time time_of) {
  const auto after_gap = [&](int i) { return i == 0 || time_of(i) > time_of(i - 1) + VISIT_DAYS; };
  const Stretch own = own_stretch(n);
  int i = own.first;
  while (i < own.stop && !after_gap(i)) ++i;
  int visits = 0;
  double begun = -1e300;
  for (; i < own.stop || (visits > 0 && i < n && !after_gap(i)); ++i) {
    if (time_of(i) <= begun + VISIT_DAYS) continue;
    begun = time_of(i);
    ++visits;
  }
  return block_sum(visits);
}

// Beyond the 5% and 95% quantiles a value grows only as a logarithm. One bad point then cannot
// drown a signal, and an eclipse still stands out. Bright tails are seldom real and shrink more.
DEVICE float compress_tails(float value, float bright, float faint) {
  if (value > faint) return faint + lesser(0.5f * log1pf((value - faint) / 0.5f), 1.5f);
  if (value < bright) return bright - 0.2f * log1pf((bright - value) / 0.2f);
  return value;
}

// Gives the points mean 0 and variance 1, and weights that sum to `total`. Returns the old
// variance.
template <class At>
DEVICE float standardise(int n, At at, float total) {
  const double weight = sum_over(n, [&](int i) { return double(at(i).weight); });
  const double mean =
      sum_over(n, [&](int i) { return double(at(i).weight * at(i).value); }) / weight;
  const double variance =
      sum_over(n, [&](int i) { return at(i).weight * square(at(i).value - mean); }) / weight;
  const float gain = variance > 0 ? 1 / sqrt(variance) : 0, share = total / weight;
  for (int i : each(n)) {
    at(i).value = (at(i).value - float(mean)) * gain;
    at(i).weight *= share;
  }
  barrier();
  return variance;
}

// Half the rate of the lattice that all the times lie on, if they do: regular sampling, or dates
// that were rounded. The shortest gap is then a small multiple of its step.
DEVICE double nyquist_frequency(const Point* points, int n, double span) {
  double shortest = span;
  for (int j : each(n - 1)) {
    const double gap = points[j + 1].time - points[j].time;
    if (gap > 0) shortest = lesser(shortest, gap);
  }
  shortest = -block_max(-shortest);
  for (int steps = 1; steps <= 4 && span > 0; ++steps) {
    const double rate = rint(steps * span / shortest) / span;
    const int off_lattice = sum_over(n, [&](int j) {
      const double place = (points[j].time - points[0].time) * rate;
      return int(absolute(place - rint(place)) > 1e-3);
    });
    if (off_lattice == 0) return rate / 2;
  }
  return HUGE_FLOAT;
}

DEVICE void prepare(int job,
                    const int64* offsets IN(stars + 1),
                    const double* time IN(points),
                    const double* mag IN(points),
                    const double* mag_err IN(points),
                    const uint8* band IN(points),
                    const uint8* in_magnitudes IN(stars),
                    double min_frequency,
                    double max_frequency,
                    Star* stars OUT(stars),
                    Point* search OUT(points),
                    Point* main OUT(points),
                    int* rows SCRATCH(longest),
                    int* members SCRATCH(longest),
                    double* mags SCRATCH(longest),
                    double* errs SCRATCH(longest),
                    double* sorted SCRATCH(longest)) {
  SHARED(int[BAND_CODES], band_size);
  Star star = {};
  star.start = offsets[job];
  star.in_magnitudes = in_magnitudes[job];
  star.mean_mag = star.reduced_chi2 = star.median_err = missing();
  const int n_rows = int(offsets[job + 1] - star.start);
  if (n_rows == 0 || n_rows > MAX_POINTS) {
    star.status = n_rows ? too_many_points : no_data;
    if (first_thread()) stars[job] = star;
    return;
  }
  time += star.start;
  mag += star.start;
  mag_err += star.start;
  band += star.start;
  search += star.start;
  main += star.start;

  for (int code : each(BAND_CODES)) band_size[code] = 0;
  const int n = star.n_search = select_rows(time, mag, band, n_rows, rows);
  for (int i : each(n)) increment(band_size[band[rows[i]]]);
  const auto time_of = [&](int i) { return time[rows[i]]; };
  const int n_epochs =
      1 + sum_over(n - 1, [&](int i) { return int(time_of(i + 1) != time_of(i)); });
  star.n_visits = count_visits(n, time_of);
  star.span = time[rows[n - 1]] - time[rows[0]];
  star.origin = time[rows[0]] + star.span / 2;
  star.band = band[rows[0]];
  for (int i : each(n)) search[i] = {time[rows[i]] - star.origin, 0, 0};

  int n_varying = 0, n_constant = 0, main_rank = 0;
  for (int code = 0; code < BAND_CODES; ++code) {
    const int size = band_size[code];
    if (size == 0) continue;
    barrier();
    list_where(n, members, [&](int i) { return band[rows[i]] == code; });
    for (int i : each(size)) {
      mags[i] = mag[rows[members[i]]];
      errs[i] = mag_err[rows[members[i]]];
    }
    barrier();

    const int n_errs = sum_over(size, [&](int i) { return int(errs[i] > 0); });
    sort_into(sorted, size, [&](int i) { return errs[i] > 0 ? errs[i] : 1e300; });
    const double median_err = n_errs ? quantile(sorted, n_errs, 0.5f) : 1;
    // From here on relative to the median. One a hundred times below it is a placeholder, like 0.
    for (int i : each(size))
      errs[i] = errs[i] > 0.01 * median_err ? lesser(errs[i] / median_err, 1e6) : 1;

    sort_into(sorted, size, [&](int i) { return mags[i]; });
    const double median = quantile(sorted, size, 0.5f), range = sorted[size - 1] - sorted[0];
    const double bright = quantile(sorted, size, 0.05f), faint = quantile(sorted, size, 0.95f);
    const double scale = faint > bright ? faint - bright : range > 0 ? range : 1;
    const bool varies = range > 0 && size >= MIN_BAND_POINTS;
    n_varying += varies ? size : 0;
    n_constant += range > 0 ? 0 : size;
    // The median error is added to each, so that no point rules by claiming a tiny one.
    const auto softened = [&](int i) { return 1 / float(1 + square(errs[i])); };
    const auto point = [&](int i) {
      return Point{search[members[i]].time, float(clamp((mags[i] - median) / scale, -1e6, 1e6)),
                   softened(i)};
    };

    const int rank = size + (varies ? MAX_POINTS : 0);
    if (rank > main_rank) {
      main_rank = rank;
      const auto weight = [&](int i) {  // No star strays 30 magnitudes: that is a sentinel.
        return absolute(mags[i] - median) > 30 * greater(scale, 1.0) ? 0 : 1 / square(errs[i]);
      };
      star.mean_mag = median + sum_over(size, [&](int i) {
                                 return weight(i) * (mags[i] - median);
                               }) / sum_over(size, weight);
      const double chi2 = sum_over(
          size, [&](int i) { return weight(i) * square((mags[i] - star.mean_mag) / median_err); });
      star.reduced_chi2 = n_errs && size > 1 ? float(lesser(chi2 / (size - 1), 1e30)) : missing();
      star.median_err = n_errs ? float(clamp(median_err, 1e-30, 1e30)) : missing();
      star.band = code;
      star.n_main = size;
      star.scale = scale;
      const float total = sum_over(size, [&](int i) { return double(softened(i)); });
      for (int i : each(size)) {
        main[i] = point(i);
        main[i].weight /= total;
      }
    }
    if (!varies) continue;

    const auto member = [&](int i) -> Point& { return search[members[i]]; };
    for (int i : each(size)) {
      member(i) = point(i);
      member(i).value =
          compress_tails(member(i).value, (bright - median) / scale, (faint - median) / scale);
    }
    // A band counts by its signal to noise, up to the point where the model's misfit dominates.
    const float noise = n_errs ? lesser(square(3 * median_err / scale), 1.0) : 0.5;
    standardise(size, member, size == n ? 1 : size / (noise + 0.1f));
  }
  barrier();
  if (n_varying && star.n_main < n) standardise(n, [&](int i) -> Point& { return search[i]; }, 1);

  // A period of over two baselines cannot be told from a trend.
  star.min_frequency = star.span > 0 ? greater(min_frequency, 0.5 / star.span) : min_frequency;
  // Of periods that the data cannot tell apart, the longest is taken.
  const double nyquist = nyquist_frequency(search, n, star.span);
  star.nyquist = nyquist > 2 * star.min_frequency ? nyquist : HUGE_FLOAT;
  star.max_frequency = lesser(max_frequency, star.nyquist);
  star.status = n_rows < MIN_POINTS                                          ? too_few_points
                : n_epochs < MIN_POINTS                                      ? too_few_epochs
                : n_varying == 0 && n_constant >= MIN_POINTS                 ? constant
                : n_varying < MIN_POINTS                                     ? too_few_points
                : star.min_frequency >= max_frequency                        ? too_short
                : OVERSAMPLING * star.span * max_frequency > MAX_FREQUENCIES ? grid_too_large
                                                                             : ok;
  if (first_thread()) stars[job] = star;
}
TEAM_KERNEL(prepare, 128, 4)
