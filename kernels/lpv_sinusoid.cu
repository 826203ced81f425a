// The Lomb-Scargle periodogram of the Gaussian process's flux, and how well a sinusoid at its
// highest peak fits the measured points (section 2.2).
#include "lpv.cuh"

constexpr int LPV_NYQUIST = OVERSAMPLING * (LPV_GRID_POINTS - 2) / 2;  // the last frequency below it
constexpr float ROUNDING_RIDGE = 1e-6f;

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

// The weighted mean square of the residuals from the best sinusoid. They are summed one by one,
// because the variance less the explained variance would leave only rounding for a good fit.
DEVICE double sinusoid_misfit(const Point* points, int n, double frequency) {
  const doubles everywhere = frequency + doubles{};
  FourierFit<1> fit;
  fit.fit(points, n, everywhere, ROUNDING_RIDGE);
  return sum_over(n, [&](int j) {
    const float model = lane(fit.model(unit_phasors(phase(everywhere, points[j].time))), 0);
    return points[j].weight * square(double(points[j].value - model));
  });
}

// Makes the weights sum to 1 and the weighted mean 0. Returns the old sum of the weights.
DEVICE double centre_points(Point* points, int n) {
  barrier();
  const double total = sum_over(n, [&](int j) { return double(points[j].weight); });
  const double mean = sum_over(n, [&](int j) { return double(points[j].weight) * points[j].value; }) / total;
  for (int j : each(n)) points[j].value -= mean, points[j].weight /= total;
  barrier();
  return total;
}

DEVICE double mean_square(const Point* points, int n) {
  return sum_over(n, [&](int j) { return points[j].weight * square(double(points[j].value)); }) + 1e-30;
}

DEVICE void lpv_sinusoid(int job,
                         const Star* stars IN(stars),
                         const LpvBand* bands IN(stars),
                         const Point* observed IN(points),
                         const float* smooth IN(stars, LPV_GRID_POINTS),
                         LpvSinusoid* sinusoid OUT(stars),
                         Point* fluxes SCRATCH(longest)) {
  SHARED Point even[LPV_GRID_POINTS];
  SHARED float power[LPV_NYQUIST + LPV_TRIALS];
  SHARED float trials[LPV_TRIALS];
  if (stars[job].status != ok) return;
  const LpvBand band = bands[job];
  const Point* points = observed + stars[job].start;
  const int n = band.n;

  for (int i : each(LPV_GRID_POINTS))
    even[i] = {i * band.span / (LPV_GRID_POINTS - 1), relative_flux(smooth[job * LPV_GRID_POINTS + i]), 1};
  centre_points(even, LPV_GRID_POINTS);
  const double step = 1 / (OVERSAMPLING * band.span), slowest = 1 / band.span;
  const int count = lesser(int(1 / (LPV_SHORTEST_PERIOD * step)), LPV_NYQUIST) - OVERSAMPLING + 1;
  const auto power_at = [&](const doubles& frequency) {
    FourierFit<1> fit;
    fit.fit(even, LPV_GRID_POINTS, frequency, ROUNDING_RIDGE);
    return fit.explained();
  };
  scan_power(power_at, slowest, step, count, power);
  const auto climb = [&](int k) {
    return climb_peak(power_at, slowest + k * step, step, slowest, slowest + (count - 1) * step, trials);
  };
  const int first = argmax_over(count, [&](int k) { return power[k]; });
  const int second = argmax_over(count, [&](int k) {
    const bool peak = power[k] >= power[greater(k - 1, 0)] && power[k] >= power[lesser(k + 1, count - 1)];
    return k == first ? -1 : peak ? power[k] : -power[k];
  });
  LpvSummit best = climb(first), rival = climb(second);
  if (rival.power > best.power) {
    const LpvSummit lower = best;
    best = rival, rival = lower;
  }

  LpvSinusoid out;
  out.LSscore = lesser(best.power / mean_square(even, LPV_GRID_POINTS), 1.0);
  out.LSratio = bounded(best.power / (rival.power + 1e-30));
  out.period_ratio = slowest / best.frequency;
  for (int j : each(n)) {
    const float flux = relative_flux(points[j].value);
    fluxes[j] = {points[j].time, flux, points[j].weight / square(0.92103404f * flux)};
  }
  const double total_weight = centre_points(fluxes, n) * band.total_weight;
  const double fitted = sinusoid_misfit(fluxes, n, best.frequency) / (n - 3), flat = mean_square(fluxes, n) / (n - 1);
  out.redchi2 = bounded(total_weight * fitted);
  out.rednullchi2 = bounded(total_weight * flat);
  out.chi2ratio = bounded(fitted / flat);
  out.phase_chisq = bounded(band.total_weight * sinusoid_misfit(points, n, best.frequency));
  if (first_thread()) sinusoid[job] = out;
}
KERNEL(lpv_sinusoid, 128)
