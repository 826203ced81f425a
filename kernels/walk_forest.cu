// A random forest's class probabilities for rows of features.
#include "block.cuh"

constexpr int FOREST_ROWS = 128;  // in one job, so that a tree stays in cache for many

// Tree t has its root at t. A leaf is its own child and has an infinite threshold.
struct TreeNode {
  float threshold;  // A feature above it goes to `child + 1`; any other, and NaN, to `child`.
  int feature;
  int child;
  int leaf;         // the row of `votes`
};

DEVICE void walk_forest(int job,
                        const float* features IN(rows, width),
                        const TreeNode* nodes IN(nodes),
                        const uint8* votes IN(leaves, classes),
                        int rows,
                        int width,
                        int classes,
                        int trees,
                        float* chances OUT(rows, classes)) {
  constexpr int TOGETHER = 8;  // So many walks wait for memory at once.
  const int count = lesser(FOREST_ROWS, rows - job * FOREST_ROWS);
  features += int64(job) * FOREST_ROWS * width, chances += int64(job) * FOREST_ROWS * classes;
  for (int first = 0; first < trees; first += TOGETHER)
    for (int row : each(count)) {
      const float* feature = features + row * width;
      int at[TOGETHER];
      UNROLL for (int k = 0; k < TOGETHER; ++k) at[k] = lesser(first + k, trees - 1);
      for (int moved = 1; moved;) {
        moved = 0;
        UNROLL for (int k = 0; k < TOGETHER; ++k) {
          const TreeNode node = nodes[at[k]];
          moved |= node.child ^ at[k];
          at[k] = node.child + (feature[node.feature] > node.threshold);
        }
      }
      UNROLL for (int k = 0; k < TOGETHER; ++k) at[k] = nodes[at[k]].leaf;
      for (int c = 0; c < classes; ++c) {
        int sum = 0;
        UNROLL for (int k = 0; k < TOGETHER; ++k) sum += first + k < trees ? votes[int64(at[k]) * classes + c] : 0;
        chances[row * classes + c] += sum;
      }
    }
  for (int row : each(count)) {
    float total = 0;
    for (int c = 0; c < classes; ++c) total += chances[row * classes + c];
    for (int c = 0; c < classes; ++c) chances[row * classes + c] /= total;
  }
}
KERNEL(walk_forest, 128)
