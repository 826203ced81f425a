// Random forest regression on one sorted variable, as scikit-learn grows it, with a tree in each
// lane.
//
// A node is a run of neighbouring points, so one sweep each way splits every node of a level. The
// bootstrap counts come from a lattice, on which each point and each pair of neighbours is drawn as
// often as chance would have it. That lets 32 trees stand in for hundreds.
#pragma once
#include "math/folds.cuh"

constexpr int RFR_TREES = 32;
// The powers of 5 modulo RFR_TREES, a byte each: the strides of a Korobov lattice.
constexpr int64 LATTICE_STRIDES = 0x0d0915111d190501LL;

struct TreeLimits {
  int depth;
  int min_leaf;
};

// What a sweep carries from point to point.
struct Running {
  floats sum, weight, distinct;      // of the drawn points since the sums began again
  floats remaining;                  // the weight of the rest of the node
  floats highest;                    // of some value, since it began again
  floats sums_began, highest_began;  // 1 once they have

  static DEVICE Running empty(float lowest) {
    Running running = {};
    running.highest = splat(lowest);
    return running;
  }

  DEVICE void add(floats drawn, float value) {
    sum += drawn * value;
    weight += drawn;
    distinct += lesser(drawn, splat(1));
  }
  template <class Where>
  DEVICE void begin_sums(Where where) {
    sum = where ? floats{} : sum;
    weight = where ? floats{} : weight;
    distinct = where ? floats{} : distinct;
    remaining = where ? floats{} : remaining;
    sums_began = where ? splat(1) : sums_began;
  }
  template <class Where>
  DEVICE void begin_highest(Where where) {
    highest = where ? floats{} : highest;
    highest_began = where ? splat(1) : highest_began;
  }
  // Goes on through a stretch of points, given what a sweep of that stretch alone ended with.
  DEVICE void pass(const Running& stretch) {
    begin_sums(stretch.sums_began > 0);
    begin_highest(stretch.highest_began > 0);
    sum += stretch.sum;
    weight += stretch.weight;
    distinct += stretch.distinct;
    remaining += stretch.remaining;
    highest = greater(highest, stretch.highest);
  }
};

// What lies between a point and the one before it, in one tree.
constexpr float NODE_BEGINS = -2;
constexpr float NO_SPLIT = -1;
constexpr float MAY_SPLIT = 0;
constexpr float BEST_YET = 1;  // of the node's splits so far

// What each tree knows of one point. A GPU keeps `drawn` and `mark` in a byte each.
struct TreeCell {
  floats sum;  // as each sweep says
  floats drawn;
  floats mark;
  float value;
};

// FOLD_LANES trees grow at once, on the points (x, y).
struct RegressionForest {
  TreeLimits limits;
  const float* x;
  const float* y;
  int n;
  floats* sums;  // scratch [n][FOLD_VECTORS], as are the next two
  small_floats* marks;
  small_floats* draws;

  // Writes the forest's prediction at each point to `fitted`.
  DEVICE void fit(float* fitted) const {
    for (int grown = 0; grown < RFR_TREES; grown += FOLD_LANES) {
      barrier();
      for (int tree : Groups::vectors()) {
        const RegressionForest own = {
            limits, x, y, n, sums + tree / WIDTH, marks + tree / WIDTH, draws + tree / WIDTH};
        own.draw(grown + tree);
        for (int level = 0; level < limits.depth; ++level) {
          own.split([](const Running& node) { return node.weight; });
          own.score();
        }
        own.predict();
      }
      barrier();
      for (int i : each(n)) {
        const float* trees = reinterpret_cast<const float*>(sums) + int64(i) * FOLD_LANES;
        float sum = 0;
        UNROLL
        for (int tree = 0; tree < FOLD_LANES; ++tree) sum += trees[tree];
        fitted[i] = (grown ? fitted[i] : 0) + sum / RFR_TREES;
      }
    }
    barrier();
  }

 private:
  using Groups = LaneGroups<FOLD_LANES>;
  enum Sweep { BACKWARDS = 0, FORWARDS = 1, SETS_SUMS = 2, SETS_MARKS = 4, SETS_DRAWS = 8 };

  // Calls step(running, cell, i) for each point of this group's stretch, and stores the cells if
  // `in_earnest`. A GPU's thread stalls on a load, so it asks for several.
  template <int HOW, class Step>
  DEVICE Running run(const float* values, Running running, bool in_earnest, Step step) const {
    constexpr int AHEAD = WIDTH == 1 ? 8 : 1;
    const Stretch own = Groups::stretch(n);
    const int count = own.stop - own.first;
    const auto point = [&](int steps) {
      return HOW & FORWARDS ? own.first + steps : own.stop - 1 - steps;
    };
    for (int done = 0; done < count; done += AHEAD) {
      TreeCell cells[AHEAD];
      UNROLL
      for (int k = 0; k < AHEAD; ++k) {
        const int i = point(k ? lesser(done + k, count - 1) : done);
        cells[k] = {sums[i * FOLD_VECTORS], floats(draws[i * FOLD_VECTORS]),
                    floats(marks[i * FOLD_VECTORS]), values[i]};
      }
      UNROLL
      for (int k = 0; k < AHEAD; ++k) {
        if (done + k >= count) break;
        const int i = point(done + k);
        step(running, cells[k], i);
        if (in_earnest && HOW & SETS_SUMS) sums[i * FOLD_VECTORS] = cells[k].sum;
        if (in_earnest && HOW & SETS_MARKS) marks[i * FOLD_VECTORS] = cells[k].mark;
        if (in_earnest && HOW & SETS_DRAWS) draws[i * FOLD_VECTORS] = cells[k].drawn;
      }
    }
    return running;
  }

  // What the groups that a sweep meets before this one hand to it, given what each ends with.
  static DEVICE Running handed_on(bool forwards, float lowest, const Running& own) {
    SHARED(Running[Groups::COUNT][Groups::SIZE], ended);
    const int turn = forwards ? Groups::index() : Groups::COUNT - 1 - Groups::index();
    const int tree = thread_index() % Groups::SIZE;
    ended[turn][tree] = own;
    barrier();
    Running running = Running::empty(lowest);
    for (int earlier = 0; earlier < turn; ++earlier) running.pass(ended[earlier][tree]);
    barrier();
    return running;
  }

  // `highest` starts at `lowest`. Several groups first rehearse their stretches, to learn what they
  // are handed. In one sweep the sums depend on `highest` and in another it depends on them, so
  // they settle it, them, and it again.
  template <int HOW, class Step>
  DEVICE void sweep(const float* values, float lowest, Step step) const {
    constexpr int REHEARSALS = Groups::COUNT > 1 ? 3 : 0;
    Running given = Running::empty(lowest);
    for (int round = 0;; ++round) {
      const Running ended = run<HOW>(values, given, round == REHEARSALS, step);
      if (round == REHEARSALS) return;
      Running handed = handed_on(HOW & FORWARDS, lowest, ended);
      if (round == 1) {
        given = handed;
        given.highest = splat(lowest);
        given.highest_began = floats{};
      } else {
        given.highest = handed.highest;
      }
    }
  }

  // A split falls half way between two drawn points, which settles the side of those not drawn.
  DEVICE void draw(int tree) const {
    const ints trees = counting_from<ints>(tree);
    sweep<BACKWARDS | SETS_SUMS | SETS_DRAWS>(
        x, -HUGE_FLOAT, [&](Running& running, TreeCell& cell, int i) {
          const int stride = LATTICE_STRIDES >> ((n - 1 - i) & 7) * 8 & 0xff;
          const int shift = square(i + 1u) * 2654435761u >> 27;
          const floats place = convert<floats>((trees * stride + shift) & (RFR_TREES - 1));
          // Poisson's chances of 0 to 4 draws, in 32nds, are 12, 12, 6, 1 and 1.
          cell.drawn = (place > 11 ? splat(1) : floats{}) + (place > 23 ? splat(1) : floats{}) +
                       greater(place - 29, floats{});
          running.highest = place > 11 ? splat(-cell.value) : running.highest;
          cell.sum = -running.highest;  // the next drawn x
        });
    sweep<FORWARDS | SETS_MARKS>(x, -HUGE_FLOAT, [&](Running& running, TreeCell& cell, int i) {
      const floats middle = 0.5f * running.highest + 0.5f * cell.sum;
      const auto between = (middle < cell.value) & (middle >= x[greater(i - 1, 0)]);
      cell.mark = between ? splat(MAY_SPLIT) : splat(i ? NO_SPLIT : NODE_BEGINS);
      running.highest = cell.drawn > 0 ? splat(cell.value) : running.highest;
    });
  }

  // Begins a node at the last BEST_YET of each old one, and bars splits too near the new nodes'
  // ends. A point gets the sum from it to its node's end, but a node's first gets summary(the whole
  // node).
  template <class Summary>
  DEVICE void split(Summary summary) const {
    const float min_leaf = limits.min_leaf;
    sweep<BACKWARDS | SETS_SUMS | SETS_MARKS>(
        y, MAY_SPLIT, [&](Running& right, TreeCell& cell, int) {
          const auto began = cell.mark == NODE_BEGINS;
          const auto begins = began | (cell.mark > right.highest);
          right.highest = greater(right.highest, cell.mark);
          right.begin_highest(began);
          right.add(cell.drawn, cell.value);
          cell.sum = begins ? summary(right) : right.sum;
          cell.mark = begins                      ? splat(NODE_BEGINS)
                      : right.distinct < min_leaf ? splat(NO_SPLIT)
                                                  : cell.mark;
          right.begin_sums(begins);
        });
  }

  // Marks the splits that lower their node's squared error more than any before them.
  DEVICE void score() const {
    const float min_leaf = limits.min_leaf;
    sweep<FORWARDS | SETS_MARKS>(y, 0, [&](Running& left, TreeCell& cell, int) {
      const auto begins = cell.mark == NODE_BEGINS;
      const auto allowed = (cell.mark >= MAY_SPLIT) & (left.distinct >= min_leaf);
      const floats contrast = left.sum * left.remaining - cell.sum * left.weight;
      const floats gain =
          allowed ? quotient(square(contrast), left.weight * left.remaining) : floats{};
      cell.mark = gain > left.highest ? splat(BEST_YET) : lesser(cell.mark, splat(MAY_SPLIT));
      left.highest = greater(left.highest, gain);
      left.begin_highest(begins);
      left.begin_sums(begins);
      left.add(cell.drawn, cell.value);
      left.remaining += (begins ? cell.sum : floats{}) - cell.drawn;
    });
  }

  // Gives each point the mean of its leaf.
  DEVICE void predict() const {
    split([](const Running& leaf) { return leaf.sum / greater(leaf.weight, splat(1)); });
    sweep<FORWARDS | SETS_SUMS>(y, 0, [](Running& running, TreeCell& cell, int) {
      const auto begins = cell.mark == NODE_BEGINS;
      running.begin_sums(begins);
      running.sum = begins ? cell.sum : running.sum;
      cell.sum = running.sum;
    });
  }
};
