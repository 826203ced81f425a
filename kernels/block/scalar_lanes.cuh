// Vectors of one lane, for blocks of many threads.
#pragma once

#define ACROSS_LANES

constexpr int WIDTH = 1;
using floats = float;
using doubles = double;
using ints = int;
using small_floats = signed char;  // for storing whole numbers within 127

template <class To, class From>
DEVICE To convert(From x) {
  return To(x);
}
template <class To, class From>
DEVICE To reinterpret(From x) {
  To bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}
template <class T>
DEVICE T lane(T x, int) {
  return x;
}
template <class Vector, class Value>
DEVICE Vector from_lanes(Value value) {
  return value(0);
}
DEVICE floats load(const float* from) { return *from; }
DEVICE void store(float* to, floats x) { *to = x; }
DEVICE void store(uint16* to, ints x) { *to = uint16(x); }

// The signed distance, in turns, from frequency * time to the nearest whole turn.
DEVICE floats phase(doubles frequency, double time) {
  const double turns = frequency * time;
  return float(turns - rint(turns));
}
