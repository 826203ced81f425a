// The folded curve of the main band. P is the period with one minimum a cycle, and A the range of a
// Fourier series of order 6 at P. Phase 0 is that series' minimum light. Nothing here has a scale.
#pragma once

constexpr int PROFILE_POINTS = 12;

struct Shape {
  float r21;                      // amplitude of the second harmonic over the first
  float r31;                      // third over first
  float r41;                      // fourth over first
  float r_upper;                  // fifth and sixth, in quadrature, over first
  float phi21;                    // phi2 - 2 phi1 of the cosine series, in radians from 0 to 2 pi
  float phi31;                    // phi3 - 3 phi1, likewise
  float harmonic_cos[4];          // cosine terms of harmonics 1 to 4, over A
  float harmonic_sin[4];          // sine terms, over A
  float profile[PROFILE_POINTS];  // the series at even steps of phase, from 0 (brightest) to 1
  float rise;                     // phase from minimum to maximum light
  float faint_fraction;           // share of the cycle that is fainter than half way
  float bright_fraction;          // share of the cycle within A / 4 of maximum light
  float model_range;              // A over the range from the 5% to the 95% quantile of the points
  float residual;                 // root mean square of the residuals, over A
  float residual_at_minimum;      // mean absolute residual within 0.1 of minimum light, over all
  float residual_at_maximum;      // the same around maximum light
  float odd_significance;         // log of the F statistic of the harmonics at 2P, in the residuals
  float odd_amplitude[3];         // amplitudes of harmonics 1, 3 and 5 at 2P, over A
  float minima_difference;        // difference between alternate minima, over A
  float maxima_difference;        // difference between alternate maxima, over A
  float minima_significance;      // t statistic of the difference between alternate minima
  float shift_significance;       // t statistic of a shift in phase of alternate cycles
  float eclipse_depth;            // lowest point of a running median at 2P below the median, over A
  float eclipse_ratio;            // depth of the opposite minimum over that one
  float eclipse_offset;           // how far the two are from half of 2P apart
  float eclipse_width;            // share of the points in the lower half of the deeper minimum
  float roughness;   // 70% quantile of distances from the running median, over the mean residual; 0
                     // under 40 points
  float modulation;  // change of the first harmonic among six runs of points, less noise, over A
  float drift;       // change of the mean among them, over A
  float outlier_fraction;  // share of the points that were far from the running median
};

// The only features with a scale. The period search does without them.
struct Magnitudes {
  float log_amplitude;     // log10 of the range of the fold at P, with its eclipse, in magnitudes
  float log_spread;        // log10 of the range from the 5% to the 95% quantile, in magnitudes
  float log_scatter;       // log10 of the mean absolute residual, in magnitudes
  float spread_over_err;   // log10 of the 5% to 95% range over the median error
  float scatter_over_err;  // log10 of the mean absolute residual over the median error
};

// Entry 0 holds if the period is P, and entry 1 if it is 2P.
struct Extremes {
  double maximum[2];  // a time of maximum light near the middle of the data
  double minimum[2];  // a time of the deepest minimum
  float range[2];     // between them, in the units of the main band's values
};
