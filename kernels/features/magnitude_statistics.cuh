// The statistics of the main band in Table 2 of Jayasinghe+2019.
#pragma once

// Those with a unit are missing for a star that is not in magnitudes.
struct MagnitudeStatistics {
  float spread;       // A: the range from the 5% to the 95% quantile, in mag
  float skew;         // third standardised moment
  float kurtosis;     // fourth standardised moment, less 3
  float m_test;       // T_m: (faintest - median) / (faintest - brightest)
  float iqr;          // the range from the 25% to the 75% quantile, in mag
  float high_low;     // A_HL: rms deviation of the points fainter than the mean, over the others'
  float rms;          // root mean square about the median, in mag
  float sigma;        // sample standard deviation, in mag
  float mad;          // median absolute deviation from the median, in mag
  float inverse_eta;  // 1 / eta: the variance over the mean squared difference of successive points
  float slope;        // of the least-squares line, in mag a day
};
