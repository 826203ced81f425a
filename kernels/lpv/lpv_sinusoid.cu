// The Lomb-Scargle periodogram of the Gaussian process's flux, and how well a sinusoid at its
// highest peak fits the measured points (section 2.2).
#include "lpv/lpv.cuh"

// the last frequency below it
constexpr int LPV_NYQUIST = OVERSAMPLING * (LPV_GRID_POINTS - 2) / 2;
constexpr float ROUNDING_RIDGE = 1e-6f;
constexpr int LPV_PAIRS = 10;  // The grid is summed in groups of so many pairs of points.
static_assert(LPV_GRID_POINTS % (2 * LPV_PAIRS) == 0);

// P is the period of the periodogram's highest peak.
struct LpvSinusoid {
  float LSscore;       // Lomb-Scargle power of the process's flux at P
  float LSratio;       // that power over the second peak's
  float period_ratio;  // P over the baseline
  float redchi2;       // reduced chi-square of the fluxes about a sinusoid of period P
  float rednullchi2;   // reduced chi-square of the fluxes about their weighted mean (equation 1)
  float chi2ratio;     // redchi2 over rednullchi2
  float phase_chisq;   // chi-square of the magnitudes, folded at P, about a sinusoid
};

// Flux over that of the mean magnitude. Ten magnitudes either way keep its squares within a float.
DEVICE float relative_flux(float mag) { return quick_exp(-0.92103404f * clamp(mag, -10.f, 10.f)); }

// Two points that lie as far before the middle of their group as after it.
struct MirroredPair {
  float sum;
  float difference;
};

// The variance of the grid's fluxes that a sinusoid explains, at so many cycles a grid step.
// Timed from the grid's middle, the sine is at right angles to the cosine and to a constant.
DEVICE floats grid_power(const MirroredPair* pairs, const doubles& frequency) {
  constexpr int GROUP = 2 * LPV_PAIRS, N = LPV_GRID_POINTS;
  const auto at = [&](double steps) { return unit_phasors(phase(frequency, steps)); };
  Phasors inner[LPV_PAIRS], sum = {};
  UNROLL
  for (int k = 0; k < LPV_PAIRS; ++k) inner[k] = at(k + 0.5);
  const Phasors stride = at(GROUP), back = at((GROUP - N) / 2);
  for (int group = N / GROUP - 1; group >= 0; --group) {
    Phasors own = {};
    UNROLL
    for (int k = 0; k < LPV_PAIRS; ++k) {
      const MirroredPair pair = pairs[group * LPV_PAIRS + k];
      own.re += pair.sum * inner[k].re;
      own.im += pair.difference * inner[k].im;
    }
    sum = rotate(sum, stride.re, stride.im) + own;
  }
  sum = rotate(sum, back.re, back.im);
  // The means of cos x and cos 2x over the grid are Dirichlet kernels.
  const Phasors whole = at(N / 2);
  const floats single = whole.im / (float(N) * inner[0].im),
               twice = single * whole.re / inner[0].re;
  return square(sum.re) / (0.5f + 0.5f * twice - square(single) + ROUNDING_RIDGE) +
         square(sum.im) / (0.5f - 0.5f * twice + ROUNDING_RIDGE);
}

struct ChiSquares {
  double flat;
  double fitted;
};

// About the weighted mean, and about the best sinusoid. The residuals are summed one by one,
// because the variance less the explained variance would leave only rounding for a good fit.
DEVICE ChiSquares fit_sinusoid(
    const float* value, const float* weight, const float* cosine, const float* sine, int n) {
  const double total = sum_over(n, [&](int j) { return double(weight[j]); });
  const auto mean = [&](auto term) {
    return sum_over(n, [&](int j) { return double(weight[j]) * term(j); }) / total;
  };
  const auto centred = [&](const float* series) {
    const double level = mean([&](int j) { return series[j]; });
    return [=](int j) { return series[j] - level; };
  };
  const auto y = centred(value), c = centred(cosine), s = centred(sine);
  const auto product = [&](auto a, auto b) { return mean([&](int j) { return a(j) * b(j); }); };
  const double cc = product(c, c) + ROUNDING_RIDGE, ss = product(s, s) + ROUNDING_RIDGE,
               cs = product(c, s);
  const double yc = product(y, c), ys = product(y, s), determinant = cc * ss - square(cs);
  const double a = (ss * yc - cs * ys) / determinant, b = (cc * ys - cs * yc) / determinant;
  return {total * (product(y, y) + 1e-30),
          total * mean([&](int j) { return square(y(j) - a * c(j) - b * s(j)); })};
}

DEVICE void lpv_sinusoid(int job,
                         const Star* stars IN(stars),
                         const LpvBand* bands IN(stars),
                         const Point* observed IN(points),
                         const float* smooth IN(stars, LPV_GRID_POINTS),
                         LpvSinusoid* sinusoid OUT(stars),
                         float* value SCRATCH(longest),
                         float* weight SCRATCH(longest),
                         float* cosine SCRATCH(longest + LPV_TRIALS),
                         float* sine SCRATCH(longest + LPV_TRIALS)) {
  SHARED(float[LPV_GRID_POINTS], even);
  SHARED(MirroredPair[LPV_GRID_POINTS / 2], pairs);
  SHARED(float[LPV_NYQUIST + LPV_TRIALS], power);
  SHARED(float[LPV_TRIALS], trials);
  if (stars[job].status != ok) return;
  const LpvBand band = bands[job];
  const Point* points = observed + stars[job].start;
  const int n = band.n;

  smooth += job * LPV_GRID_POINTS;
  each_in_lanes(LPV_GRID_POINTS, [&](int, int i) { even[i] = relative_flux(smooth[i]); });
  const double level =
      sum_over(LPV_GRID_POINTS, [&](int i) { return double(even[i]); }) / LPV_GRID_POINTS;
  const double variance =
      sum_over(LPV_GRID_POINTS, [&](int i) { return square(even[i] - level); }) / LPV_GRID_POINTS;
  for (int i : each(LPV_GRID_POINTS / 2)) {
    const int middle = (i / LPV_PAIRS * 2 + 1) * LPV_PAIRS;
    const double after = even[middle + i % LPV_PAIRS], before = even[middle - 1 - i % LPV_PAIRS];
    pairs[i] = {float((after + before - 2 * level) * (1. / LPV_GRID_POINTS)),
                float((after - before) * (1. / LPV_GRID_POINTS))};
  }
  const double step = 1 / (OVERSAMPLING * band.span), slowest = 1 / band.span;
  const int count = lesser(int(1 / (LPV_SHORTEST_PERIOD * step)), LPV_NYQUIST) - OVERSAMPLING + 1;
  const double spacing = band.span / (LPV_GRID_POINTS - 1);
  const auto power_at = [&](const doubles& frequency) {
    return grid_power(pairs, frequency * spacing);
  };
  scan_power(power_at, slowest, step, count, power);
  const auto climb = [&](int k) {
    return climb_peak(power_at, slowest + k * step, step, slowest, slowest + (count - 1) * step,
                      trials);
  };
  const int first = argmax_over(count, [&](int k) { return power[k]; });
  const int second = argmax_over(count, [&](int k) {
    const bool peak =
        power[k] >= power[greater(k - 1, 0)] && power[k] >= power[lesser(k + 1, count - 1)];
    return k == first ? -1 : peak ? power[k] : -power[k];
  });
  ClimbedPeak best = climb(first), rival = climb(second);
  if (rival.power > best.power) {
    const ClimbedPeak lower = best;
    best = rival;
    rival = lower;
  }

  LpvSinusoid out;
  out.LSscore = lesser(best.power / (variance + 1e-30), 1.0);
  out.LSratio = bounded(best.power / (rival.power + 1e-30));
  out.period_ratio = slowest / best.frequency;
  for (int j : each(n)) {
    value[j] = points[j].value;
    weight[j] = points[j].weight;
  }
  for (int j : each_vector(n)) {
    const doubles time =
        from_lanes<doubles>([&](int i) { return points[lesser(j + i, n - 1)].time; });
    const Phasors z = unit_phasors(phase(time, best.frequency));
    store(cosine + j, z.re);
    store(sine + j, z.im);
  }
  out.phase_chisq =
      bounded(band.total_weight * fit_sinusoid(value, weight, cosine, sine, n).fitted);
  each_in_lanes(n, [&](int, int j) {
    value[j] = relative_flux(value[j]);
    weight[j] /= square(0.92103404f * value[j]);
  });
  const ChiSquares fluxes = fit_sinusoid(value, weight, cosine, sine, n);
  const double fitted = fluxes.fitted / (n - 3), flat = fluxes.flat / (n - 1);
  out.redchi2 = bounded(band.total_weight * fitted);
  out.rednullchi2 = bounded(band.total_weight * flat);
  out.chi2ratio = bounded(fitted / flat);
  if (first_thread()) sinusoid[job] = out;
}
KERNEL(lpv_sinusoid, 128)
