// The range of frequency that a search by periodogram covers, and the stars that it must leave out.
#include "periodograms/sweep.cuh"

// With `to_nyquist`, evenly spaced data are searched only below their aliases. A star may cost
// `most_work` points times frequencies.
DEVICE void lay_grids(int job,
                      const Star* prepared IN(stars),
                      const Centred* centred IN(stars),
                      double min_period,
                      int to_nyquist,
                      int oversampling,
                      double most_work,
                      Star* stars OUT(stars),
                      Grid* grids OUT(stars)) {
  if (!first_thread()) return;
  Star star = prepared[job];
  // Just inside the limit, so that rounding cannot take a period below it.
  star.max_frequency =
      lesser((1 - 1e-12) / min_period, to_nyquist ? star.nyquist : double(HUGE_FLOAT));
  const double work = oversampling * star.span * star.max_frequency * star.n_search;
  if (star.status == ok)
    star.status = star.min_frequency >= star.max_frequency ? too_short
                  : work > most_work                       ? grid_too_large
                  : centred[job].n == 0                    ? constant
                                                           : ok;
  stars[job] = star;
  if (star.status == ok)
    grids[job] = grid_between(star.min_frequency, star.max_frequency, centred[job], oversampling);
}
KERNEL(lay_grids, 32)
