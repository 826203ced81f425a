// From the classifier's margins to probabilities, with the user's priors and the star's colours.
#include "prepare/series.cuh"

constexpr int MAX_CLASSES = 64;
// the chance that a colour is a neighbour's, or reddened beyond all
constexpr float MISMATCH = 0.02f;
constexpr float ANY_PERIOD = 0.25f;        // the density per dex of a population without periods
constexpr float LUMINOSITY_WEIGHT = 0.7f;  // Luminosity partly repeats colour.

enum Quantity { bp_rp, j_k, w_rp };

// NaN where unknown.
struct Colours {
  float value[3];          // by Quantity
  float luminosity_error;  // magnitudes, from the parallax
};

// Stars of one class in which a quantity is linear in the log of the period with one minimum a
// cycle.
struct Population {
  int class_index;
  int quantity;
  float weight;
  float centre;
  float scatter;
  float slope;
  float log_cycle;  // where the quantity equals `centre`; NaN if the catalogue had no periods
  float log_cycle_scatter;
};

// Student's t density with three degrees of freedom.
DEVICE float student(float offset, float scatter) {
  return 0.36755f / (scatter * square(1 + square(offset / scatter) / 3));
}

// Adds `power` times the log of each class's likelihood over the average class's.
DEVICE void add_evidence(const Population* populations,
                         int n_populations,
                         int n_classes,
                         int quantity,
                         float value,
                         float error,
                         float log_cycle,
                         float power,
                         float* evidence) {
  float likelihood[MAX_CLASSES], total = 1e-30f;
  int described = 0;
  for (int c = 0; c < n_classes; ++c) {
    float density = 0, share = 0;
    for (int i = 0; i < n_populations; ++i) {
      const Population group = populations[i];
      if (group.class_index != c || group.quantity != quantity) continue;
      const bool periodic = group.log_cycle == group.log_cycle;
      const float offset = periodic ? log_cycle - group.log_cycle : 0,
                  reach = 3 * group.log_cycle_scatter;
      const float weight =
          group.weight * (periodic ? student(offset, group.log_cycle_scatter) : ANY_PERIOD);
      const float expected =
          group.centre + (periodic ? group.slope * clamp(offset, -reach, reach) : 0);
      density += weight * student(value - expected, hypotf(group.scatter, error));
      share += weight;
    }
    likelihood[c] = share > 0 ? density / share : -1;
    if (share > 0) {
      total += likelihood[c];
      ++described;
    }
  }
  for (int c = 0; c < n_classes; ++c)
    if (likelihood[c] >= 0)
      evidence[c] += power * logf((1 - MISMATCH) * likelihood[c] * described / total + MISMATCH);
}

// The last margin is that of a star unlike any class. Its chance, the novelty, is spread evenly
// over the `variable` classes, so that an oddity is confidently none of them. Colours say what kind
// of variable a star is, and never whether it is one. Each thread takes stars of its own.
DEVICE void weigh(int job,
                  const float* margins IN(stars, n_classes + 1),
                  const float* features IN(stars, n_features),
                  const Colours* colours IN(stars),
                  const float* log_prior_odds IN(n_classes + 1),
                  const uint8* variable IN(n_classes),
                  const Population* populations IN(n_populations),
                  double temperature,
                  int stars,
                  int stars_a_job,
                  int n_classes,
                  int n_features,
                  int log_frequency_column,
                  int n_populations,
                  float* chances OUT(stars, n_classes),
                  float* novelty OUT(stars)) {
  for (int i : each(lesser(stars_a_job, stars - job * stars_a_job))) {
    const int64 star = job * stars_a_job + i;
    float evidence[MAX_CLASSES], chance[MAX_CLASSES + 1], highest = -HUGE_FLOAT, total = 0;
    for (int c = 0; c <= n_classes; ++c) {
      chance[c] = margins[star * (n_classes + 1) + c] / float(temperature) + log_prior_odds[c];
      highest = greater(highest, chance[c]);
    }
    for (int c = 0; c <= n_classes; ++c) total += chance[c] = expf(chance[c] - highest);

    for (int c = 0; c < n_classes; ++c) evidence[c] = 0;
    const float log_cycle = -features[star * n_features + log_frequency_column];
    const float* value = colours[star].value;
    const bool both_colours = value[bp_rp] == value[bp_rp] && value[j_k] == value[j_k];
    for (int q = bp_rp; q <= w_rp; ++q)
      if (value[q] == value[q])
        add_evidence(populations, n_populations, n_classes, q, value[q],
                     q == w_rp ? colours[star].luminosity_error : 0, log_cycle,
                     q == w_rp      ? LUMINOSITY_WEIGHT
                     : both_colours ? 0.5f
                                    : 1,
                     evidence);

    float before = 0, after = 1e-30f;
    int n_variable = 0;
    for (int c = 0; c < n_classes; ++c)
      if (variable[c]) {
        before += chance[c];
        after += chance[c] *= expf(evidence[c]);
        ++n_variable;
      }
    for (int c = 0; c < n_classes; ++c) {
      const float own =
          variable[c] ? chance[c] * (before / after) + chance[n_classes] / n_variable : chance[c];
      chances[star * n_classes + c] = lesser(own / total, 1.f);
    }
    novelty[star] = chance[n_classes] / total;
  }
}
KERNEL(weigh, 64)
