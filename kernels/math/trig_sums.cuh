// The sums S(f) = sum_j h_j exp(2 pi i f t_j) on a uniform grid of frequencies, a tile at a time.
//
// A tile is COLUMNS non-uniform FFTs side by side (Barnett, Magland & af Klinteberg 2019), with a
// Kaiser-Bessel kernel. Column c gives the frequencies first + (k * COLUMNS + c) * step. All
// columns spread a point to the same rows and differ only in its phase. They are done a slice at a
// time, which stays in a CPU's cache or a GPU's shared memory.
#pragma once
#include "math/row_fft.cuh"

constexpr int COLUMNS = 16;
constexpr int SHORT_ROWS = 512;  // A slice of so many rows fits shared memory.
constexpr int MAX_ROWS = 32768;
constexpr int PLACED_WORDS = 20;  // of scratch, for each point and for each row

// With z = 16 sqrt(x): I0(z) if BESSEL, and otherwise sinh(z) / z, to so many TERMS.
template <bool BESSEL, int TERMS, int K = 1>
DEVICE floats power_series(floats x, double term = 1) {
  if constexpr (K == TERMS)
    return splat(term);
  else
    return float(term) +
           x * power_series<BESSEL, TERMS, K + 1>(x, term * 128 / (K * (2 * K + !BESSEL)));
}

// As `unit_phasors`, with an error of 3e-4.
DEVICE Phasors rough_phasors(floats turns) {
  const floats xx = turns * turns;
  return {
      0.99995902f + xx * (-19.730942f + xx * (64.671442f + xx * (-82.390806f + xx * 45.646511f))),
      turns * (6.2786357f + xx * (-41.093731f + xx * (77.930351f - xx * 56.086395f)))};
}

DEVICE floats weighted_value(floats weight, floats value) { return weight * value; }

// With 4 TAPS the error is at most 3% of the sums' noise, and with 8 it is that of float32.
template <int TAPS>
struct TrigSums {
  int rows;  // a power of two, from 256 to MAX_ROWS
  int n;     // points
  double step;
  int* scratch;  // [n + rows][PLACED_WORDS]

  // The quickest `rows` for n points and `count` frequencies: a power of two from 2 n / 3 up.
  static DEVICE int rows_for(int n, int count) {
    int rows = SHORT_ROWS / 2;
    const int wanted = n > 96 ? clamp(2 * n / 3, SHORT_ROWS, MAX_ROWS) : rows;
    while (rows < wanted && TrigSums{rows}.frequencies() < count) rows *= 2;
    return rows;
  }

  DEVICE int frequencies() const { return used() * COLUMNS; }
  // How much of `scratch` is used: the tables, the points, and two lists of them.
  DEVICE int scratch_words() const {
    return 5 * rows + (n + WIDTH) * (int(sizeof(Spread) / sizeof(floats)) + 2);
  }

  // Does the work that all tiles of a star share. `tile` is scratch, as for `transform`.
  DEVICE void place(const Point* points, Phasors* tile) const {
    barrier();
    int* row = reinterpret_cast<int*>(spread() + (n + WIDTH - 1) / WIDTH);
    int* order = row + n + WIDTH;
    for (int first : each_vector(n)) {
      const doubles time =
          from_lanes<doubles>([&](int i) { return points[lesser(first + i, n - 1)].time; });
      const ints below = convert<ints>((phase(time, COLUMNS * step) + 1) * float(rows));
      store(reinterpret_cast<float*>(row) + first,
            reinterpret<floats>((below + 1 - TAPS / 2) & (rows - 1)));
    }
    sort_by_row(row, reinterpret_cast<int*>(tile), order);
    for (int first : each_vector(n)) {
      const auto index = [&](int i) { return order[lesser(first + i, n - 1)]; };
      Spread& at = spread()[first / WIDTH];
      at.time = from_lanes<doubles>([&](int i) { return points[index(i)].time; });
      at.weight = from_lanes<floats>([&](int i) { return points[index(i)].weight; });
      at.value = from_lanes<floats>([&](int i) { return points[index(i)].value; });
      at.turn = phase(at.time, step);
      const doubles middle =
          convert<doubles>(from_lanes<ints>([&](int i) { return row[index(i)]; })) +
          (TAPS - 1) / 2.0;
      const floats offset =
          phase(at.time * (COLUMNS * step) - middle * (1.0 / rows), 1) * float(rows);
      UNROLL
      for (int tap = 0; tap < TAPS; ++tap) {
        const floats distance = (tap - (TAPS - 1) / 2.f - offset) * (2.f / TAPS);
        at.tap[tap] = power_series<true, 3 * TAPS>(square(BETA / 16) * (1 - square(distance)));
      }
    }
    fft().plan();
    for (int first : each_vector(used())) {
      const floats angle = counting_from<floats>(first - used() / 2) * (TWO_PI / 2 * TAPS / rows);
      store(gain() + first,
            (1.f / TAPS) / power_series<false, 3 * TAPS>((square(BETA) - square(angle)) / 256));
    }
  }

  // Calls emit(i, S) with the sums at first + (i .. i + WIDTH - 1) * step, for every i of
  // `each_vector(frequencies())`, in no order. h is strength(weight, value), and `tile` is scratch
  // for rows * SLICE. It begins and ends with a barrier.
  template <class Strength, class Emit>
  DEVICE void transform(double first, Strength strength, Phasors* tile, Emit emit) const {
    barrier();
    const double centre = first + step * ((frequencies() + COLUMNS) / 2);
    for (int i : each((n + WIDTH - 1) / WIDTH)) {
      Spread& at = spread()[i];
      at.phase = phase(at.time, centre);
      at.strength = strength(at.weight, at.value);
    }
    for (int column = 0; column < COLUMNS; column += SLICE * WIDTH) {
      fill(column, tile);
      fft().run(tile, [&](int k, int vector, Phasors sum) {
        k += used() / 2;
        if (EIGHTHS == 6 || unsigned(k) < unsigned(used()))
          emit(k * COLUMNS + column + vector * WIDTH, sum * gain()[k]);
      });
    }
    barrier();
  }

 private:
  static constexpr int EIGHTHS = TAPS > 4 ? 5 : 6;  // of the rows give outputs
  static constexpr float BETA = 0.97f * (TWO_PI / 2) * TAPS * (1 - EIGHTHS / 16.f);
  static constexpr int STRIPS =
      WIDTH == 1 ? thread_count() / SLICE : 1;  // runs of rows, each filled by its own threads

  // WIDTH points, in the order of the first rows that they touch.
  struct alignas(16) alignas(doubles) Spread {
    floats tap[TAPS];
    floats phase, strength;  // in the middle of the present tile
    floats turn;             // of the phase, from one column to the next
    floats weight, value;
    doubles time;
  };

  DEVICE int used() const { return rows / 8 * EIGHTHS; }
  DEVICE float* gain() const { return reinterpret_cast<float*>(scratch); }
  DEVICE RowFft fft() const { return {rows, gain() + rows, gain() + 2 * rows, scratch + 3 * rows}; }
  DEVICE int* row_start() const { return scratch + 3 * rows + rows / 2; }
  DEVICE Spread* spread() const { return reinterpret_cast<Spread*>(scratch + 5 * rows); }

  // A counting sort, which also sets `row_start`. Each thread deals a run of consecutive points.
  DEVICE void sort_by_row(const int* row, int* next, int* order) const {
    constexpr int RUNS = WIDTH == 1 ? 2 * SLICE : 1;  // `next` has room for RUNS * rows
    SHARED(int[STRIPS], in_strip);
    const auto deal = [&](auto visit) {
      barrier();
      for (int run : each(RUNS))
        for (int j = n * run / RUNS, stop = n * (run + 1) / RUNS; j < stop; ++j)
          visit(next[row[j] * RUNS + run], j);
      barrier();
    };
    for (int i : each(rows * RUNS)) next[i] = 0;
    deal([](int& count, int) { ++count; });
    const int height = rows / STRIPS;
    for (int strip : each(STRIPS)) {
      int total = 0;
      for (int i = strip * height * RUNS; i < (strip + 1) * height * RUNS; ++i) {
        total += next[i];
        next[i] = total - next[i];
      }
      in_strip[strip] = total;
    }
    barrier();
    for (int r : each(rows)) {
      int before = 0;
      for (int strip = 0; strip < r / height; ++strip) before += in_strip[strip];
      for (int run = 0; run < RUNS; ++run) next[r * RUNS + run] += before;
      row_start()[r] = next[r * RUNS];
    }
    if (first_thread()) row_start()[rows] = n;
    deal([&](int& slot, int j) { order[slot++] = j; });
  }

  // Spreads the points on the slice that begins at this column. The rows that a point touches are
  // summed in registers, so each is stored once.
  DEVICE void fill(int column, Phasors* tile) const {
    const int height = rows / STRIPS;
    barrier();
    for (unsigned item : each(STRIPS * SLICE)) {
      const int top = item / SLICE * height, vector = item % SLICE;
      const floats columns = counting_from<floats>(column + vector * WIDTH - COLUMNS / 2);
      Phasors sum[TAPS] = {};
      const auto take_row = [&](int row) {
        for (unsigned i = row_start()[row], stop = row_start()[row + 1]; i < stop; ++i) {
          const Spread& at = spread()[i / WIDTH];
          const auto own = [&](const floats& all) {
            return reinterpret_cast<const float*>(&all)[i % WIDTH];
          };
          floats turns = own(at.phase) + own(at.turn) * columns;
          turns -= (turns + 0x1.8p23f) - 0x1.8p23f;  // Adding it rounds to a whole number.
          const Phasors z = (TAPS > 4 || WIDTH == 1 ? unit_phasors(turns) : rough_phasors(turns)) *
                            own(at.strength);
          UNROLL
          for (int tap = 0; tap < TAPS; ++tap) sum[tap] = sum[tap] + z * own(at.tap[tap]);
        }
        const Phasors finished = sum[0];
        UNROLL
        for (int tap = 0; tap < TAPS; ++tap) sum[tap] = tap + 1 < TAPS ? sum[tap + 1] : Phasors{};
        return finished;
      };
      for (int row = top - (TAPS - 1); row < top; ++row) take_row(row & (rows - 1));
      for (int row = top; row < top + height; ++row) tile[row * SLICE + vector] = take_row(row);
    }
  }
};
