// Removes each band's weighted mean. Unlike `prepare`, it leaves tails and weights as they are.
#include "prepare/centred.cuh"

constexpr int FEWEST_CENTRED = 3;  // points in a band; fewer say nothing once its mean is removed

// With `choosy`, it takes only the stars and rows that `prepare` took, and with `main_band` only
// that band. A row without a magnitude is left out. `clip` is the share of each band's magnitudes
// to drop at either end. `rows` says which of the star's rows each point came from.
DEVICE void centre(int job,
                   const int64* offsets IN(stars + 1),
                   const double* time IN(points),
                   const double* mag IN(points),
                   const double* mag_err IN(points),
                   const uint8* band IN(points),
                   const Star* prepared IN(stars* choosy),
                   int choosy,
                   int main_band,
                   int longest,
                   double clip,
                   Centred* stars OUT(stars),
                   Point* points OUT(points),
                   int* rows OUT(points),
                   double* value SCRATCH(longest),
                   double* weight SCRATCH(longest),
                   double* sorted SCRATCH(longest)) {
  Centred star = {offsets[job]};
  const int n_rows = star.n_rows = int(offsets[job + 1] - star.start);
  if (first_thread()) stars[job] = star;
  const Star taken = choosy ? prepared[job] : Star{};
  // A grid's size is no concern of a fit at one frequency.
  if (n_rows == 0 || n_rows > longest || (taken.status != ok && taken.status != grid_too_large))
    return;
  time += star.start;
  mag += star.start;
  mag_err += star.start;
  band += star.start;
  points += star.start;
  rows += star.start;

  const double reach = 0.501 * taken.span;
  each_in_lanes(n_rows, [&](int, int j) {
    weight[j] = mag[j] == mag[j], value[j] = mag[j] == mag[j] ? mag[j] : 0;
  });
  for (int j : each(choosy ? n_rows : 0)) {
    if (repeats(time, mag, band, j) || absolute(time[j] - taken.origin) > reach ||
        (main_band && band[j] != taken.band))
      weight[j] = 0;
  }
  int left = sum_over(n_rows, [&](int j) { return int(weight[j] > 0); });
  const auto has_err = [&](int j) { return (weight[j] > 0) & (mag_err[j] > 0); };
  const double usual_err = sum_over(n_rows, [&](int j) { return has_err(j) ? mag_err[j] : 0; }) /
                           greater(sum_over(n_rows, [&](int j) { return int(has_err(j)); }), 1);
  each_in_lanes(n_rows, [&](int, int j) {
    const double relative = square(clamp(usual_err / mag_err[j], 1e-9, 1e9));
    weight[j] = has_err(j) ? relative : weight[j];
  });

  for (int code = -1; left > 0;) {
    int first = argmax_over(
        n_rows, [&](int j) { return float((weight[j] > 0) & (band[j] > code) ? -band[j] : -256); });
    code = band[first];
    const auto own = [&](int j) { return weight[j] * (band[j] == code); };
    const int size = sum_over(n_rows, [&](int j) { return int(own(j) > 0); });
    left -= size;
    if (size < FEWEST_CENTRED) {
      for (int j : each(n_rows)) weight[j] -= own(j);
      continue;
    }
    if (clip > 0 && size > FEWEST_CENTRED + 1) {
      sort_into(sorted, n_rows, [&](int j) { return own(j) > 0 ? mag[j] : 1e300; });
      const double bright = quantile(sorted, size, clip), faint = quantile(sorted, size, 1 - clip);
      for (int j : each(n_rows))
        if (mag[j] < bright || mag[j] > faint) weight[j] -= own(j);
      first = argmax_over(n_rows, [&](int j) { return float(own(j) > 0); });
    }
    ++star.bands;
    // Measured from one of its own points, a constant band comes out as exactly 0.
    const double level = mag[first];
    const double mean = sum_over(n_rows, [&](int j) { return own(j) * (value[j] - level); }) /
                        sum_over(n_rows, own);
    each_in_lanes(n_rows, [&](int, int j) {
      const double centred = value[j] - level - mean;
      value[j] = band[j] == code ? centred : value[j];
    });
  }
  const double total = sum_over(n_rows, [&](int j) { return weight[j]; });
  star.scale =
      sqrt(sum_over(n_rows, [&](int j) { return weight[j] * value[j] * value[j]; }) / total);
  if (!(star.scale > 0 && star.scale < 1e150)) return;

  const int n = star.n = list_where(n_rows, rows, [&](int j) { return weight[j] > 0; });
  star.origin = time[rows[0]];
  star.span = time[rows[n - 1]] - star.origin;
  const double gain = 1 / star.scale, share = 1 / total;
  for (int i : each(n))
    points[i] = {time[rows[i]] - star.origin, float(value[rows[i]] * gain),
                 float(weight[rows[i]] * share)};
  const double middle = star.origin + share * sum_over(n_rows, [&](int j) {
                                        return weight[j] * (time[j] - star.origin);
                                      });
  star.time_spread = sqrt(share * sum_over(n_rows, [&](int j) {
                            return weight[j] * (time[j] - middle) * (time[j] - middle);
                          }));
  if (first_thread()) stars[job] = star;
}
KERNEL(centre, 128, 4)
