// A team: TEAM_BLOCKS blocks that do one long curve as if they were one large block.
//
// What a block would keep in shared memory, a team keeps in global memory that belongs to the
// compiled module. So only one launch of a module may be under way, with at most MAX_TEAMS teams,
// and it must be cooperative, since its blocks wait for one another.
#pragma once

#define SHARED(type, name)                          \
  static Declared<type> name##_of_teams[MAX_TEAMS]; \
  Declared<type>& name = name##_of_teams[team_index()]

static_assert((TEAM_BLOCKS & (TEAM_BLOCKS - 1)) == 0,
              "the count of arrivals wraps round at a power of two");

// Arrivals are counted for ever, so each barrier ends at the next multiple of TEAM_BLOCKS.
DEVICE void barrier() {
  SHARED(unsigned, arrivals);
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    const unsigned complete = (atomicAdd(&arrivals, 1u) / TEAM_BLOCKS + 1) * TEAM_BLOCKS;
    while (int(atomicAdd(&arrivals, 0u) - complete) < 0) __nanosleep(32);
    __threadfence();
  }
  __syncthreads();
}
