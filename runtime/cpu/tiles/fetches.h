/* Memory that will be wanted soon, shared out among the tiles that run until then. Each prefetches
 * a little in every turn of its loop, so that the arithmetic hides the wait. */
#ifndef SB_FETCHES_H
#define SB_FETCHES_H

#include "cpu/kernels.h"
#include "tuning.h"

/* `count` rows of so many bytes, `stride` bytes apart. */
typedef struct {
  uintptr_t first;
  size_t count, bytes, stride;
} sb_far_rows;

static inline sb_far_rows sb_rows_at(const float *first, size_t count, size_t floats,
                                     size_t stride) {
  return (sb_far_rows){(uintptr_t)first, count, floats * sizeof(float), stride * sizeof(float)};
}

enum { SB_MOST_FETCHED = 2 };

/* A zeroed one is empty. */
typedef struct {
  sb_far_rows parts[SB_MOST_FETCHED]; /* the last goes first */
  size_t steps[SB_MOST_FETCHED];
  size_t left, done; /* parts; and bytes of the present row */
} sb_fetches;

void sb_add_fetch(sb_fetches *self, sb_far_rows rows);

/* Spreads what was added over that many calls, of about so many turns each. */
void sb_pace_fetches(sb_fetches *self, size_t calls, size_t turns);

/* The share of a call of so many turns. If nothing is left, it prefetches `idle` over and over. */
static inline sb_ahead sb_next_fetch(sb_fetches *self, size_t turns, const void *idle) {
  if (!self->left) {
    return (sb_ahead){(uintptr_t)idle, 0};
  }
  sb_far_rows *rows = &self->parts[self->left - 1];
  const sb_ahead ahead = {rows->first + self->done, self->steps[self->left - 1]};
  self->done += ahead.step * turns;
  if (self->done >= rows->bytes) {
    self->done = 0;
    rows->first += rows->stride;
    self->left -= --rows->count == 0;
  }
  return ahead;
}

#endif
