// A light curve as `centre` leaves it for the exact periodograms.
#pragma once
#include "prepare/series.cuh"

// Its points have inverse-variance weights, mean 0 in each band, and variance 1.
struct Centred {
  int64 start;         // where its rows, and its points, begin
  double origin;       // the time of the first point, on the input's time scale
  double span;         // days from the first to the last
  double scale;        // magnitudes in one unit of the values
  double time_spread;  // the weighted standard deviation of the times
  int n_rows;
  int n;  // points; 0 if there are too few, or they do not vary
  int bands;
};

DEVICE void clear_rows(const Centred& star, double* column) {
  for (int j : each(star.n_rows)) column[star.start + j] = missing();
  barrier();
}
