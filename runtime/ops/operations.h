/* What validation and planning know of each samebits_op, for any device. gen/operations/ has
 * the records, and generated/operations.c the table. Ask here: an op's number says nothing. */
#ifndef SB_OPERATIONS_H
#define SB_OPERATIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The kinds of op. Combine them with |. */
enum {
  SB_UNARY = 1,  /* elementwise, of x */
  SB_BINARY = 2, /* elementwise, of x and y */
  SB_ROWWISE = 4,
  SB_POOLING = 8,
  SB_TENSOR = 16,     /* only samebits_apply() takes it */
  SB_PARAMETRIC = 32, /* elementwise, of x and some numbers */
  SB_ELEMENTWISE = SB_UNARY | SB_BINARY | SB_PARAMETRIC
};

enum { SB_MOST_PARAMETERS = 3 }; /* alpha, beta and gamma */

/* Which positions of a pooling window are in its count. */
typedef enum { SB_COUNT_NOTHING, SB_COUNT_INPUT, SB_COUNT_INPUT_AND_PADDING } sb_counted;

typedef struct {
  const char *name;    /* in lower case */
  unsigned kind;       /* 0 where no op has the number */
  bool has_polynomial; /* so it costs much more than a copy */
  bool commutes;
  bool reduces;      /* a row gives one value */
  bool takes_weight; /* and a bias */
  bool takes_epsilon;
  uint8_t parameters; /* how many a parametric op reads */
  /* As an activation, without and with a residual: the elementwise ops that follow the product, up
   * to SAMEBITS_IDENTITY. Their y is the residual. */
  uint16_t epilogues[2][3];
  uint32_t padding_bits; /* in pooling, the float that stands outside the input */
  sb_counted counted;
} sb_operation;

/* Indexed by op, below sb_op_limit. */
extern const sb_operation sb_operations[];
extern const size_t sb_op_limit;

/* `op` may be any number. */
static inline bool sb_op_is(size_t op, unsigned kinds) {
  return op < sb_op_limit && (sb_operations[op].kind & kinds) != 0;
}

#ifdef __cplusplus
}
#endif

#endif
