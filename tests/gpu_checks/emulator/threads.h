// The threads of a GPU, as `threads.cpp` emulates them.
#pragma once

extern "C" {
unsigned emulated_thread() __attribute__((const));
unsigned emulated_block() __attribute__((const));
unsigned char* emulated_dynamic_shared() __attribute__((const));
void emulated_barrier();
void emulated_fence();
void emulated_sleep();
unsigned long long emulated_shuffle(unsigned mask, unsigned long long value, int lane);

// For `traffic.cpp`.
bool emulated_is_private(const void* address);  // on a thread's stack, or in dynamic shared memory
void emulated_turn(bool new_warp) __attribute__((weak));  // Called before a thread runs on.
}
