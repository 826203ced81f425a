// A block on a CPU: one thread, with SIMD vectors as wide as the build allows.
#pragma once

#include <math.h>
#include <string.h>

#define DEVICE inline __attribute__((always_inline))
#define OUTLINED DEVICE
#define SHARED(type, name) alignas(128) Declared<type> name
#define UNROLL _Pragma("GCC unroll 16")
#define UNROLL_BY_4
#define ACROSS_LANES _Pragma("omp simd")

#if defined(__AVX512F__)
constexpr int WIDTH = 16;
#elif defined(__AVX2__)
constexpr int WIDTH = 8;
#else
constexpr int WIDTH = 4;
#endif
constexpr int WARP = 1;

typedef float floats __attribute__((vector_size(4 * WIDTH)));
typedef double doubles __attribute__((vector_size(8 * WIDTH)));
typedef int ints __attribute__((vector_size(4 * WIDTH)));
typedef uint16 uint16s __attribute__((vector_size(2 * WIDTH)));
using small_floats =
    floats;  // For storing whole numbers within 127. Packing them would cost a CPU time.

constexpr int thread_index() { return 0; }
constexpr int thread_count() { return 1; }
constexpr int thread_stride() { return 1; }
DEVICE void barrier() {}
template <class T, class Combine>
DEVICE T warp_reduce(T value, Combine) {
  return value;
}
template <class T>
DEVICE T swap_in_warp(T value, int) {
  return value;
}
DEVICE void increment(int& count) { ++count; }
DEVICE uint8* spare_memory() { return nullptr; }
DEVICE floats quotient(floats a, floats b) { return a / b; }

template <class To, class From>
DEVICE To convert(From x) {
  return __builtin_convertvector(x, To);
}
template <class To, class From>
DEVICE To reinterpret(From x) {
  To bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}
template <class Vector>
DEVICE auto lane(Vector x, int i) {
  return x[i];
}
template <class Vector, class Value>
DEVICE Vector from_lanes(Value value) {
  Vector x = {};
  UNROLL
  for (int i = 0; i < WIDTH; ++i) x[i] = value(i);
  return x;
}
DEVICE floats load(const float* from) {
  floats x;
  memcpy(&x, from, sizeof x);
  return x;
}
DEVICE void store(float* to, floats x) { memcpy(to, &x, sizeof x); }
DEVICE void store(uint16* to, ints x) {
  const uint16s low_halves = convert<uint16s>(x);
  memcpy(to, &low_halves, sizeof low_halves);
}

// The signed distance, in turns, from frequency * time to the nearest whole turn.
DEVICE floats phase(const doubles& frequency, double time) {
  constexpr double ROUND = 0x1.8p52;  // Adding it rounds to a whole number.
  const doubles turns = frequency * time;
  return convert<floats>(turns - ((turns + ROUND) - ROUND));
}

// The cosine and sine of 2 pi turns, for |turns| <= 1/2: Taylor series of the half angle, doubled.
DEVICE void cos_sin(floats turns, floats& cosine, floats& sine) {
  const floats x = 3.14159265f * turns, xx = x * x;
  const floats s =
      x + x * xx *
              (-1 / 6.f +
               xx * (1 / 120.f + xx * (-1 / 5040.f + xx * (1 / 362880.f - xx * (1 / 39916800.f)))));
  const floats c =
      1 + xx * (-1 / 2.f +
                xx * (1 / 24.f +
                      xx * (-1 / 720.f +
                            xx * (1 / 40320.f + xx * (-1 / 3628800.f + xx * (1 / 479001600.f))))));
  sine = 2 * s * c;
  cosine = 1 - 2 * s * s;
}

struct Arguments;
void run_blocks(void (*run)(const Arguments&, int, int), const Arguments& given, int blocks);

#define TEAM_KERNEL KERNEL
#define KERNEL(name, ...)                                                                      \
  extern "C" __attribute__((visibility("default"))) void launch_##name(const Arguments* given, \
                                                                       int blocks) {           \
    run_blocks(Entry<decltype(name), name>::run, *given, blocks);                              \
  }
