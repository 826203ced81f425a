// Random forest regression on one sorted variable, as scikit-learn grows it, with a tree in each lane.
//
// A node is a run of neighbouring points, so one sweep each way splits every node of a level. The
// bootstrap counts come from a lattice, on which each point and each pair of neighbours is drawn as
// often as chance would have it. That lets 32 trees stand in for hundreds.
#pragma once
#include "folds.cuh"

constexpr int RFR_TREES = 32;
constexpr int RFR_LATTICE = 5;  // the generator of a Korobov lattice of RFR_TREES points

// FOLD_LANES trees grow at once.
template <int DEPTH, int MIN_LEAF> struct RegressionForest {
  enum Plane {
    draws,  // 1 + the point's count, negated where no split may fall just before it
    sums,   // of the values from the point to its node's end; at last, the predictions
    marks,  // -1 where a node begins; else a weight or a flag, as the sweeps say
    PLANES
  };
  float* cells;  // [n][PLANES][FOLD_LANES]

  // Writes the forest's prediction at each of the points (x, y) to `fitted`.
  DEVICE void fit(const float* x, const float* y, int n, float* fitted) const {
    for (int grown = 0; grown < RFR_TREES; grown += FOLD_LANES) {
      barrier();
      for (int tree : each_vector(FOLD_LANES)) {
        const RegressionForest own = {cells + tree};
        own.draw(x, n, grown + tree);
        for (int level = 0; level < DEPTH; ++level) {
          own.split(y, n);
          own.score(y, n);
        }
        own.predict(y, n);
      }
      barrier();
      for (int i : each(n)) {
        float sum = 0;
        UNROLL for (int tree = 0; tree < FOLD_LANES; ++tree) sum += cell(sums, i)[tree];
        fitted[i] = (grown ? fitted[i] : 0) + sum / RFR_TREES;
      }
    }
    barrier();
  }

 private:
  DEVICE float* cell(Plane plane, int64 i) const { return cells + (i * PLANES + plane) * FOLD_LANES; }
  DEVICE floats get(Plane plane, int i) const { return load(cell(plane, i)); }
  DEVICE void set(Plane plane, int i, floats value) const { store(cell(plane, i), value); }

  struct Held {
    floats draw, sum, mark;
    float value;
    DEVICE floats count() const { return absolute(draw) - 1; }
  };
  // Calls visit(i, entry) for each point in turn. A GPU's thread stalls on a load, so it asks for several.
  template <bool FORWARDS, class Visit> DEVICE void sweep(const float* values, int n, Visit visit) const {
    constexpr int AHEAD = WIDTH == 1 ? 8 : 1;
    const auto point = [&](int step) { return FORWARDS ? step : n - 1 - step; };
    for (int done = 0; done < n; done += AHEAD) {
      Held entries[AHEAD];
      UNROLL for (int k = 0; k < AHEAD; ++k) {
        const int i = point(k ? lesser(done + k, n - 1) : done);
        entries[k] = {get(draws, i), get(sums, i), get(marks, i), values[i]};
      }
      UNROLL for (int k = 0; k < AHEAD; ++k)
        if (done + k < n) visit(point(done + k), entries[k]);
    }
  }

  // A split falls half way between two drawn points, which settles the side of those not drawn.
  DEVICE void draw(const float* x, int n, int tree) const {
    const ints trees = counting_from<ints>(tree);
    floats next = splat(HUGE_FLOAT), previous = splat(-HUGE_FLOAT);
    unsigned stride = 1;
    for (int i = n - 1; i >= 0; --i, stride = stride * RFR_LATTICE % RFR_TREES) {
      const int shift = square(i + 1u) * 2654435761u >> 27;
      const floats place = convert<floats>((trees * int(stride) + shift) & (RFR_TREES - 1));
      // Poisson's chances of 0 to 4 draws, in 32nds, are 12, 12, 6, 1 and 1.
      const floats drawn = clamp(place - 11, floats{}, splat(1)) + clamp(place - 23, floats{}, splat(1)) +
                           greater(place - 29, floats{});
      next = drawn > 0 ? splat(x[i]) : next;
      set(draws, i, 1 + drawn), set(sums, i, next), set(marks, i, splat(i ? 0 : -1));
    }
    float before = x[0];
    sweep<true>(x, n, [&](int i, const Held& at) {
      const floats middle = 0.5f * previous + 0.5f * at.sum;
      set(draws, i, middle < at.value ? (middle >= before ? at.draw : -at.draw) : -at.draw);
      previous = at.draw > 1 ? splat(at.value) : previous, before = at.value;
    });
  }

  // Backwards: begins a node at the last flag of each old one, and sums each to its end. Leaves in
  // `marks` the weight to the right of each split that is allowed, and 0 at the others.
  DEVICE void split(const float* y, int n) const {
    floats sum = {}, weight = {}, distinct = {}, open = splat(1);
    sweep<false>(y, n, [&](int i, const Held& at) {
      const floats mark = at.mark, drawn = at.count();
      sum += drawn * at.value, weight += drawn, distinct += lesser(drawn, splat(1));
      const auto begins = mark < 0 ? mark < 0 : mark * open > 0;
      const floats right = MIN_LEAF == 1 ? weight : distinct >= float(MIN_LEAF) ? weight : floats{};
      set(sums, i, sum);
      set(marks, i, begins ? splat(-1) : at.draw > 0 ? right : floats{});
      open = mark < 0 ? splat(1) : mark > 0 ? floats{} : open;
      sum = begins ? floats{} : sum, weight = begins ? floats{} : weight, distinct = begins ? floats{} : distinct;
    });
  }

  // Forwards: flags each split that lowers its node's squared error more than any before it.
  DEVICE void score(const float* y, int n) const {
    floats sum = {}, weight = {}, distinct = {}, best = {};
    sweep<true>(y, n, [&](int i, const Held& at) {
      const floats right = at.mark, drawn = at.count();
      const floats pairs = MIN_LEAF == 1 ? weight * right : distinct >= float(MIN_LEAF) ? weight * right : floats{};
      const floats gain = pairs > 0 ? square(sum * right - at.sum * weight) / pairs : floats{};
      const auto begins = right < 0;
      set(marks, i, begins ? right : gain > best ? splat(1) : floats{});
      best = begins ? floats{} : greater(best, gain);
      sum = (begins ? floats{} : sum) + drawn * at.value;
      weight = (begins ? floats{} : weight) + drawn;
      distinct = (begins ? floats{} : distinct) + lesser(drawn, splat(1));
    });
  }

  DEVICE void predict(const float* y, int n) const {
    split(y, n);
    floats weight = {}, mean = {};
    sweep<false>(y, n, [&](int i, const Held& at) {
      weight += at.count();
      set(sums, i, at.sum / greater(weight, splat(1)));
      weight = at.mark < 0 ? floats{} : weight;
    });
    sweep<true>(y, n, [&](int i, const Held& at) { set(sums, i, mean = at.mark < 0 ? at.sum : mean); });
  }
};
