// A random forest's class probabilities for one row of features.
#include "block.cuh"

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
                        int width,
                        int classes,
                        int trees,
                        int depth,
                        float* chances OUT(rows, classes),
                        int* at SCRATCH(trees)) {
  const float* row = features + int64(job) * width;
  for (int tree : each(trees)) at[tree] = tree;
  // Level by level, so that the walks wait for memory together and never branch.
  for (int level = 0; level < depth; ++level)
    for (int tree : each(trees)) {
      const TreeNode node = nodes[at[tree]];
      at[tree] = node.child + (row[node.feature] > node.threshold);
    }
  for (int tree : each(trees)) at[tree] = nodes[at[tree]].leaf;
  chances += int64(job) * classes;
  float total = 0;
  for (int c = 0; c < classes; ++c) {
    const int sum = sum_over(trees, [&](int tree) { return int(votes[int64(at[tree]) * classes + c]); });
    if (first_thread()) chances[c] = sum;
    total += sum;
  }
  if (first_thread())
    for (int c = 0; c < classes; ++c) chances[c] /= total;
}
KERNEL(walk_forest, 64)
