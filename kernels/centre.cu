// Removes each band's weighted mean. Unlike `prepare`, it leaves tails and weights as they are.
#include "centred.cuh"

constexpr int FEWEST_CENTRED = 3;  // points in a band; fewer say nothing once its mean is removed
constexpr double NIGHT = 0.5;      // days

// The rows of a star that are to be used.
struct Selection {
  double earliest;
  double latest;
  int band;    // negative for all
  int unique;  // whether exact repeats are left out
};

// Half the mean squared step between points at least a NIGHT apart, over their variance.
DEVICE float night_string(const Point* points, int n) {
  double steps = 0, sum = 0, squares = 0;
  int count = 0;
  Point before = points[0];
  for (int j = 0; j < n; ++j) {
    if (j && points[j].time < before.time + NIGHT) continue;
    steps += square(points[j].value - before.value), ++count;
    before = points[j];
    sum += before.value, squares += square(before.value);
  }
  const double scatter = squares - sum * sum / count;
  return count > FEWEST_CENTRED && scatter > 0 ? float(steps / (2 * scatter)) : missing();
}

// `clip` is the share of each band's magnitudes to drop at either end. `rows` says which of the
// star's rows each point came from.
DEVICE void centre(int job,
                   const int64* offsets IN(stars + 1),
                   const double* time IN(points),
                   const double* mag IN(points),
                   const double* mag_err IN(points),
                   const uint8* band IN(points),
                   const Selection* selections IN(stars),
                   double clip,
                   Centred* stars OUT(stars),
                   Point* points OUT(points),
                   int* rows OUT(points),
                   double* value SCRATCH(longest),
                   double* weight SCRATCH(longest),
                   double* sorted SCRATCH(longest)) {
  SHARED int band_size[256];
  SHARED int n_kept;
  const Selection wanted = selections[job];
  Centred star = {offsets[job]};
  if (wanted.earliest > wanted.latest) return;
  const int n_rows = int(offsets[job + 1] - star.start);
  time += star.start, mag += star.start, mag_err += star.start, band += star.start;
  points += star.start, rows += star.start;

  for (int code : each(256)) band_size[code] = 0;
  barrier();
  if (first_thread())
    for (int j = 0; j < n_rows; ++j) {
      const bool repeat = j && time[j] == time[j - 1] && mag[j] == mag[j - 1] && band[j] == band[j - 1];
      const bool used = time[j] >= wanted.earliest && time[j] <= wanted.latest &&
                        (wanted.band < 0 || band[j] == wanted.band) && !(wanted.unique && repeat);
      weight[j] = used, band_size[band[j]] += used;
    }
  barrier();
  const auto has_err = [&](int j) { return weight[j] > 0 && mag_err[j] > 0; };
  const double usual_err = sum_over(n_rows, [&](int j) { return has_err(j) ? mag_err[j] : 0; }) /
                           greater(sum_over(n_rows, [&](int j) { return int(has_err(j)); }), 1);
  for (int j : each(n_rows)) {
    if (has_err(j)) weight[j] = square(clamp(usual_err / mag_err[j], 1e-9, 1e9));
    if (band_size[band[j]] < FEWEST_CENTRED) weight[j] = 0;
  }

  for (int code = 0; code < 256; ++code) {
    const int size = band_size[code];
    if (size < FEWEST_CENTRED) continue;
    ++star.bands;
    const auto member = [&](int j) { return band[j] == code && weight[j] > 0; };
    if (clip > 0 && size > FEWEST_CENTRED + 1) {
      sort_into(sorted, n_rows, [&](int j) { return member(j) ? mag[j] : 1e300; });
      const double bright = quantile(sorted, size, clip), faint = quantile(sorted, size, 1 - clip);
      for (int j : each(n_rows))
        if (member(j) && (mag[j] < bright || mag[j] > faint)) weight[j] = 0;
    }
    // Measured from one of its own points, a constant band comes out as exactly 0.
    const double level = mag[argmax_over(n_rows, [&](int j) { return float(member(j)); })];
    const double mean = sum_over(n_rows, [&](int j) { return member(j) ? weight[j] * (mag[j] - level) : 0; }) /
                        sum_over(n_rows, [&](int j) { return member(j) ? weight[j] : 0; });
    for (int j : each(n_rows))
      if (member(j)) value[j] = mag[j] - level - mean;
  }
  barrier();
  if (first_thread()) {
    int kept = 0;
    for (int j = 0; j < n_rows; ++j)
      if (weight[j] > 0) rows[kept++] = j;
    n_kept = kept;
  }
  barrier();
  const int n = n_kept;
  const double total = sum_over(n, [&](int i) { return weight[rows[i]]; });
  star.scale = sqrt(sum_over(n, [&](int i) { return weight[rows[i]] * square(value[rows[i]]); }) / total);
  if (!(star.scale > 0 && star.scale < 1e150)) return;

  star.n = n, star.origin = time[rows[0]], star.span = time[rows[n - 1]] - star.origin;
  for (int i : each(n))
    points[i] = {time[rows[i]] - star.origin, float(value[rows[i]] / star.scale), float(weight[rows[i]] / total)};
  const double middle = sum_over(n, [&](int i) { return points[i].weight * points[i].time; });
  star.time_spread = sqrt(sum_over(n, [&](int i) { return points[i].weight * square(points[i].time - middle); }));
  if (!first_thread()) return;
  star.night_string = night_string(points, n);
  stars[job] = star;
}
KERNEL(centre, 128)
