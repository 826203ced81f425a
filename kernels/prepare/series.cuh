// A light curve as `prepare` leaves it for the other kernels.
#pragma once
#include "block.cuh"

enum Status {
  ok,
  no_data,
  too_few_points,
  too_many_points,
  too_few_epochs,
  constant,
  too_short,
  grid_too_large,
  missing_features
};

// Values and weights have no unit, so that nothing after `prepare` depends on a curve's scale.
struct Point {
  double time;   // days from the star's `origin`
  float value;   // larger is fainter
  float weight;  // sums to 1 over the star
};

struct Star {
  int64 start;           // where its points begin, in both arrays of points
  double origin;         // the middle of its baseline, on the input's time scale
  double span;           // its baseline in days
  double min_frequency;  // of the search, in cycles a day
  double max_frequency;
  double nyquist;   // above this, evenly spaced times only repeat what is below; else huge
  double mean_mag;  // of the main band, weighted by inverse variance
  double scale;     // magnitudes in one unit of the main band's values
  int status;
  int n_search;        // points of all bands, with mean 0 and variance 1
  int n_main;          // points of the main band, with median 0
  int n_visits;        // exposures within an hour of the first of them count as one
  int band;            // the main band: the one with most points
  int in_magnitudes;   // 0 if the input is a flux that has no magnitudes
  float reduced_chi2;  // of the main band about `mean_mag`
  float median_err;    // of the main band, in magnitudes
};

constexpr int OVERSAMPLING = 4;  // grid points in one peak's width, 1 / span
constexpr int CANDIDATES = 32;   // frequencies that the screen hands to the ranker

// A cosine and a sine in each lane.
struct alignas(2 * sizeof(floats)) Phasors {
  floats re, im;
};
DEVICE Phasors operator+(Phasors a, Phasors b) { return {a.re + b.re, a.im + b.im}; }
DEVICE Phasors operator-(Phasors a, Phasors b) { return {a.re - b.re, a.im - b.im}; }
DEVICE Phasors operator*(Phasors a, float x) { return {a.re * x, a.im * x}; }
template <class T>
DEVICE Phasors rotate(Phasors a, T re, T im) {
  return {a.re * re - a.im * im, a.re * im + a.im * re};
}
DEVICE floats norm(Phasors a) { return a.re * a.re + a.im * a.im; }

DEVICE Phasors unit_phasors(floats turns) {
  Phasors z;
  cos_sin(turns, z.re, z.im);
  return z;
}

// Where the parabola through three evenly spaced values peaks, in steps from the middle one.
DEVICE float parabola_peak(float before, float middle, float after) {
  const float bend = 2 * middle - before - after;
  return bend > 0 ? clamp(0.5f * (after - before) / bend, -1.f, 1.f) : 0;
}

// Whether a star's row j is an exact copy of the one before, which no search counts twice.
DEVICE bool repeats(const double* time, const double* mag, const uint8* band, int j) {
  return j && time[j] == time[j - 1] && mag[j] == mag[j - 1] && band[j] == band[j - 1];
}

// What the error and the significance of a frequency depend on, for weights that sum to 1.
DEVICE double effective_points(const Point* points, int n) {
  return 1 / sum_over(n, [&](int j) { return square(points[j].weight); });
}
DEVICE double time_spread(const Point* points, int n) {
  const double middle = sum_over(n, [&](int j) { return points[j].weight * points[j].time; });
  return sqrt(
      sum_over(n, [&](int j) { return points[j].weight * square(points[j].time - middle); }));
}

// The fraction of a cycle, from 0 to 1.
DEVICE double cycle_fraction(double turns) { return turns - floor(turns); }
