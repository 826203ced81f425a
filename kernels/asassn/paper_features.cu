// From the ASAS-SN paper's period to the row of features that its forest reads
// (Jayasinghe+2019, 3.6).
#include "features/magnitude_statistics.cuh"
#include "periodograms/harmonics.cuh"
#include "prepare/centred.cuh"
#include "search/candidates.cuh"

constexpr int CYCLE_HARMONICS = 12;
constexpr int MOST_CYCLES = 8;
// A fold holds m like cycles if the harmonics that m does not divide have under this share of the
// power of those that it does.
constexpr double STRAY_POWER = 0.25;
constexpr int PAPER_ORDER = 6;
constexpr int PHASE_STEPS = 128;
constexpr int PAPER_COLOURS = 7;
constexpr int PAPER_FEATURES = 34;

// A fold at twice or five times the period is as smooth as the true one, so the paper's search
// often ends on one. The paper mends those against VSX's periods, which a new star does not have.
//
// `power` is Lomb-Scargle's at the harmonics of `frequency`. `cycles` counts the like cycles, with
// one minimum each, and `peaks` has the frequency of one. Two may be an orbit, so `kept` is the
// frequency of two if there is an even number.
DEVICE void like_cycles(int job,
                        const Centred* stars IN(stars),
                        const double* frequency IN(stars),
                        const float* power IN(stars, CYCLE_HARMONICS),
                        double max_frequency,
                        int* cycles OUT(stars),
                        Peak* peaks OUT(stars),
                        double* kept OUT(stars)) {
  if (!first_thread()) return;
  const double noise = 2.0 / greater(stars[job].n, 1);
  int found = 1;
  for (int m = 2; m <= MOST_CYCLES && m * frequency[job] <= max_frequency; ++m) {
    double own = 0, stray = 0;
    for (int k = 1; k <= CYCLE_HARMONICS; ++k)
      (k % m ? stray : own) += power[job * CYCLE_HARMONICS + k - 1] - noise;
    if (own > 0 && stray < STRAY_POWER * own) found = m;
  }
  cycles[job] = found;
  peaks[job].frequency = found * frequency[job];
  kept[job] = found * frequency[job] / (2 - found % 2);
}
KERNEL(like_cycles, 32)

// The series is the sum of a sin(k x) + b cos(k x).
struct FourierFeatures {
  float log_period;  // log10 of the period in days: best_period, cut to one or two like cycles
  float a2;          // Sine term 2 of the series of order 6, with phase 0 at its minimum light
  float a4;          // Sine term 4 of the series of order 6, with phase 0 at its minimum light
  float b2;          // Cosine term 2 of the series of order 6, with phase 0 at its minimum light
  float b4;          // Cosine term 4 of the series of order 6, with phase 0 at its minimum light
  float r41;         // Amplitude of harmonic 4 over that of 1
  float r31;         // Amplitude of harmonic 3 over that of 1
  float r21;         // Amplitude of harmonic 2 over that of 1
  float r32;         // Amplitude of harmonic 3 over that of 2
  float r42;         // Amplitude of harmonic 4 over that of 2
  float r43;         // Amplitude of harmonic 4 over that of 3
  float phi41;       // Phi_4 - 4 Phi_1, with Phi = atan2(-b, a)
  float phi31;       // Phi_3 - 3 Phi_1, with Phi = atan2(-b, a)
  float phi21;       // Phi_2 - 2 Phi_1, with Phi = atan2(-b, a)
  float best_order;  // The order, from 4 to 16, with the lowest chi2_dof
  float chi2_dof;    // Chi-square per degree of freedom of the series of that order
};

struct Term {
  float a, b;
};

// Harmonic k of the series, with its phase counted from `zero` radians.
DEVICE Term term_from(const Harmonics& fit, int k, float zero) {
  const float c = cosf(k * zero), s = sinf(k * zero), cosine = fit.cosine[k], sine = fit.sine[k];
  return {sine * c - cosine * s, cosine * c + sine * s};
}

// The phase of minimum light, in radians: the best of a grid, and then one step of Newton's.
DEVICE float faintest_phase(const Harmonics& fit) {
  const float rough = TWO_PI / PHASE_STEPS * argmax_over(PHASE_STEPS, [&](int i) {
                        float mag = 0;
                        for (int k = 1; k <= PAPER_ORDER; ++k)
                          mag += term_from(fit, k, TWO_PI / PHASE_STEPS * i).b;
                        return mag;
                      });
  float slope = 0, bend = 0;
  for (int k = 1; k <= PAPER_ORDER; ++k) {
    const Term term = term_from(fit, k, rough);
    slope += k * term.a;
    bend += k * k * term.b;
  }
  return rough + (bend > 0 ? slope / bend : 0);
}

// A row is FourierFeatures, MagnitudeStatistics and the colours. All but the colours are missing
// where the frequency is. `best_fits` are of the best order; without any, so are its two features.
DEVICE void paper_features(int job,
                           const Star* stars IN(stars),
                           const Centred* main IN(stars),
                           const double* frequency IN(stars),
                           const Harmonics* fits IN(stars),
                           const Harmonics* best_fits IN(n_best_fits),
                           const MagnitudeStatistics* statistics IN(stars),
                           const float* colours IN(stars, PAPER_COLOURS),
                           int n_best_fits,
                           float* features OUT(stars, PAPER_FEATURES)) {
  const Harmonics& fit = fits[job];
  const float zero = faintest_phase(fit);
  if (!first_thread()) return;
  const Term term[] = {{},
                       term_from(fit, 1, zero),
                       term_from(fit, 2, zero),
                       term_from(fit, 3, zero),
                       term_from(fit, 4, zero)};
  const auto size = [&](int k) {
    return term[k].a || term[k].b ? hypotf(term[k].a, term[k].b) : missing();
  };
  const auto lead = [&](int k) {
    const double angle = atan2f(-term[k].b, term[k].a) - k * atan2f(-term[1].b, term[1].a);
    return fit.order ? float(TWO_PI * cycle_fraction(angle / TWO_PI)) : missing();
  };
  const auto bounded = [](double x) {
    return x - x == 0 ? float(clamp(x, -1e30, 1e30)) : missing();
  };
  const double unit = fit.order && stars[job].in_magnitudes ? main[job].scale : missing();

  FourierFeatures own;
  own.log_period = -log10(frequency[job]);
  own.a2 = bounded(unit * term[2].a);
  own.a4 = bounded(unit * term[4].a);
  own.b2 = bounded(unit * term[2].b);
  own.b4 = bounded(unit * term[4].b);
  own.r41 = size(4) / size(1);
  own.r31 = size(3) / size(1);
  own.r21 = size(2) / size(1);
  own.r32 = size(3) / size(2);
  own.r42 = size(4) / size(2);
  own.r43 = size(4) / size(3);
  own.phi41 = lead(4);
  own.phi31 = lead(3);
  own.phi21 = lead(2);
  own.best_order = own.chi2_dof = missing();
  if (n_best_fits) {
    const Harmonics& best = best_fits[job];
    const int freedom = best.with_errors - main[job].bands - 2 * best.order;
    own.best_order = best.order;
    own.chi2_dof = best.order && freedom > 0 ? bounded(best.chi2 / freedom) : missing();
  }

  constexpr int FOURIER = sizeof own / sizeof(float),
                MEASURED = FOURIER + sizeof *statistics / sizeof(float);
  static_assert(MEASURED + PAPER_COLOURS == PAPER_FEATURES);
  float* row = features + int64(job) * PAPER_FEATURES;
  memcpy(row, &own, sizeof own);
  memcpy(row + FOURIER, statistics + job, sizeof *statistics);
  for (int i = 0; i < MEASURED; ++i) row[i] = frequency[job] > 0 ? bounded(row[i]) : missing();
  for (int i = 0; i < PAPER_COLOURS; ++i)
    row[MEASURED + i] = colours[int64(job) * PAPER_COLOURS + i];
}
KERNEL(paper_features, 32)
