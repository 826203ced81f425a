// A light curve as `centre` leaves it for the exact periodograms.
#pragma once
#include "series.cuh"

// Its points have inverse-variance weights, mean 0 in each band, and variance 1.
struct Centred {
  int64 start;         // where its points begin
  double origin;       // the time of the first, on the input's time scale
  double span;         // days from the first to the last
  double scale;        // magnitudes in one unit of the values
  double time_spread;  // the weighted standard deviation of the times
  int n;               // 0 if there are too few, or they do not vary
  int bands;
  float night_string;  // the string length in time order, of one point a night
};
