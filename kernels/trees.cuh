// Walks decision trees, for a job of rows of features.
#pragma once
#include "block.cuh"

constexpr int TREE_ROWS = 128;  // in one job, so that a tree stays in cache for many
constexpr int TOGETHER = 8;     // So many walks wait for memory at once.

// Tree t has its root at node t, and `next(node, row)` of a leaf is the leaf. For each row and each
// TOGETHER trees from `first`, calls reached(row, first, leaves), in which the last tree may repeat.
template <class Node, class Reached>
DEVICE void walk_trees(const float* features, int rows, int width, const Node* nodes, int trees, int depth,
                       Reached reached) {
  for (int first = 0; first < trees; first += TOGETHER)
    for (int row : each(rows)) {
      int at[TOGETHER];
      UNROLL for (int k = 0; k < TOGETHER; ++k) at[k] = lesser(first + k, trees - 1);
      for (int level = 0, moved = 1; level < depth && moved; ++level) {
        moved = 0;
        UNROLL for (int k = 0; k < TOGETHER; ++k) {
          const Node& node = nodes[unsigned(at[k])];
          moved |= node.child ^ at[k];
          at[k] = next(node, features + row * width);
        }
      }
      reached(row, first, at);
    }
}
