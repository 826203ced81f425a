// The margins of boosted trees, added up in XGBoost's order, so that they are its own to the bit.
#include "block.cuh"

constexpr int TREE_ROWS = 128;  // rows of features in one job

// A row goes to `child + 1` if gain * feature > threshold. Any other, and NaN, goes to `child`.
// A leaf is its own child, has an infinite threshold, and keeps its value in `gain`.
struct BoostedNode {
  float threshold;
  float gain;
  int feature;
  int child;
};

struct BoostedTree {
  int root;
  int depth;
  int output;  // the margin that it adds to
};

DEVICE void boosted_trees(int job,
                          const float* features IN(rows, width),
                          const BoostedNode* nodes IN(nodes),
                          const BoostedTree* trees IN(n_trees),
                          const float* base IN(outputs),
                          int rows,
                          int width,
                          int n_trees,
                          int outputs,
                          float* margins OUT(rows, outputs)) {
  constexpr int TOGETHER = 8;  // So many walks wait for memory at once.
  const int count = lesser(TREE_ROWS, rows - job * TREE_ROWS);
  features += int64(job) * TREE_ROWS * width, margins += int64(job) * TREE_ROWS * outputs;
  for (int row : each(count))
    for (int k = 0; k < outputs; ++k) margins[row * outputs + k] = base[k];
  for (int first = 0; first < n_trees; first += TOGETHER) {
    BoostedTree tree[TOGETHER];
    int depth = 0;
    UNROLL for (int k = 0; k < TOGETHER; ++k) {
      tree[k] = trees[lesser(first + k, n_trees - 1)];
      depth = greater(depth, tree[k].depth);
    }
    for (int row : each(count)) {
      const float* feature = features + row * width;
      const BoostedNode* at[TOGETHER];
      UNROLL for (int k = 0; k < TOGETHER; ++k) at[k] = nodes + tree[k].root;
      for (int level = 0; level < depth; ++level)
        UNROLL for (int k = 0; k < TOGETHER; ++k)
          at[k] = nodes + at[k]->child + (at[k]->gain * feature[at[k]->feature] > at[k]->threshold);
      UNROLL for (int k = 0; k < TOGETHER; ++k)
        if (first + k < n_trees) margins[row * outputs + tree[k].output] += at[k]->gain;
    }
  }
}
KERNEL(boosted_trees, 128)
