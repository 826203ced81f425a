// A small fully connected network, a star at a time, so that no result depends on its batch.
#include "prepare/series.cuh"

constexpr int MAX_UNITS = 512;
constexpr int UNIT_MULTIPLE = 16;  // Layers are padded to whole vectors of any build.
static_assert(UNIT_MULTIPLE % WIDTH == 0);

// The first layer sees gain * z / sqrt(1 + z^2 / 9), with z = (feature - centre) * slope.
struct NetworkInput {
  int feature;
  float centre;
  float slope;
  float gain;
  float if_missing;
};

// `weights` holds, for each layer and each UNIT_MULTIPLE of its units, a row of biases and then a
// row for each unit before.
DEVICE void network(int job,
                    const Star* stars IN(stars),
                    const float* features IN(stars, n_features),
                    const NetworkInput* inputs IN(n_inputs),
                    const int* widths IN(n_layers),
                    const float* weights IN(n_weights),
                    int n_features,
                    int n_inputs,
                    int n_layers,
                    int n_outputs,
                    float* margins OUT(stars, n_outputs)) {
  SHARED(float[2][MAX_UNITS], units);
  if (stars[job].status != ok) return;
  for (int i : each(n_inputs)) {
    const NetworkInput input = inputs[i];
    const float feature = features[int64(job) * n_features + input.feature];
    const float z = clamp((feature - input.centre) * input.slope, -1e6f, 1e6f);
    units[0][i] = feature == feature ? input.gain * z / sqrtf(1 + z * z / 9) : input.if_missing;
  }
  int before = n_inputs;
  for (int layer = 0; layer < n_layers; ++layer) {
    const int width = widths[layer];
    const float* from = units[layer % 2];
    barrier();
    for (int first : each_vector(width)) {
      const float* row = weights + (first - first % UNIT_MULTIPLE) * before + first;
      floats sum[4] = {load(row)};  // Four sums hide the latency of each addition.
      for (int i = 0; i < before; i += 4) UNROLL
      for (int k = 0; k < 4; ++k) sum[k] += from[i + k] * load(row + (1 + i + k) * UNIT_MULTIPLE);
      const floats total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
      store(units[1 - layer % 2] + first, layer + 1 < n_layers ? greater(total, floats{}) : total);
    }
    weights += (before + 1) * width;
    before = width;
  }
  barrier();
  for (int i : each(n_outputs)) margins[int64(job) * n_outputs + i] = units[n_layers % 2][i];
}
KERNEL(network, 128, 6)
