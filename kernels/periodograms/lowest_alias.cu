// Evenly spaced data fit k * lattice +- frequency alike. This takes the lowest of those in range.
#include "math/exact_fit.cuh"
#include "prepare/centred.cuh"

constexpr int ECHO_ORDER = 8;
constexpr double ECHO_CHI2 = 25;  // what noise may lower chi-square by, beyond 1 for each term

// A method that follows several harmonics fits as well where its m-th lies on an alias of the
// signal. With `echoes`, a frequency that needs only its harmonics m, 2 m... gives way to the m-th
// one's alias. `lattice` is 0 for uneven data.
DEVICE void lowest_alias(int job,
                         const Star* searched IN(stars),
                         const Centred* stars IN(stars),
                         const Point* points IN(points),
                         const double* frequency IN(stars),
                         const double* lattice IN(stars),
                         int echoes,
                         double* lowest OUT(stars)) {
  SHARED(ExactFit, fit);
  SHARED(Turned[TURNED_VECTORS], turned);
  const Centred star = stars[job];
  const double spacing = lattice[job], low = searched[job].min_frequency;
  const auto alias_of = [&](double f) {
    return low + spacing * lesser(cycle_fraction((f - low) / spacing),
                                  cycle_fraction((-f - low) / spacing));
  };
  double found = spacing > 0 ? lesser(alias_of(frequency[job]), frequency[job]) : frequency[job];
  const int order = lesser(ECHO_ORDER, (star.n - star.bands) / 3);
  if (echoes && spacing > 0 && order > 1) {
    fit.factorise(points + star.start, star.n, found, order, turned);
    const double whole = fit.explained[order],
                 noise = greater(1 - whole, 1e-6) / (star.n - star.bands - 2 * order);
    for (int m = order; m > 1 && m * found > spacing / 2 && whole > (2 * order + ECHO_CHI2) * noise;
         --m) {
      const double signal = alias_of(m * found);
      fit.factorise(points + star.start, star.n, signal, order / m, turned);
      if (whole - fit.explained[order / m] > (2 * (order - order / m) + ECHO_CHI2) * noise)
        continue;
      if (signal <= searched[job].max_frequency) found = signal;
      break;
    }
  }
  if (first_thread()) lowest[job] = found;
}
KERNEL(lowest_alias, 64)
