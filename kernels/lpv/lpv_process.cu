// The Gaussian process of section 2.2, in time linear in the points.
//
// With time in units of the length scale over sqrt(3), the Matern-3/2 covariance is (1 + u)
// exp(-u), that of the first component of a Markov process in (value, slope) (Hartikainen & Sarkka
// 2010). A Kalman filter and its adjoint give alpha = (K + noise)^-1 y. The mean, sum alpha_j k(t -
// t_j), is then a state carried forward from the points before t plus one carried back from those
// after it.
//
// Each thread has a stretch of the points. It first sums up what its stretch does to any state, so
// that the states can be relayed from stretch to stretch (Sarkka & Garcia-Fernandez 2021).
#include "lpv/lpv.cuh"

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
  GpTail gain;    // the filter's
  GpTail before;  // of this point and those before it
  GpTail after;   // of this point and those after it
};

DEVICE GpTail carry(GpTail x, double u, double decay) {
  const double drift = decay * u;
  return {(decay + drift) * x.value + drift * x.slope, (decay - drift) * x.slope - drift * x.value};
}

DEVICE GpTail operator+(GpTail a, GpTail b) { return {a.value + b.value, a.slope + b.slope}; }
DEVICE GpTail operator*(GpTail a, double x) { return {a.value * x, a.slope * x}; }

// By columns: what becomes of a unit value, and of a unit slope.
struct GpMatrix {
  GpTail value, slope;
  DEVICE GpTail operator*(GpTail x) const { return value * x.value + slope * x.slope; }
  DEVICE GpMatrix operator*(GpMatrix m) const { return {*this * m.value, *this * m.slope}; }
  DEVICE GpMatrix operator+(GpMatrix m) const { return {value + m.value, slope + m.slope}; }
  DEVICE GpMatrix transposed() const {
    return {{value.value, slope.value}, {value.slope, slope.slope}};
  }
  DEVICE GpMatrix inverse() const {
    const double share = 1 / (value.value * slope.slope - slope.value * value.slope);
    return {{slope.slope * share, -value.slope * share},
            {-slope.value * share, value.value * share}};
  }
};
DEVICE GpMatrix gp_identity() { return {{1, 0}, {0, 1}}; }

// What the points so far say of the state. Far from any, the covariance is the identity.
struct GpBelief {
  GpTail mean;
  GpMatrix covariance;
};

// Takes in a point and moves on to the next. Leaves its gain, and in `alpha` its innovation over
// that innovation's variance. Returns one over that variance.
DEVICE double filter_step(GpBelief& belief, GpKnot& knot, double value) {
  const auto on = [gap = knot.gap, decay = knot.decay](GpTail x) { return carry(x, gap, decay); };
  const double vv = belief.covariance.value.value, vs = belief.covariance.value.slope,
               ss = belief.covariance.slope.slope;
  const double noise = knot.noise, inverse = 1 / (vv + noise),
               innovation = value - belief.mean.value;
  const GpTail gain = knot.gain = {vv * inverse, vs * inverse};
  knot.alpha = innovation * inverse;
  belief.mean = on(belief.mean + gain * innovation);
  const GpTail left = on({gain.value * noise - 1, gain.slope * noise}),
               right = on({gain.slope * noise, ss - gain.slope * vs - 1});
  const GpTail top = on({left.value, right.value});
  belief.covariance = {{1 + top.value, top.slope},
                       {top.slope, 1 + on({left.slope, right.slope}).slope}};
  return inverse;
}

// Hands a state from each thread through its `across` to the next, and returns it as it came.
template <class State, class Across>
DEVICE State relay(State state, bool backwards, Across across) {
  SHARED(State, handed);
  const int place = backwards ? thread_count() - 1 - thread_index() : thread_index();
  for (int turn = 0; turn < thread_count(); ++turn) {
    if (turn == place && turn > 0) state = handed;
    if (turn == place) handed = across(state);
    barrier();
  }
  return state;
}

// The belief at the start of this thread's stretch.
DEVICE GpBelief belief_before(const Point* points, GpKnot* knots, Stretch own) {
  if (thread_count() == 1) return {{}, gp_identity()};
  // Were the first state x known, the last would be `passed` * x + `known`, and the stretch's
  // log likelihood x . `pull` - x . `information` * x / 2.
  GpBelief known = {};
  GpMatrix passed = gp_identity(), information = {};
  GpTail pull = {};
  for (int j = own.first; j < own.stop; ++j) {
    GpKnot knot = knots[j];
    const GpTail seen = passed.transposed().value,
                 weighted = seen * filter_step(known, knot, points[j].value);
    information = information + GpMatrix{weighted * seen.value, weighted * seen.slope};
    pull = pull + seen * knot.alpha;
    passed = {carry(passed.value + knot.gain * -seen.value, knot.gap, knot.decay),
              carry(passed.slope + knot.gain * -seen.slope, knot.gap, knot.decay)};
  }
  return relay(GpBelief{{}, gp_identity()}, false, [&](GpBelief prior) {
    const GpMatrix through = passed * (gp_identity() + prior.covariance * information).inverse();
    return GpBelief{through * (prior.mean + prior.covariance * pull) + known.mean,
                    through * prior.covariance * passed.transposed() + known.covariance};
  });
}

// Takes a tail through all the knots. step(tail, knot, source) is linear in `tail` and `source`,
// and may change the knot.
template <class Step>
DEVICE void sweep_knots(GpKnot* knots, Stretch own, bool backwards, Step step) {
  const auto knot_at = [&](int i) -> GpKnot& {
    return knots[backwards ? own.stop - 1 - i : own.first + i];
  };
  const auto trial = [&](GpTail tail, double source) {
    for (int i = 0; i < own.stop - own.first; ++i) {
      GpKnot copy = knot_at(i);
      tail = step(tail, copy, source);
    }
    return tail;
  };
  GpTail tail = {};
  if (thread_count() > 1) {
    const GpMatrix passed = {trial({1, 0}, 0), trial({0, 1}, 0)};
    const GpTail added = trial({}, 1);
    tail = relay(tail, backwards, [&](GpTail x) { return passed * x + added; });
  }
  for (int i = 0; i < own.stop - own.first; ++i) tail = step(tail, knot_at(i), 1);
}

DEVICE void solve_process(const Point* points, int n, GpKnot* knots) {
  const Stretch own = own_stretch(n);
  GpBelief belief = belief_before(points, knots, own);
  for (int j = own.first; j < own.stop; ++j) filter_step(belief, knots[j], points[j].value);
  sweep_knots(knots, own, true, [](GpTail tail, GpKnot& knot, double source) {
    tail = carry(tail, knot.gap, knot.decay);
    tail.value += knot.alpha =
        source * knot.alpha - knot.gain.value * tail.value + knot.gain.slope * tail.slope;
    return knot.after = tail;
  });
  sweep_knots(knots, own, false, [](GpTail tail, GpKnot& knot, double source) {
    tail.value += source * knot.alpha;
    return carry(knot.before = tail, knot.gap, knot.decay);
  });
}

DEVICE void lpv_process(int job,
                        const Star* stars IN(stars),
                        const LpvBand* bands IN(stars),
                        const Point* observed IN(points),
                        const LpvPeak* peaks IN(stars),
                        float* smooth OUT(stars, LPV_GRID_POINTS),
                        LpvProcess* process OUT(stars),
                        GpKnot* knots SCRATCH(longest),
                        double* decays SCRATCH(longest)) {
  SHARED(int[LPV_GRID_POINTS], between);
  if (stars[job].status != ok) return;
  const LpvBand band = bands[job];
  const Point* points = observed + stars[job].start;
  const int n = band.n;
  const double rate = sqrt(3.0) / peaks[job].raw_period;
  const double total = band.total_weight * band.variance;
  for (int j : each(n))
    decays[j] = knots[j].gap = rate * (points[lesser(j + 1, n - 1)].time - points[j].time);
  each_in_lanes(n, [&](int, int j) { decays[j] = quick_exp(-decays[j]); });
  for (int j : each(n)) {
    knots[j].decay = decays[j];
    knots[j].noise = 1 / (points[j].weight * total);
  }
  barrier();
  solve_process(points, n, knots);

  // Each place on the grid lies after knot `between[i]`, and before the next.
  const double spacing = band.span / (LPV_GRID_POINTS - 1), steps_a_day = 1 / spacing;
  const auto place = [&](int j) {
    return j == n - 1 ? LPV_GRID_POINTS
                      : int(ceil((points[j].time - points[0].time) * steps_a_day));
  };
  for (int j : each(n - 1))
    for (int i = place(j), stop = lesser(place(j + 1), LPV_GRID_POINTS); i < stop; ++i)
      between[i] = j;
  barrier();
  smooth += job * LPV_GRID_POINTS;
  each_in_lanes(LPV_GRID_POINTS, [&](int, int i) {
    const int j = between[i];
    const double since = rate * (points[0].time + i * spacing - points[j].time),
                 until = knots[j].gap - since;
    smooth[i] = carry(knots[j].before, since, quick_exp(-since)).value +
                carry(knots[j + 1].after, until, quick_exp(-until)).value;
  });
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
