// A Fourier series, as `fit_harmonics` leaves it.
#pragma once
#include "math/exact_fit.cuh"

constexpr int HARMONIC_SLOTS = MAX_ORDER + 1;

// Entry k belongs to harmonic k, and time runs from the star's `origin`.
struct Harmonics {
  double cosine[HARMONIC_SLOTS];
  double sine[HARMONIC_SLOTS];
  double explained[HARMONIC_SLOTS];  // the share of the variance that the first k explain
  double error;                      // of the frequency, one sigma, were the residuals white
  double chi2;                       // of the points that have errors
  int with_errors;
  int order;  // 0 for no fit
};
