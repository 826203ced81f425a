// Picks each star's finalist and says how likely it is that the period is two of its cycles.
#include "features/shape.cuh"
#include "prepare/series.cuh"
#include "search/candidates.cuh"

// `margins` are the logarithms of the joint chances of finalist, number of cycles and group.
DEVICE void decide(int job,
                   const Star* entrants IN(FINALISTS, stars),
                   const float* margins IN(FINALISTS, stars, 2, n_groups),
                   const Peak* all_peaks IN(FINALISTS, stars),
                   const Extremes* all_extremes IN(FINALISTS, stars),
                   const float* all_features IN(FINALISTS, stars, n_features),
                   int stars,
                   int n_groups,
                   int n_features,
                   Peak* peaks OUT(stars),
                   Extremes* extremes OUT(stars),
                   float* features OUT(stars, n_features),
                   float* doubling_odds OUT(stars)) {
  if (entrants[job].status != ok) return;
  int64 winner = job;
  float best = -HUGE_FLOAT, odds = 0;
  for (int64 entry = job; entry < int64(FINALISTS) * stars; entry += stars) {
    if (entrants[entry].status != ok) continue;
    float chance[2];
    UNROLL
    for (int cycles = 0; cycles < 2; ++cycles) {
      const float* margin = margins + (entry * 2 + cycles) * n_groups;
      float highest = -HUGE_FLOAT, sum = 0;
      for (int i = 0; i < n_groups; ++i) highest = greater(highest, margin[i]);
      for (int i = 0; i < n_groups; ++i) sum += expf(margin[i] - highest);
      chance[cycles] = highest + logf(sum);
    }
    if (greater(chance[0], chance[1]) > best) {
      best = greater(chance[0], chance[1]);
      odds = chance[1] - chance[0];
      winner = entry;
    }
  }
  for (int i : each(n_features))
    features[int64(job) * n_features + i] = all_features[winner * n_features + i];
  if (first_thread()) {
    peaks[job] = all_peaks[winner];
    extremes[job] = all_extremes[winner];
    doubling_odds[job] = odds;
  }
}
KERNEL(decide, 32)
