/* Runs a kernel's blocks. Each thread goes as far as it can before the next one starts, and each
 * warp as far as the next barrier, so a missing barrier shows in one of the two orders. */
#define _POSIX_C_SOURCE 200809L /* NOLINT: posix_memalign */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator.h"
#include "fiber.h"

enum { WARP = 32 };

typedef struct {
  void *target;
  const void *source;
  unsigned bytes, valid;
  size_t group;
} copy;

typedef struct {
  enum { AT_END, AT_BARRIER, AT_SHUFFLE } stop;
  const char *site;
  uint64_t given, received;
  unsigned source;
  bool has_awaited_kernels;
  copy *copies; /* that have not landed, oldest first */
  size_t copy_count, copy_room, groups;
} thread;

uint3 threadIdx, blockIdx, blockDim, gridDim;
void *emulator_shared;

static const emulated_launch *running;
static thread threads[MOST_FIBERS];

#define REQUIRE(condition, format, ...)                                                            \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "\nemulator: in %s, block %u: " format "\n", running->kernel->name,          \
              blockIdx.x, __VA_ARGS__);                                                            \
      _Exit(EXIT_FAILURE);                                                                         \
    }                                                                                              \
  } while (0)

/* A NaN survives a product with zero, and a huge number survives a test for NaN. */
static int junk(void) { return emulator.backwards ? 0x7b : 0xff; }

/* A call to memset() would cost more. */
static void fill_target(const copy *which, int byte) {
  uint32_t *words = which->target;
  const unsigned last = which->bytes / 4 - 1;
  words[0] = words[last / 2] = words[last - last / 2] = words[last] = 0x01010101U * (uint32_t)byte;
}

static unsigned in_order(unsigned index, unsigned count) {
  return emulator.backwards ? count - 1 - index : index;
}

/* ---- Asynchronous copies. The target holds junk until the thread waits for it. */

void emulator_await_earlier_kernels(void) { threads[threadIdx.x].has_awaited_kernels = true; }

void emulator_start_copy(void *target, const void *source, unsigned bytes, unsigned valid) {
  thread *self = &threads[threadIdx.x];
  const size_t offset = (uintptr_t)target - (uintptr_t)emulator_shared;
  REQUIRE(offset < running->shared_bytes && offset + bytes <= running->shared_bytes,
          "thread %u copies to byte %zd of %zu of shared memory", threadIdx.x, offset,
          running->shared_bytes);
  REQUIRE(valid <= bytes && ((offset | (uintptr_t)source) & (bytes - 1)) == 0,
          "thread %u makes a misaligned or overlong copy: %u of %u bytes from %p to byte %zu",
          threadIdx.x, valid, bytes, source, offset);
  REQUIRE(self->has_awaited_kernels || !running->starts_early,
          "thread %u reads global memory before it has awaited earlier kernels", threadIdx.x);
  if (self->copy_count == self->copy_room) {
    self->copy_room = 2 * self->copy_room + 16;
    copy *larger = realloc(self->copies, self->copy_room * sizeof(copy));
    REQUIRE(larger, "%s", "out of memory");
    self->copies = larger;
  }
  self->copies[self->copy_count] = (copy){target, source, bytes, valid, self->groups};
  fill_target(&self->copies[self->copy_count++], junk());
}

void emulator_group_copies(void) { threads[threadIdx.x].groups++; }

void emulator_await_copies(unsigned pending) {
  thread *self = &threads[threadIdx.x];
  size_t landed = 0;
  for (; landed < self->copy_count && self->copies[landed].group + pending < self->groups;
       landed++) {
    const copy *each = &self->copies[landed];
    fill_target(each, 0);
    if (each->valid) {
      memcpy(each->target, each->source, each->valid); /* which AddressSanitizer checks */
    }
  }
  if (landed) {
    self->copy_count -= landed;
    memmove(self->copies, self->copies + landed, self->copy_count * sizeof(copy));
  }
}

/* ---- Barriers and shuffles */

void emulator_join_block(const char *site) {
  thread *self = &threads[threadIdx.x];
  self->stop = AT_BARRIER;
  self->site = site;
  fiber_yield(threadIdx.x);
}

uint64_t emulator_shuffle(const char *site, unsigned mask, uint64_t value, unsigned source) {
  thread *self = &threads[threadIdx.x];
  REQUIRE(mask == UINT32_MAX && threadIdx.x / WARP < blockDim.x / WARP,
          "%s needs a whole warp, and has the mask %#x in a block of %u", site, mask, blockDim.x);
  self->stop = AT_SHUFFLE;
  self->site = site;
  self->given = value;
  self->source = source;
  fiber_yield(threadIdx.x);
  return self->received;
}

static void require_same_site(unsigned a, unsigned b) {
  const thread *first = &threads[a], *second = &threads[b];
  REQUIRE(first->stop == second->stop &&
              (first->site == second->site || strcmp(first->site, second->site) == 0),
          "threads diverge: %u is at %s, and %u at %s", a, first->site, b, second->site);
}

/* To its next barrier, or to the end. */
static void run_warp(unsigned first, unsigned lanes) {
  for (;;) {
    for (unsigned lane = 0; lane < lanes; lane++) {
      threadIdx.x = first + in_order(lane, lanes);
      fiber_resume(threadIdx.x);
    }
    for (unsigned lane = 1; lane < lanes; lane++) {
      require_same_site(first, first + lane);
    }
    if (threads[first].stop != AT_SHUFFLE) {
      return;
    }
    for (unsigned lane = 0; lane < WARP; lane++) {
      threads[first + lane].received = threads[first + threads[first + lane].source].given;
    }
  }
}

static void run_block(void) {
  const unsigned warps = (blockDim.x + WARP - 1) / WARP;
  do {
    for (unsigned warp = 0; warp < warps; warp++) {
      const unsigned first = in_order(warp, warps) * WARP;
      run_warp(first, blockDim.x - first < WARP ? blockDim.x - first : WARP);
    }
    for (unsigned warp = 1; warp < warps; warp++) {
      require_same_site(0, warp * WARP);
    }
  } while (threads[0].stop != AT_END);
}

/* A fiber serves as the same thread of every block. */
static void serve_as_thread(void) {
  for (;;) {
    thread *self = &threads[threadIdx.x];
    self->has_awaited_kernels = false;
    running->kernel->run(running->call);
    REQUIRE(self->copy_count == 0, "thread %u ends with copies under way", threadIdx.x);
    /* Otherwise the next kernel could overtake an earlier one. */
    REQUIRE(self->has_awaited_kernels || !running->starts_early,
            "thread %u ends before it has awaited earlier kernels", threadIdx.x);
    self->stop = AT_END;
    self->site = "the kernel's end";
    fiber_yield(threadIdx.x);
  }
}

void emulator_run(const emulated_launch *launch) {
  static unsigned fiber_count;
  for (; fiber_count < launch->threads; fiber_count++) {
    fiber_create(fiber_count, serve_as_thread);
  }
  running = launch;
  gridDim = (uint3){launch->blocks, 1, 1};
  blockDim = (uint3){launch->threads, 1, 1};
  REQUIRE(posix_memalign(&emulator_shared, 16, launch->shared_bytes) == 0, "%s", "out of memory");
  for (unsigned block = 0; block < launch->blocks; block++) {
    blockIdx.x = in_order(block, launch->blocks);
    memset(emulator_shared, junk(), launch->shared_bytes);
    run_block();
  }
  free(emulator_shared);
}
