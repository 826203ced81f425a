// The Gaussian process of section 2.2, in time linear in the points.
//
// With time in units of the length scale over sqrt(3), the Matern-3/2 covariance is (1 + u) exp(-u), that
// of the first component of a Markov process in (value, slope) (Hartikainen & Sarkka 2010). A Kalman
// filter and its adjoint give alpha = (K + noise)^-1 y. The mean, sum alpha_j k(t - t_j), is then a
// state carried forward from the points before t plus one carried back from those after it.
#include "lpv.cuh"

struct LpvProcess {
  float ptp;        // peak-to-peak amplitude of the process, in magnitudes
  float slope_min;  // its lowest slope, in magnitudes a day
  float slope_max;  // its highest slope, in magnitudes a day
  float gp_score;   // R^2 of the process at the measured points
};

// The sum of alpha_j k(t - t_j) over the points on one side of t, and its slope away from them.
struct GpTail {
  double value;
  double slope;
};

struct GpKnot {
  double gap;    // to the next point
  double decay;  // exp(-gap)
  double noise;  // variance, over the process's
  double alpha;
  GpTail gain;   // the filter's
  GpTail before; // of this point and those before it
  GpTail after;  // of this point and those after it
};

DEVICE GpTail carry(GpTail x, double u, double decay) {
  const double drift = u * (x.value + x.slope);
  return {decay * (x.value + drift), decay * (x.slope - drift)};
}

// Leaves each point's gain, and in `alpha` its innovation over that innovation's variance.
DEVICE void filter_forward(const Point* points, int n, GpKnot* knots) {
  GpTail mean = {0, 0};
  double vv = 1, vs = 0, ss = 1;  // The state's covariance; far from any point it is the identity.
  for (int j = 0; j < n; ++j) {
    GpKnot& knot = knots[j];
    const double inverse = 1 / (vv + knot.noise), innovation = points[j].value - mean.value;
    const GpTail gain = knot.gain = {vv * inverse, vs * inverse};
    knot.alpha = innovation * inverse;
    mean = carry({mean.value + gain.value * innovation, mean.slope + gain.slope * innovation}, knot.gap, knot.decay);
    const GpTail left = carry({gain.value * knot.noise - 1, gain.slope * knot.noise}, knot.gap, knot.decay);
    const GpTail right = carry({gain.slope * knot.noise, ss - gain.slope * vs - 1}, knot.gap, knot.decay);
    const GpTail top = carry({left.value, right.value}, knot.gap, knot.decay);
    vv = 1 + top.value, vs = top.slope;
    ss = 1 + carry({left.slope, right.slope}, knot.gap, knot.decay).slope;
  }
}

DEVICE void solve_process(const Point* points, int n, GpKnot* knots) {
  filter_forward(points, n, knots);
  GpTail tail = {0, 0};
  for (int j = n - 1; j >= 0; --j) {
    GpKnot& knot = knots[j];
    tail = carry(tail, knot.gap, knot.decay);
    knot.alpha -= knot.gain.value * tail.value - knot.gain.slope * tail.slope;
    tail.value += knot.alpha;
    knot.after = tail;
  }
  tail = {0, 0};
  for (int j = 0; j < n; ++j) {
    tail.value += knots[j].alpha;
    knots[j].before = tail;
    tail = carry(tail, knots[j].gap, knots[j].decay);
  }
}

DEVICE void lpv_process(int job,
                        const Star* stars IN(stars),
                        const LpvBand* bands IN(stars),
                        const Point* observed IN(points),
                        const LpvPeak* peaks IN(stars),
                        float* smooth OUT(stars, LPV_GRID_POINTS),
                        LpvProcess* process OUT(stars),
                        GpKnot* knots SCRATCH(longest)) {
  if (stars[job].status != ok) return;
  const LpvBand band = bands[job];
  const Point* points = observed + stars[job].start;
  const int n = band.n;
  const double rate = sqrt(3.0) / peaks[job].raw_period;
  for (int j : each(n)) {
    const double gap = j + 1 < n ? rate * (points[j + 1].time - points[j].time) : 0;
    knots[j].gap = gap, knots[j].decay = exp(-gap);
    knots[j].noise = 1 / (points[j].weight * band.total_weight * band.variance);
  }
  barrier();
  if (first_thread()) solve_process(points, n, knots);
  barrier();

  smooth += job * LPV_GRID_POINTS;
  const double spacing = band.span / (LPV_GRID_POINTS - 1);
  int j = 0;
  for (int i : each(LPV_GRID_POINTS)) {
    const double time = points[0].time + i * spacing;
    while (j < n - 2 && points[j + 1].time < time) ++j;
    const double since = rate * (time - points[j].time), until = knots[j].gap - since;
    smooth[i] = carry(knots[j].before, since, exp(-since)).value + carry(knots[j + 1].after, until, exp(-until)).value;
  }
  barrier();

  const auto highest = [&](int count, auto term) { return term(argmax_over(count, term)); };
  const auto slope = [&](int i) { return (smooth[i + 1] - smooth[i]) / float(spacing); };
  LpvProcess out;
  out.ptp = highest(LPV_GRID_POINTS, [&](int i) { return smooth[i]; });
  out.ptp += highest(LPV_GRID_POINTS, [&](int i) { return -smooth[i]; });
  out.slope_min = -highest(LPV_GRID_POINTS - 1, [&](int i) { return -slope(i); });
  out.slope_max = highest(LPV_GRID_POINTS - 1, slope);
  const double misfit = sum_over(n, [&](int i) { return square(knots[i].noise * knots[i].alpha); });
  out.gp_score = bounded(1 - misfit / ((n - 1) * band.variance));
  if (first_thread()) process[job] = out;
}
KERNEL(lpv_process, 32)
