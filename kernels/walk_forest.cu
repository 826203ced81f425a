// A random forest's class probabilities for rows of features.
#include "trees.cuh"

// A leaf is its own child and has an infinite threshold.
struct TreeNode {
  float threshold;  // A feature above it goes to `child + 1`; any other, and NaN, to `child`.
  int feature;
  int child;
  int leaf;         // the row of `votes`
};
DEVICE int next(const TreeNode& node, const float* row) { return node.child + (row[node.feature] > node.threshold); }

DEVICE void walk_forest(int job,
                        const float* features IN(rows, width),
                        const TreeNode* nodes IN(nodes),
                        const uint8* votes IN(leaves, classes),
                        int rows,
                        int width,
                        int classes,
                        int trees,
                        float* chances OUT(rows, classes)) {
  const int count = lesser(TREE_ROWS, rows - job * TREE_ROWS);
  features += int64(job) * TREE_ROWS * width, chances += int64(job) * TREE_ROWS * classes;
  constexpr int ANY_DEPTH = 1 << 30;
  walk_trees(features, count, width, nodes, trees, ANY_DEPTH, [&](int row, int first, int* leaves) {
    UNROLL for (int k = 0; k < TOGETHER; ++k) leaves[k] = nodes[leaves[k]].leaf;
    for (int c = 0; c < classes; ++c) {
      int sum = 0;
      UNROLL for (int k = 0; k < TOGETHER; ++k) sum += first + k < trees ? votes[int64(leaves[k]) * classes + c] : 0;
      chances[row * classes + c] += sum;
    }
  });
  for (int row : each(count)) {
    float total = 0;
    for (int c = 0; c < classes; ++c) total += chances[row * classes + c];
    for (int c = 0; c < classes; ++c) chances[row * classes + c] /= total;
  }
}
KERNEL(walk_forest, 128)
