// Counts the bytes that a kernel asks of global memory. The kernel is built with ThreadSanitizer's
// calls before each access, and this file answers them in place of the sanitizer.
//
// Where a warp's threads read one address with one instruction, a GPU loads it once, so it counts once.
#include <link.h>

#include <unordered_map>
#include <unordered_set>

#include "threads.h"

namespace {

std::unordered_map<const void*, size_t> visits;  // of this thread to each instruction, in this turn
std::unordered_set<size_t> accesses;             // of this warp
size_t totals[2];
const char *module_start, *module_end;           // A kernel's shared memory is among its statics.

void note(bool is_store, const void* address, size_t bytes, const void* instruction) {
  if (emulated_is_private(address) || (address >= module_start && address < module_end)) return;
  const size_t step = size_t(instruction) * 0x9e3779b97f4a7c15 + visits[instruction]++;
  if (accesses.insert(step * 0xbf58476d1ce4e5b9 + size_t(address)).second) totals[is_store] += bytes;
}

}  // namespace

extern "C" {

void emulated_turn(bool new_warp) {
  visits.clear();
  if (new_warp && !accesses.empty()) accesses = std::unordered_set<size_t>();
}

void begin_counting(const char* kernel) {
  totals[0] = totals[1] = 0;
  dl_iterate_phdr([](dl_phdr_info* module, size_t, void* kernel) {
    module_start = module_end = (const char*)module->dlpi_addr;
    for (const auto* part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; ++part)
      if (part->p_type == PT_LOAD) module_end = module_start + part->p_vaddr + part->p_memsz;
    return int(kernel >= module_start && kernel < module_end);
  }, (void*)kernel);
}
size_t bytes_counted(int stored) { return totals[stored]; }

#define CALLER __builtin_return_address(0)
#define ACCESSES(kind, size)                                                     \
  void __tsan_##kind##read##size(void* at) { note(false, at, size, CALLER); }    \
  void __tsan_##kind##write##size(void* at) { note(true, at, size, CALLER); }
ACCESSES(, 1) ACCESSES(, 2) ACCESSES(, 4) ACCESSES(, 8) ACCESSES(, 16)
ACCESSES(unaligned_, 2) ACCESSES(unaligned_, 4) ACCESSES(unaligned_, 8) ACCESSES(unaligned_, 16)
void __tsan_read_range(void* at, size_t size) { note(false, at, size, CALLER); }
void __tsan_write_range(void* at, size_t size) { note(true, at, size, CALLER); }
int __tsan_atomic32_fetch_add(int* sum, int term, int) { return (*sum += term) - term; }
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_init() {}
}
