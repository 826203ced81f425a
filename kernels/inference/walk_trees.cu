// Sums the votes of decision trees, tree after tree, so that XGBoost's margins come out to the bit.
#include "block.cuh"

constexpr int TREE_ROWS = 128;  // in one job, so that a tree stays in cache for many
constexpr int TOGETHER = 8;     // So many walks wait for memory at once.

// A row goes to `child + 1` if sign * feature > threshold. Any other, and NaN, goes to `child`.
// A leaf is its own child. Its sign is 0, and the bits of its threshold are its row of `votes`.
struct alignas(16) TreeNode {
  float threshold;
  float sign;
  int feature;
  int child;
};

// Takes each of `at` down to its leaf.
DEVICE void descend(const TreeNode* nodes, int depth, const float* row, int* at) {
  for (int level = 0, moved = 1; level < depth && moved; ++level) {
    moved = 0;
    UNROLL
    for (int k = 0; k < TOGETHER; ++k) {
      const TreeNode node = nodes[unsigned(at[k])];
      moved |= node.child ^ at[k];
      at[k] = node.child + (node.sign * row[node.feature] > node.threshold);
    }
  }
}

// Tree t has its root at node t. Its leaves vote for every output, or else for output[t] alone.
DEVICE void walk_trees(int job,
                       const float* features IN(rows, width),
                       const TreeNode* nodes IN(nodes),
                       const float* votes IN(leaves, leaf_width),
                       const int* output IN(trees),
                       const float* base IN(outputs),
                       int rows,
                       int width,
                       int trees,
                       int depth,
                       int leaf_width,
                       int outputs,
                       double divisor,
                       float* sums OUT(rows, outputs),
                       Spare spare) {
  const int count = lesser(TREE_ROWS, rows - job * TREE_ROWS);
  features += int64(job) * TREE_ROWS * width;
  sums += int64(job) * TREE_ROWS * outputs;
  // Each of a GPU's threads reads a row of its own, which is slow in global memory.
  if (float* near = spare.take<float>(count * width, nullptr)) {
    for (int i : each(count * width)) near[i] = features[i];
    features = near;
    barrier();
  }
  for (int row : each(count))
    for (int c = 0; c < outputs; ++c) sums[row * outputs + c] = base[c];
  for (int first = 0; first < trees; first += TOGETHER)
    for (int row : each(count)) {
      int at[TOGETHER];
      UNROLL
      for (int k = 0; k < TOGETHER; ++k) at[k] = lesser(first + k, trees - 1);
      descend(nodes, depth, features + row * width, at);
      const auto vote = [&](int k, int c) {
        return votes[int64(reinterpret<int>(nodes[at[k]].threshold)) * leaf_width + c];
      };
      if (leaf_width < outputs) {
        UNROLL
        for (int k = 0; k < TOGETHER; ++k)
          if (first + k < trees) sums[row * outputs + output[first + k]] += vote(k, 0);
        continue;
      }
      for (int c = 0; c < outputs; ++c) {
        float sum = sums[row * outputs + c];
        UNROLL
        for (int k = 0; k < TOGETHER; ++k) sum += first + k < trees ? vote(k, c) : 0;
        sums[row * outputs + c] = sum;
      }
    }
  for (int row : each(count))
    for (int c = 0; c < outputs; ++c) sums[row * outputs + c] /= float(divisor);
}
KERNEL(walk_trees, 128, 4)
