// The weighted least-squares Fourier series of a light curve, at one frequency in each lane.
#pragma once
#include "prepare/series.cuh"

// Calls visit(k, z^k) for k = 1 .. COUNT, by Chebyshev's recurrence.
template <int COUNT, class Visit>
DEVICE void each_harmonic(Phasors z, Visit visit) {
  const floats twice = 2 * z.re;
  Phasors before = {splat(1), splat(0)};
  UNROLL
  for (int k = 1; k <= COUNT; ++k) {
    visit(k, z);
    const Phasors next = {twice * z.re - before.re, twice * z.im - before.im};
    before = z;
    z = next;
  }
}

// All that a fit needs to know of the points.
template <int ORDER>
struct FourierSums {
  Phasors window[2 * ORDER + 1];  // sum w exp(2 pi i k f t), with sum w = 1 over a whole curve
  Phasors data[ORDER + 1];        // sum w y exp(2 pi i k f t)

  DEVICE void clear() {
    UNROLL
    for (int k = 0; k <= 2 * ORDER; ++k) window[k] = Phasors{};
    UNROLL
    for (int k = 0; k <= ORDER; ++k) data[k] = Phasors{};
    window[0].re = splat(1);
  }

  DEVICE void add(floats turns, floats weight, floats weighted) {
    data[0].re += weighted;
    each_harmonic<2 * ORDER>(unit_phasors(turns), [&](int k, Phasors z) {
      window[k].re += z.re * weight;
      window[k].im += z.im * weight;
      if (k <= ORDER) {
        data[k].re += z.re * weighted;
        data[k].im += z.im * weighted;
      }
    });
  }

  // Adds the sums of other points, all moved on by one phase.
  DEVICE void add(const FourierSums& part, floats turns) {
    data[0].re += part.data[0].re;
    each_harmonic<2 * ORDER>(unit_phasors(turns), [&](int k, Phasors z) {
      window[k] = window[k] + rotate(part.window[k], z.re, z.im);
      if (k <= ORDER) data[k] = data[k] + rotate(part.data[k], z.re, z.im);
    });
  }

  DEVICE void accumulate(const Point* points, int n, const doubles& frequency) {
    clear();
    for (int j = 0; j < n; ++j) {
      const Point point = points[j];
      add(phase(frequency, point.time), splat(point.weight), splat(point.weight * point.value));
    }
  }

  // For LANES frequencies. The whole block shares the points, as `LaneGroups` has it.
  template <int LANES>
  DEVICE void accumulate_lanes(const Point* points, int n, const doubles& frequency) {
    const Stretch own = LaneGroups<LANES>::stretch(n);
    accumulate(points + own.first, own.stop - own.first, frequency);
    LaneGroups<LANES>::add_up(*this);
    window[0].re = splat(1);
  }

  // For a single frequency. The whole block shares the points, and every lane gets the sums.
  DEVICE void accumulate_one(const Point* points, int n, double frequency) {
    clear();
    for (int first : each_vector(n)) {
      const auto point = [&](int i) -> const Point& { return points[lesser(first + i, n - 1)]; };
      const floats weight =
          from_lanes<floats>([&](int i) { return first + i < n ? point(i).weight : 0; });
      add(phase(from_lanes<doubles>([&](int i) { return point(i).time; }), frequency), weight,
          weight * from_lanes<floats>([&](int i) { return point(i).value; }));
    }
    const auto total = [](Phasors z) {
      return Phasors{splat(lane_sum(z.re)), splat(lane_sum(z.im))};
    };
    UNROLL
    for (int k = 1; k <= 2 * ORDER; ++k) window[k] = total(window[k]);
    UNROLL
    for (int k = 0; k <= ORDER; ++k) data[k] = total(data[k]);
  }
};

template <int ORDER>
struct FourierFit : FourierSums<ORDER> {
  static constexpr int TERMS = 2 * ORDER;
  using FourierSums<ORDER>::window;
  using FourierSums<ORDER>::data;

  Phasors term[ORDER + 1];  // the model is the sum over k of re cos + im sin, from k = 0
  floats gain[ORDER + 1];   // the variance that harmonic k explains beyond those before it

  // Solves the normal equations, with the mean projected out, by an LDL' factorisation. Harmonic k
  // is held back by `ridge` * k^2, which keeps the model near the data across a gap in phase.
  DEVICE void solve(float ridge) {
    floats lower[TERMS * (TERMS + 1) / 2], inverse[TERMS], x[TERMS];
    const auto part = [](Phasors z, int a) { return a % 2 ? z.im : z.re; };
    UNROLL
    for (int a = 0; a < TERMS; ++a) {
      const int p = a / 2 + 1;
      floats* row = lower + a * (a + 1) / 2;
      x[a] = part(data[p], a) - data[0].re * part(window[p], a);
      UNROLL
      for (int b = 0; b <= a; ++b) {
        const int q = b / 2 + 1;
        const Phasors sum = window[p + q], difference = window[p - q];
        const floats product = a % 2 ? (b % 2 ? difference.re - sum.re : sum.im + difference.im)
                                     : (b % 2 ? sum.im - difference.im : difference.re + sum.re);
        floats entry = 0.5f * product - part(window[p], a) * part(window[q], b);
        const floats* other = lower + b * (b + 1) / 2;
        UNROLL
        for (int c = 0; c < b; ++c) entry -= row[c] * other[c] * inverse[c];
        row[b] = entry;
        if (b < a) x[a] -= entry * inverse[b] * x[b];
      }
      inverse[a] = 1 / (greater(row[a], floats{}) + ridge * p * p);
    }
    UNROLL
    for (int k = 1; k <= ORDER; ++k)
      gain[k] =
          square(x[2 * k - 2]) * inverse[2 * k - 2] + square(x[2 * k - 1]) * inverse[2 * k - 1];
    UNROLL
    for (int a = TERMS - 1; a >= 0; --a) {
      x[a] *= inverse[a];
      UNROLL
      for (int b = 0; b < a; ++b) x[b] -= lower[a * (a + 1) / 2 + b] * x[a];
    }
    term[0] = data[0];
    UNROLL
    for (int k = 1; k <= ORDER; ++k) {
      term[k] = {x[2 * k - 2], x[2 * k - 1]};
      term[0].re -= term[k].re * window[k].re + term[k].im * window[k].im;
    }
  }

  // All threads of the block must call either fit together.
  template <int LANES>
  DEVICE void fit(const Point* points, int n, const doubles& frequency, float ridge) {
    this->template accumulate_lanes<LANES>(points, n, frequency);
    solve(ridge);
  }
  DEVICE void fit_one(const Point* points, int n, double frequency, float ridge) {
    this->accumulate_one(points, n, frequency);
    solve(ridge);
  }

  // The variance that the first `order` harmonics explain.
  DEVICE floats explained(int order = ORDER) const {
    floats sum = {};
    UNROLL
    for (int k = 1; k <= order; ++k) sum += gain[k];
    return sum;
  }

  // The model at the phase of z.
  DEVICE floats model(Phasors z) const {
    floats sum = term[0].re;
    each_harmonic<ORDER>(
        z, [&](int k, Phasors zk) { sum += term[k].re * zk.re + term[k].im * zk.im; });
    return sum;
  }
};

// Worth a twentieth of a point, so that it fades as data grow, but never less than rounding needs.
DEVICE float gentle_ridge(int n) { return greater(0.025f / n, 2e-5f); }

// The peak of `count` evenly spaced trials, in steps from their middle.
DEVICE float peak_of_trials(const float* score, int count, int& best) {
  best = 0;
  for (int i = 1; i < count; ++i)
    if (score[i] > score[best]) best = i;
  const int middle = clamp(best, 1, count - 2);
  const float shift = parabola_peak(score[middle - 1], score[middle], score[middle + 1]);
  return (best == middle ? middle + shift : best) - 0.5f * (count - 1);
}
