/* What the attention operators of both domains share. */
#ifndef OX_ATTENTION_H
#define OX_ATTENTION_H

#include "onnx/operator.h"

enum { OX_UNBOUNDED = -1 };

typedef struct {
  ox_tensor q, k, v;    /* float32 [batch, heads, positions, size] */
  ox_tensor bias, mask; /* float32 and bool; each is absent or broadcasts to the scores */
  float scale;          /* 0 is 1 / sqrt(size) */
  float soft_cap;

  /* A query sees this many keys on each side of its position, or OX_UNBOUNDED. */
  int64_t before, after;
  int64_t position; /* the first query's */
  /* For each sequence, or NULL: in place of `position`, and how many of its keys are not padding.
   */
  const int64_t *positions, *lengths;
} ox_attention;

/* ---- attention.c ---- */

/* [batch, heads, queries, size] */
ox_tensor ox_attend(ox_run *run, ox_attention a);
/* Between [batch, positions, heads * size] and [batch, heads, positions, size]. */
ox_tensor ox_split_heads(ox_run *run, ox_tensor x, int64_t heads);
ox_tensor ox_join_heads(ox_run *run, ox_tensor x);
/* New keys or values, rounded as the node's cache will hold them, so that decoding from a cache has
 * the bits of a whole run. They follow `past`, unless it is absent. */
ox_tensor ox_cached(ox_run *run, ox_tensor past, ox_tensor x);

/* ---- rotary.c ---- */

/* Turns the first pairs of each row of x [batch, heads, positions, size]. The two tables, which are
 * this input and the next, have a row for each value in `positions` [batch, positions]. Without
 * those, they are [batch, positions, pairs] themselves. */
ox_tensor ox_rotate(ox_run *run, ox_tensor x, size_t cosines, ox_tensor positions,
                    bool interleaved);
/* [batch, count], counting up from each sequence's first. */
ox_tensor ox_positions_from(ox_run *run, ox_list firsts, size_t count);

#endif
