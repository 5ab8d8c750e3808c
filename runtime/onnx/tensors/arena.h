/* The memory of one run at a time: a slot for each of the model's values, and blocks that are used
 * again once nothing refers to them. Shapes can change at every run, so nothing is planned. */
#ifndef OX_ARENA_H
#define OX_ARENA_H

#include "onnx/tensors/tensor.h"

enum { OX_SIZE_CLASSES = 128 };

/* Where freed outputs wait for a model's next run. It lasts until the model and they are gone. */
typedef struct ox_returns ox_returns;

typedef struct {
  ox_block *temporaries; /* newest first */
  ox_block *unused[OX_SIZE_CLASSES];
  uint64_t bytes, limit; /* in use */
  size_t runs;
  size_t slot_count;
  ox_tensor slots[];
} ox_arena;

ox_arena *ox_arena_create(ox_run *run, size_t slot_count);
void ox_arena_free(ox_arena *arena);
/* Drops every reference, after a failure. */
void ox_arena_clear(ox_arena *arena);
/* Frees the unused blocks that this many runs have not needed. */
void ox_arena_trim(ox_arena *arena, size_t idle_runs);

/* Temporary, and aligned to a cache line. */
void *ox_allocate(ox_run *run, uint64_t bytes, ox_block **block);
/* A slot keeps its tensor's memory until it is given another. */
void ox_assign(ox_arena *arena, size_t slot, ox_tensor x);
/* It keeps its tensors' memory for as long as it lasts. */
ox_tensor ox_new_sequence(ox_run *run, const ox_tensor *items, size_t count);
/* Whether one slot, or the list of temporaries, has the only reference to x's memory. */
bool ox_is_unshared(ox_tensor x);

/* For an operator with a long loop: ends the temporaries that were allocated after the mark. */
const ox_block *ox_mark(const ox_run *run);
void ox_release(ox_run *run, const ox_block *mark);

ox_returns *ox_returns_create(ox_run *run);
void ox_returns_close(ox_returns *returns);
void ox_take_returns(ox_arena *arena, ox_returns *returns);
/* Whether x is dense and fills most of a block that is not shared. */
bool ox_can_hand_over(ox_tensor x);
/* Empties the slot of such a tensor, and makes its memory the user's. */
void *ox_hand_over(ox_arena *arena, size_t slot, ox_returns *returns);

#endif
