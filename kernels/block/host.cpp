// Spreads a launch's jobs over CPU threads, and says which build this processor can run.
#include <thread>
#include <vector>

#include "block.cuh"

void run_blocks(void (*run)(const Arguments&, int, int), const Arguments& given, int blocks) {
  const auto claim = [&] { return __atomic_fetch_add((int*)given.claimed, 1, __ATOMIC_RELAXED); };
  const auto work = [&](int block) {
    for (int job = claim(); job < given.jobs; job = claim()) run(given, block, job);
  };
  std::vector<std::thread> others;
  for (int block = 1; block < blocks; ++block) others.emplace_back(work, block);
  work(0);
  for (auto& thread : others) thread.join();
}

extern "C" __attribute__((visibility("default"))) const char* best_build() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl"))
    return "avx512";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "avx2";
#endif
  return "baseline";
}
