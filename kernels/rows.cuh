// Choosing among a star's rows, with the whole block.
#pragma once
#include "block.cuh"

// Whether row j is an exact copy of the one before it.
DEVICE bool is_repeat(const double* time, const double* mag, const uint8* band, int j) {
  return j && time[j] == time[j - 1] && mag[j] == mag[j - 1] && band[j] == band[j - 1];
}

// Lists the j below n that pass, in order, and returns their number. For up to 128 threads.
template <class Test> DEVICE int list_rows(int n, Test passes, int* rows) {
  SHARED int of_thread[128];
  const int share = (n - 1) / thread_count() + 1, first = thread_index() * share, stop = lesser(first + share, n);
  barrier();
  int count = 0, place = 0;
  for (int j = first; j < stop; ++j) count += passes(j);
  of_thread[thread_index()] = count;
  const int total = block_sum(count);
  for (int thread = 0; thread < thread_index(); ++thread) place += of_thread[thread];
  for (int j = first; j < stop; ++j)
    if (passes(j)) rows[place++] = j;
  barrier();
  return total;
}
