#include <stdatomic.h>
#include <stdlib.h>

#include "onnx/graph.h"

/* Blocks are rounded up and used again, which would hide stray accesses from AddressSanitizer. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

enum {
  LINE = 64,
  CLASSES_PER_DOUBLING = 4,
  LARGER_CLASSES = 8 /* a request may take a block of up to four times its size */
};

/* It fills the cache line before its data. */
struct ox_block {
  void *allocation;
  ox_block *next; /* in the one list that has it: temporary, unused or returned */
  ox_returns *returns;
  size_t references, size_class, last_run;
  size_t items; /* of a sequence */
};

struct ox_returns {
  _Atomic(ox_block *) blocks;
  atomic_size_t holders;
  atomic_bool closed;
};

static uint64_t class_bytes(size_t size_class) {
  return (uint64_t)(CLASSES_PER_DOUBLING + size_class % CLASSES_PER_DOUBLING) * LINE
         << size_class / CLASSES_PER_DOUBLING;
}

static size_t class_of(uint64_t bytes) {
  size_t size_class = 0;
  while (class_bytes(size_class + CLASSES_PER_DOUBLING) <= bytes) {
    size_class += CLASSES_PER_DOUBLING;
  }
  while (class_bytes(size_class) < bytes) {
    size_class++;
  }
  return size_class;
}

static void *data_of(ox_block *block) { return (char *)block + LINE; }

static ox_block *find_block(ox_run *run, size_t size_class) {
  for (size_t i = size_class; i <= size_class + LARGER_CLASSES; i++) {
    ox_block *block = run->arena->unused[i];
    if (block) {
      run->arena->unused[i] = block->next;
      return block;
    }
  }
  const uint64_t bytes = class_bytes(size_class) + LINE + LINE;
  char *allocation = ox_allocated(run, bytes <= PTRDIFF_MAX ? malloc((size_t)bytes) : NULL);
  ox_block *block = (void *)(allocation + LINE - (uintptr_t)allocation % LINE);
  *block = (ox_block){.allocation = allocation, .size_class = size_class};
  return block;
}

void *ox_allocate(ox_run *run, uint64_t bytes, ox_block **block) {
  ox_arena *arena = run->arena;
  if (bytes > arena->limit || arena->bytes + bytes > arena->limit) {
    ox_fail(run, SAMEBITS_OUT_OF_MEMORY, "tensors would take more than the limit of %llu MiB",
            (unsigned long long)(arena->limit >> 20));
  }
  ox_block *found = find_block(run, class_of(bytes));
  found->references = 1;
  found->next = arena->temporaries;
  arena->temporaries = *block = found;
  arena->bytes += class_bytes(found->size_class);
  ASAN_POISON_MEMORY_REGION(data_of(found), (size_t)class_bytes(found->size_class));
  ASAN_UNPOISON_MEMORY_REGION(data_of(found), (size_t)bytes);
  return data_of(found);
}

static void keep_unused(ox_arena *arena, ox_block *block) {
  ASAN_POISON_MEMORY_REGION(data_of(block), (size_t)class_bytes(block->size_class));
  block->last_run = arena->runs;
  block->next = arena->unused[block->size_class];
  arena->unused[block->size_class] = block;
}

static void drop(ox_arena *arena, ox_block *block) {
  if (block && --block->references == 0) {
    for (const ox_tensor *items = data_of(block); block->items;) {
      drop(arena, items[--block->items].block);
    }
    arena->bytes -= class_bytes(block->size_class);
    keep_unused(arena, block);
  }
}

void ox_assign(ox_arena *arena, size_t slot, ox_tensor x) {
  if (x.block) {
    x.block->references++;
  }
  drop(arena, arena->slots[slot].block);
  arena->slots[slot] = x;
}

ox_tensor ox_new_sequence(ox_run *run, const ox_tensor *items, size_t count) {
  ox_tensor sequence = ox_view(run, NULL, OX_SEQUENCE, OX_SHAPE(count));
  ox_tensor *kept = sequence.data =
      ox_allocate(run, (uint64_t)count * sizeof *kept, &sequence.block);
  for (size_t i = 0; i < count; sequence.block->items = ++i) {
    OX_REQUIRE(run, items[i].type == items->type && ox_bytes(items->type),
               "a sequence's items should be tensors of one type");
    kept[i] = items[i];
    if (items[i].block) {
      items[i].block->references++;
    }
  }
  return sequence;
}

bool ox_is_unshared(ox_tensor x) { return x.block && x.block->references == 1; }

static void release(ox_arena *arena, const ox_block *mark) {
  while (arena->temporaries != mark) {
    ox_block *block = arena->temporaries;
    arena->temporaries = block->next;
    drop(arena, block);
  }
}

const ox_block *ox_mark(const ox_run *run) { return run->arena->temporaries; }

void ox_release(ox_run *run, const ox_block *mark) { release(run->arena, mark); }

ox_arena *ox_arena_create(ox_run *run, size_t slot_count) {
  ox_arena *arena = ox_allocated(run, calloc(1, sizeof *arena + slot_count * sizeof(ox_tensor)));
  arena->slot_count = slot_count;
  arena->limit = OX_MAX_BYTES;
  return arena;
}

void ox_arena_clear(ox_arena *arena) {
  release(arena, NULL);
  for (size_t i = 0; i < arena->slot_count; i++) {
    if (arena->slots[i].type) {
      ox_assign(arena, i, OX_NONE);
    }
  }
}

static void free_blocks(ox_block *block) {
  while (block) {
    void *allocation = block->allocation;
    block = block->next;
    free(allocation);
  }
}

void ox_arena_trim(ox_arena *arena, size_t idle_runs) {
  for (size_t i = 0; i < OX_SIZE_CLASSES; i++) {
    ox_block **link = &arena->unused[i]; /* the most recently used come first */
    while (*link && arena->runs - (*link)->last_run < idle_runs) {
      link = &(*link)->next;
    }
    free_blocks(*link);
    *link = NULL;
  }
}

void ox_arena_free(ox_arena *arena) {
  if (arena) {
    ox_arena_clear(arena);
    ox_arena_trim(arena, 0);
    free(arena);
  }
}

/* ---- Outputs. Fresh memory costs a page fault for each page, so freed ones are used again. */

ox_returns *ox_returns_create(ox_run *run) {
  ox_returns *returns = ox_allocated(run, malloc(sizeof *returns));
  atomic_init(&returns->blocks, NULL);
  atomic_init(&returns->holders, 1);
  atomic_init(&returns->closed, false);
  return returns;
}

static void stop_holding(ox_returns *returns) {
  if (atomic_load(&returns->closed)) {
    free_blocks(atomic_exchange(&returns->blocks, NULL));
  }
  if (atomic_fetch_sub(&returns->holders, 1) == 1) {
    free(returns);
  }
}

void ox_returns_close(ox_returns *returns) {
  if (returns) {
    atomic_store(&returns->closed, true);
    stop_holding(returns);
  }
}

void ox_take_returns(ox_arena *arena, ox_returns *returns) {
  for (ox_block *block = atomic_exchange(&returns->blocks, NULL), *next; block; block = next) {
    next = block->next;
    keep_unused(arena, block);
  }
}

bool ox_can_hand_over(ox_tensor x) {
  return ox_is_unshared(x) && ox_is_dense(x) && x.data == data_of(x.block) &&
         x.block->size_class <= class_of((uint64_t)ox_count(x) * ox_bytes(x.type)) + LARGER_CLASSES;
}

void *ox_hand_over(ox_arena *arena, size_t slot, ox_returns *returns) {
  ox_block *block = arena->slots[slot].block;
  arena->slots[slot] = OX_NONE;
  arena->bytes -= class_bytes(block->size_class);
  block->returns = returns;
  atomic_fetch_add(&returns->holders, 1);
  return data_of(block);
}

void samebits_onnx_free(void *data) {
  if (data) {
    ox_block *block = (void *)((char *)data - LINE);
    ox_returns *returns = block->returns;
    ox_block *first = atomic_load(&returns->blocks);
    do {
      block->next = first;
    } while (!atomic_compare_exchange_weak(&returns->blocks, &first, block));
    stop_holding(returns);
  }
}
