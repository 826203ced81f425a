// The margins of boosted trees, added up in XGBoost's order, so that they are its own to the bit.
#include "trees.cuh"

// A row goes to `child + 1` if gain * feature > threshold. Any other, and NaN, goes to `child`.
// A leaf is its own child, has an infinite threshold, and keeps its value in `gain`.
struct BoostedNode {
  float threshold;
  float gain;
  int feature;
  int child;
};
DEVICE int next(const BoostedNode& node, const float* row) {
  return node.child + (node.gain * row[node.feature] > node.threshold);
}

// `output` is the margin that each tree adds to.
DEVICE void boosted_trees(int job,
                          const float* features IN(rows, width),
                          const BoostedNode* nodes IN(nodes),
                          const int* output IN(trees),
                          const int* depth IN(1),
                          const float* base IN(outputs),
                          int rows,
                          int width,
                          int trees,
                          int outputs,
                          float* margins OUT(rows, outputs)) {
  const int count = lesser(TREE_ROWS, rows - job * TREE_ROWS);
  features += int64(job) * TREE_ROWS * width, margins += int64(job) * TREE_ROWS * outputs;
  for (int row : each(count))
    for (int k = 0; k < outputs; ++k) margins[row * outputs + k] = base[k];
  walk_trees(features, count, width, nodes, trees, *depth, [&](int row, int first, const int* leaves) {
    UNROLL for (int k = 0; k < TOGETHER; ++k)
      if (first + k < trees) margins[row * outputs + output[first + k]] += nodes[leaves[k]].gain;
  });
}
KERNEL(boosted_trees, 128)
