// What the ranker knows of a candidate frequency f. Nothing here depends on the curve's scale.
#pragma once

struct Candidate {
  float log_frequency;  // log10 of f, in cycles a day
  float day_distance;   // log10 of the distance from f to a whole number of cycles a sidereal day
  float window;         // power of the sampling window at f
  float window_harmonics;  // its highest power at 2f, 3f and 4f
  float power;             // share of the variance that one sinusoid explains (Lomb-Scargle power)
  float explained;         // share that four harmonics explain
  float second_share;      // part of that which is due to the second harmonic
  float upper_share;       // part of that which is due to the third and fourth
  float asymmetry;     // sine part of the second harmonic, in phase with the first, over the first
  float sharpness;     // its cosine part: positive for narrow minima
  float overshoot;     // variance of the model over the variance it explains: high across gaps
  float significance;  // log10 of the log-likelihood ratio of the fit against a constant
  float fine_structure;   // share of the residuals' variance at 5f to 8f, less that of noise
  float alternation;      // share of the residuals' variance at f/2, 3f/2, 5f/2, 7f/2, likewise
  float residual_memory;  // correlation of successive residuals
  float residual_tails;   // mean absolute residual over the root mean square
  float string;           // Lafler-Kinman string length at f
  float string_doubled;   // log of the string length at f/2 over that at f
  float misfit_excess;    // log of the residual variance over the star's lowest
  float misfit_evidence;  // the same times half the number of points
  float power_deficit;    // `power` over the star's highest
  float absolute_excess;  // log of the mean absolute residual over the star's lowest
  float string_excess;    // log of the shorter string, at f or f/2, over the star's shortest
  float full_excess;      // as `misfit_excess`, less `fine_structure` and `alternation`
  float rival_margin;  // log of the lowest residual variance at another frequency over this one's
  float log_ratio_to_best;  // log2 of f over the frequency with the lowest residual variance
  float alias_of_best;      // log10 of the distance from f to a daily alias of that frequency
  float slow_explained;     // highest `explained` of the star's candidates below 0.1 cycles a day
};

constexpr int FINALISTS = 3;  // the best-ranked distinct candidates, which are folded and compared

// How much a finalist is worth.
struct Standing {
  float rank_lead;          // the ranker's score less that of the best other peak, within +-10
  float log_cycles;         // log10 of its cycles in the baseline, up to 100
  float log_false_alarm;    // asinh of a fifth of its sinusoid's rough log false-alarm probability
  float visit_false_alarm;  // the same if exposures within an hour of each other share their errors
  float polished_excess;    // as `misfit_excess`, with six harmonics for this candidate
  float polished_evidence;  // asinh of a tenth of that times half the number of visits
};

// The chosen candidate.
struct Peak {
  double frequency;    // with one minimum a cycle, so twice the orbital frequency of most binaries
  double error;        // one sigma, from the curvature of the likelihood
  double n_effective;  // 1 / sum w^2
  double time_spread;  // the weighted standard deviation of the times
  float power;         // as in Candidate
  float explained;     // likewise
};

// What `search_band` finds beside it.
struct BandPeak {
  double frequency;    // 0 where there was no search
  double n_effective;  // 1 / sum w^2
  double time_spread;  // the weighted standard deviation of the times
  float power;         // share of the variance, after prewhitening, that a sinusoid explains
};
