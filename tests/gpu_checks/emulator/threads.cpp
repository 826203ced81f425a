// Runs a GPU's threads as fibres: each goes on until it meets a shuffle or a barrier.
//
// ThreadSanitizer is told that every fibre is a thread, and that only barriers and fences order
// their memory. A shuffle does not, as on a GPU. This file is never built with a sanitizer.
#include "threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cfenv>

extern "C" {
__attribute__((weak)) void* __tsan_get_current_fiber();
__attribute__((weak)) void* __tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_switch_to_fiber(void* fibre, unsigned flags);
__attribute__((weak)) void __tsan_acquire(void* address);
__attribute__((weak)) void __tsan_release(void* address);
}

namespace {

constexpr int WARP = 32, MOST_BLOCKS = 8, MOST_THREADS = MOST_BLOCKS * 256;
constexpr size_t STACK_BYTES = 128 << 10;
constexpr unsigned WITHOUT_ORDERING = 1;

struct Arguments {
  long long words[64];  // at least a kernel's
};
enum State { ready, asleep, at_shuffle, at_barrier, finished };

struct Fibre {
  void* context[5];
  void* for_sanitizer;
  bool started;
  State state;
  unsigned thread, block;
  int barriers, fences;
  unsigned long long given, shuffled;
  int wanted_lane;
};

Fibre fibres[MOST_THREADS], scheduler, *running;
char* stacks;
unsigned char* shared;
size_t shared_size;
void (*kernel)(Arguments);
Arguments arguments;
const char* fault;
// Consecutive barriers use two objects in turn. With one, a thread that is late to wake would seem
// to come after those that have already reached the next.
char launch_order, end_order, barrier_order[MOST_BLOCKS][2], fence_order[2];

void acquire(char& order) { if (__tsan_acquire) __tsan_acquire(&order); }
void release(char& order) { if (__tsan_release) __tsan_release(&order); }

void work();

__attribute__((noinline)) void enter(Fibre& next) {
  if (next.started) __builtin_longjmp(next.context, 1);
  static ucontext_t start;
  next.started = true;
  getcontext(&start);
  start.uc_stack = {stacks + (&next - fibres) * STACK_BYTES, 0, STACK_BYTES};
  makecontext(&start, work, 0);
  setcontext(&start);
}

__attribute__((noinline)) void switch_to(Fibre& next) {
  if (__builtin_setjmp(running->context)) return;
  running = &next;
  if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(next.for_sanitizer, WITHOUT_ORDERING);
  enter(next);
}

void wait_as(State state) {
  running->state = state;
  switch_to(scheduler);
}

void work() {
  for (;;) {
    acquire(launch_order);
    kernel(arguments);
    release(end_order);
    wait_as(finished);
  }
}

int count(const Fibre* first, int n, State state) {
  return std::count_if(first, first + n, [&](const Fibre& fibre) { return fibre.state == state; });
}

// Returns whether any of its threads did more than sleep again.
bool run_warp(Fibre* warp) {
  bool moved = false;
  for (;;) {
    for (int lane = 0; lane < WARP; ++lane) {
      const State before = warp[lane].state;
      if (emulated_turn && (lane == 0 || before <= asleep)) emulated_turn(lane == 0);
      if (before > asleep) continue;
      switch_to(warp[lane]);
      moved |= before == ready || warp[lane].state != asleep;
    }
    const int shuffling = count(warp, WARP, at_shuffle);
    if (shuffling > 0 && shuffling < WARP) fault = "only part of a warp came to a shuffle";
    if (shuffling < WARP) return moved;
    for (int lane = 0; lane < WARP; ++lane) {
      warp[lane].shuffled = warp[warp[lane].wanted_lane].given;
      warp[lane].state = ready;
    }
  }
}

void run_blocks(int blocks, int threads) {
  while (!fault && count(fibres, blocks * threads, finished) < blocks * threads) {
    bool moved = false;
    for (Fibre* block = fibres; block < fibres + blocks * threads; block += threads) {
      for (int first = 0; first < threads; first += WARP) moved |= run_warp(block + first);
      if (count(block, threads, at_barrier) < threads) continue;
      for (int thread = 0; thread < threads; ++thread) block[thread].state = ready;
    }
    if (!moved && !fault) fault = "only some threads came to a barrier";
  }
}

}  // namespace

unsigned emulated_thread() { return running->thread; }
unsigned emulated_block() { return running->block; }
unsigned char* emulated_dynamic_shared() { return shared; }
void emulated_sleep() { wait_as(asleep); }

void emulated_barrier() {
  char& order = barrier_order[running->block % MOST_BLOCKS][running->barriers++ % 2];
  release(order);
  wait_as(at_barrier);
  acquire(order);
}

// A team's barrier has two: one before it counts the block in, and one after the wait.
void emulated_fence() {
  const int number = running->fences++;
  (number % 2 ? acquire : release)(fence_order[number / 2 % 2]);
}

unsigned long long emulated_shuffle(unsigned mask, unsigned long long value, int lane) {
  if (mask != ~0u || lane < 0 || lane >= WARP) fault = "a shuffle has a partial mask or no such lane";
  running->given = value;
  running->wanted_lane = lane & (WARP - 1);
  wait_as(at_shuffle);
  return running->shuffled;
}

bool emulated_is_private(const void* address) {
  const auto within = [&](const void* first, size_t size) { return size_t((char*)address - (char*)first) < size; };
  return within(stacks, MOST_THREADS * STACK_BYTES) || within(shared, shared_size);
}

// Runs `blocks` blocks side by side, from `first_block` on. Returns what went wrong, or null.
extern "C" const char* emulate(void (*entry)(Arguments), const void* given, int given_bytes, int first_block,
                               int blocks, int threads, int shared_bytes) {
  if (!stacks)
    stacks = (char*)mmap(nullptr, MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  kernel = entry;
  memcpy(&arguments, given, given_bytes);
  shared = (unsigned char*)memset(malloc(shared_size = shared_bytes), 0xff, shared_bytes);
  fault = nullptr;
  running = &scheduler;
  scheduler.started = true;
  if (__tsan_get_current_fiber) scheduler.for_sanitizer = __tsan_get_current_fiber();
  for (int i = 0; i < blocks * threads; ++i) {
    Fibre& fibre = fibres[i];
    if (__tsan_create_fiber && !fibre.for_sanitizer) fibre.for_sanitizer = __tsan_create_fiber(0);
    fibre.started &= fibre.state == finished;  // A fault leaves it anywhere.
    fibre.state = ready;
    fibre.thread = i % threads;
    fibre.block = first_block + i / threads;
    fibre.barriers = fibre.fences = 0;
  }

  std::fenv_t usual;
  std::fegetenv(&usual);
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);  // Subnormal numbers are 0, as with -ftz.
#endif
  release(launch_order);
  run_blocks(blocks, threads);
  acquire(end_order);
  std::fesetenv(&usual);
  free(shared);
  return fault;
}
