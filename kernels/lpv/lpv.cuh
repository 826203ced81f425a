// What the kernels of the long-period-variable search share. Sections are those of Suresh+2024.
#pragma once
#include "math/fourier.cuh"

constexpr int LPV_MIN_DETECTIONS = 30;   // section 4
constexpr int LPV_MAX_VON_NEUMANN = 2;   // section 4
constexpr int LPV_GRID_POINTS = 500;     // section 2.2
constexpr int LPV_SHORTEST_PERIOD = 10;  // days; the paper gives none
constexpr int LPV_MAX_FREQUENCIES = 40000;
constexpr int LPV_TRIALS = 16;  // frequencies across the top of a peak

// Why a star goes no further, beyond the reasons of `Status`. The codes start at FIRST_LPV_STATUS.
enum LpvStatus { too_few_detections, high_von_neumann, no_magnitudes };
constexpr int FIRST_LPV_STATUS = 100;

// A star's main band. Its points hold magnitudes less `mean_mag`, weighted by inverse variance.
struct LpvBand {
  double span;          // days
  double mean_mag;      // unweighted
  double variance;      // of the magnitudes
  double total_weight;  // the sum of 1 / error^2, by which the points' weights were divided
  int n;
};

struct LpvPeak {
  float raw_period;  // the best period of the measured points, and the process's length scale, in
                     // days
  float raw_power;  // the share of the variance that its sinusoid explains, with red noise whitened
  float raw_contrast;  // that share over the mean share of all periods
};

// For the trees, which refuse infinities.
DEVICE float bounded(double x) { return clamp(x, -1e30, 1e30); }

// exp(x) to 12 digits up to x = 10, and about 0 below -40. Unlike the library's, it vectorises.
DEVICE double quick_exp(double x) {
  x = greater(x, -40.0) / 256;
  double y =
      1 + x * (1 + x * (1 / 2. +
                        x * (1 / 6. +
                             x * (1 / 24. + x * (1 / 120. + x * (1 / 720. + x * (1 / 5040.)))))));
  UNROLL
  for (int i = 0; i < 8; ++i) y *= y;
  return y;
}

// power[k] = power_at(first + k * step), with room for a whole vector at its end. Barriers
// included.
template <class PowerAt>
DEVICE void scan_power(PowerAt power_at, double first, double step, int count, float* power) {
  barrier();
  for (int k : each_vector(count))
    store(power + k, power_at(first + step * counting_from<doubles>(k)));
  barrier();
}

struct ClimbedPeak {
  double frequency;
  float power;
};

// The top of the peak that lies within `reach` of `frequency`, and within [low, high].
template <class PowerAt>
DEVICE ClimbedPeak climb_peak(
    PowerAt power_at, double frequency, double reach, double low, double high, float* trials) {
  const double first = greater(frequency - reach, low), last = lesser(frequency + reach, high);
  const double step = (last - first) / (LPV_TRIALS - 1);
  scan_power(power_at, first, step, LPV_TRIALS, trials);
  int best;
  const float shift = peak_of_trials(trials, LPV_TRIALS, best);
  return {(first + last) / 2 + shift * step, trials[best]};
}
