// The Fourier series of `fourier.cuh` at one frequency, in float64 and of any order up to MAX_ORDER.
#pragma once
#include "series.cuh"

constexpr int MAX_ORDER = 16;
constexpr int MAX_TERMS = 2 * MAX_ORDER + 1;  // the constant, then the cosine and sine of each harmonic
constexpr double DEGENERATE = 1e-11;          // A term with less variance of its own is left out.

struct Turn {
  double re;
  double im;
};
DEVICE Turn operator*(Turn a, Turn b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

// It lives in shared memory, and the whole block calls each function.
struct ExactFit {
  Turn window[MAX_TERMS], data[MAX_ORDER + 1];
  double lower[MAX_TERMS * (MAX_TERMS + 1) / 2], inverse[MAX_TERMS], x[MAX_TERMS];
  double explained[MAX_ORDER + 1];  // the variance that the first k harmonics explain

  // Leaves exp(2 pi i f t_j) in turns[j]; `turns` has room for 2 n.
  DEVICE void factorise(const Point* points, int n, double frequency, int order, Turn* turns) {
    for (int j : each(n)) {
      const double angle = 6.283185307179586 * cycle_fraction(frequency * points[j].time);
      turns[j] = {cos(angle), sin(angle)}, turns[n + j] = {1, 0};
    }
    for (int k = 0; k <= 2 * order; ++k) {
      Turn w = {}, y = {};
      for (int j : each(n)) {
        const Turn z = turns[n + j];
        const double weight = points[j].weight, weighted = weight * points[j].value;
        w.re += weight * z.re, w.im += weight * z.im, y.re += weighted * z.re, y.im += weighted * z.im;
        turns[n + j] = z * turns[j];
      }
      w = {block_sum(w.re), block_sum(w.im)};
      if (k <= order) y = {block_sum(y.re), block_sum(y.im)};
      if (first_thread()) window[k] = w;
      if (first_thread() && k <= order) data[k] = y;
    }
    if (first_thread()) eliminate(order);
    barrier();
  }

  // Turns x into the terms of the series of this order, which is at most that factorised.
  DEVICE void substitute(int order) {
    barrier();
    if (first_thread())
      for (int a = 2 * order; a >= 0; --a) {
        x[a] *= inverse[a];
        for (int b = 0; b < a; ++b) x[b] -= lower[a * (a + 1) / 2 + b] * x[a];
      }
    barrier();
  }

 private:
  DEVICE void eliminate(int order) {
    double total = 0;
    for (int a = 0; a <= 2 * order; ++a) {
      const int p = (a + 1) / 2;
      const bool sine = a && a % 2 == 0;
      double* row = lower + a * (a + 1) / 2;
      x[a] = sine ? data[p].im : data[p].re;
      for (int b = 0; b <= a; ++b) {
        const int q = (b + 1) / 2;
        const Turn sum = window[p + q], difference = window[p - q];
        double entry = 0.5 * (b && b % 2 == 0 ? (sine ? difference.re - sum.re : sum.im - difference.im)
                                              : (sine ? sum.im + difference.im : difference.re + sum.re));
        for (int c = 0; c < b; ++c) entry -= row[c] * lower[b * (b + 1) / 2 + c] * inverse[c];
        row[b] = entry;
        if (b < a) x[a] -= entry * inverse[b] * x[b];
      }
      inverse[a] = row[a] > DEGENERATE ? 1 / row[a] : 0;
      if (a) total += square(x[a]) * inverse[a];
      explained[p] = lesser(total, 1.0);
    }
  }
};
