/* A call of the elementwise family as a list of steps, for any device. A single op is one step. */
#ifndef SB_CHAIN_H
#define SB_CHAIN_H

#include "ops/apply.h"

enum { SB_CHAIN_INPUTS = SAMEBITS_MAX_INPUTS - 1, SB_MOST_STEPS = 64 };

/* Value i is input i below SB_CHAIN_INPUTS, and from there on the result of each step in turn. */
typedef struct {
  uint16_t op;
  uint8_t x, y; /* values; an op of one operand has x in both */
  float parameters[SB_MOST_PARAMETERS];
} sb_chain_step;

typedef struct {
  const samebits_tensor *const *inputs; /* any may be NULL, if no step reads it */
  size_t input_count, step_count;
  sb_chain_step steps[SB_MOST_STEPS];
} sb_chain;

/* For a call that has passed sb_check_apply(). A chain's steps must be in the host's memory. */
samebits_status sb_read_chain(const samebits_apply_desc *desc, sb_chain *chain);

#endif
