// How a launch's arguments reach a kernel, the same way on every device.
#pragma once

constexpr int MAX_ARGUMENTS = 24;

struct Arguments {
  int64 jobs;
  int64 claimed;                // the address of an int, 0 at first, that counts the jobs taken
  int64 word[MAX_ARGUMENTS];    // an address, an integer, or the bits of a double
  int64 stride[MAX_ARGUMENTS];  // bytes from one block's scratch to the next; otherwise 0
};

template <class T>
DEVICE T* decode(int64 word, T**) {
#if defined(__CUDACC__)  // The same address, but known not to be in shared memory.
  return static_cast<T*>(__cvta_global_to_generic(word));
#else
  return reinterpret_cast<T*>(word);
#endif
}
DEVICE int decode(int64 word, int*) { return int(word); }
DEVICE double decode(int64 word, double*) { return reinterpret<double>(word); }

// Shared memory that a kernel's declarations leave over. A CPU has none, and a GPU may have none.
struct Spare {
  uint8* next;
  int bytes;

  // Room for `count` values in it or, if they do not fit, `otherwise`.
  template <class T>
  DEVICE T* take(int count, T* otherwise) {
    const int wanted = (count * int(sizeof(T)) + 15) / 16 * 16;
    if (WIDTH > 1 || wanted > bytes) return otherwise;
    next += wanted;
    bytes -= wanted;
    return reinterpret_cast<T*>(next - wanted);
  }
};
DEVICE Spare decode(int64 word, Spare*) { return {spare_memory(), int(word)}; }

template <int... I>
struct Indices {};
template <int N, int... I>
struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <int... I>
struct CountTo<0, I...> : Indices<I...> {};

template <class Signature, Signature* kernel>
struct Entry;
template <class... Parameter, void (*kernel)(int, Parameter...)>
struct Entry<void(int, Parameter...), kernel> {
  template <int... I>
  static DEVICE void unpack(const Arguments& given, int block, int job, Indices<I...>) {
    kernel(job, decode(given.word[I] + block * given.stride[I], (Parameter*)nullptr)...);
  }
  static DEVICE void run(const Arguments& given, int block, int job) {
    unpack(given, block, job, CountTo<sizeof...(Parameter)>{});
    barrier();  // The block's next job reuses its shared memory and scratch.
  }
};
