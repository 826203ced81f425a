// The Fourier series of `fourier.cuh` at one frequency, in float64 and of any order up to
// MAX_ORDER.
#pragma once
#include "prepare/series.cuh"

constexpr int MAX_ORDER = 16;
// the constant, then the cosine and sine of each harmonic
constexpr int MAX_TERMS = 2 * MAX_ORDER + 1;
constexpr double DEGENERATE = 1e-11;  // A term with less variance of its own is left out.
constexpr int TURNED_VECTORS = WIDTH == 1 ? 256 : 32;

template <class T>
struct Turn {
  T re, im;
  DEVICE Turn operator*(const Turn& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
};

// exp(2 pi i turns): Taylor series of a quarter of the angle, squared twice.
DEVICE Turn<doubles> exact_turn(const doubles& turns) {
  constexpr double ROUND = 0x1.8p52;  // Adding it rounds to a whole number.
  const doubles x = (turns - ((turns + ROUND) - ROUND)) * 1.5707963267948966, xx = x * x;
  Turn<doubles> z = {};
  UNROLL
  for (int k = 8; k > 0; --k) {
    z.re = (z.re + 1) * (xx * (-1.0 / (2 * k * (2 * k - 1))));
    z.im = (z.im + 1) * (xx * (-1.0 / (2 * k * (2 * k + 1))));
  }
  z = {z.re + 1, x + x * z.im};
  z = z * z;
  return z * z;
}

// WIDTH points from `first` on. Lanes past the last have no weight.
struct PointLanes {
  doubles time, value, weight;

  DEVICE PointLanes(const Point* points, int first, int n) {
    const auto point = [&](int i) -> const Point& { return points[lesser(first + i, n - 1)]; };
    time = from_lanes<doubles>([&](int i) { return point(i).time; });
    value = convert<doubles>(from_lanes<floats>([&](int i) { return point(i).value; }));
    weight = convert<doubles>(
        from_lanes<floats>([&](int i) { return first + i < n ? point(i).weight : 0; }));
  }
};

struct Turned {
  Turn<doubles> step, weighted;
  doubles value;
};

// It lives in shared memory, and the whole block calls each function.
struct ExactFit {
  double explained[MAX_ORDER + 1];  // the variance that the first k harmonics explain
  double term[MAX_TERMS];           // after `substitute`

  // `turned` is scratch for TURNED_VECTORS.
  DEVICE void factorise(const Point* points, int n, double frequency, int order, Turned* turned) {
    barrier();
    if (first_thread())
      for (int k = 0; k <= 2 * order; ++k) window[k] = data[k] = {};
    for (int first = 0; first < n; first += TURNED_VECTORS * WIDTH)
      add(points + first, lesser(n - first, TURNED_VECTORS * WIDTH), frequency, order, turned);
    // An LDL' factorisation of the normal equations, a column at a time. The last row is the
    // data's.
    const int terms = 2 * order + 1;
    for (int b = 0; b < terms; ++b) {
      barrier();
      for (int below : each(terms + 1 - b)) {
        const int a = b + below;
        double entry = a < terms    ? product(a, b)
                       : is_sine(b) ? data[b / 2].im
                                    : data[(b + 1) / 2].re;
        for (int c = 0; c < b; ++c) entry -= row(a)[c] * row(b)[c] * inverse[c];
        row(a)[b] = entry;
        if (a == b) inverse[b] = entry > DEGENERATE ? 1 / entry : 0;
      }
    }
    barrier();
    for (int a : each(terms)) projected[a] = row(terms)[a];
    for (int k : each(order + 1)) {
      double total = 0;
      for (int a = 1; a <= 2 * k; ++a) total += square(row(terms)[a]) * inverse[a];
      explained[k] = lesser(total, 1.0);
    }
    barrier();
  }

  // Finds the terms of the series of this order, which is at most that factorised.
  DEVICE void substitute(int order) {
    for (int a = 2 * order; a >= 0; --a) {
      const double found = projected[a] * inverse[a];
      if (first_thread()) term[a] = found;
      for (int b : each(a)) projected[b] -= row(a)[b] * found;
      barrier();
    }
  }

 private:
  Turn<double> window[MAX_TERMS], data[MAX_TERMS];
  double lower[(MAX_TERMS + 1) * (MAX_TERMS + 2) / 2], inverse[MAX_TERMS], projected[MAX_TERMS];

  DEVICE double* row(int a) { return lower + a * (a + 1) / 2; }
  static DEVICE bool is_sine(int a) { return a && a % 2 == 0; }

  // The weighted sum of term a times term b, for a >= b.
  DEVICE double product(int a, int b) const {
    const Turn<double> sum = window[(a + 1) / 2 + (b + 1) / 2],
                       difference = window[(a + 1) / 2 - (b + 1) / 2];
    return 0.5 * (is_sine(b) ? (is_sine(a) ? difference.re - sum.re : sum.im - difference.im)
                             : (is_sine(a) ? sum.im + difference.im : difference.re + sum.re));
  }

  DEVICE void add(const Point* points, int n, double frequency, int order, Turned* turned) {
    for (int first : each_vector(n)) {
      const PointLanes at(points, first, n);
      turned[first / WIDTH] = {exact_turn(frequency * at.time), {at.weight, doubles{}}, at.value};
    }
    for (int k = 0; k <= 2 * order; ++k) {
      Turn<doubles> w = {}, y = {};
      for (int first : each_vector(n)) {
        Turned& at = turned[first / WIDTH];
        const Turn<doubles> z = at.weighted;
        w.re += z.re;
        w.im += z.im;
        y.re += at.value * z.re;
        y.im += at.value * z.im;
        at.weighted = z * at.step;
      }
      const auto add_to = [](Turn<double>& total, const Turn<doubles>& part) {
        const double re = lane_sum(part.re), im = lane_sum(part.im);
        if (first_thread()) {
          total.re += re;
          total.im += im;
        }
      };
      add_to(window[k], w);
      if (k <= order) add_to(data[k], y);
    }
  }
};
