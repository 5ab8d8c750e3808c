/* The operands and options of each op of samebits_apply(). gen/operations/ has the records, and
 * generated/signatures.c these tables. Each list ends with a NULL name. */
#ifndef SB_SIGNATURES_H
#define SB_SIGNATURES_H

#include <stdbool.h>

#include "ops/dtypes.h"

/* A family's sb_<family>_outputs(). It checks the inputs' shapes and the options, and sets the rank
 * and shape of every output of the op. Each arrives zeroed, but for its record's first dtype.
 * Inputs are present unless optional, and have a valid rank and a dtype of their record's.
 * It must read neither desc->outputs nor an input's data or strides. */
typedef samebits_status sb_family_outputs(const samebits_apply_desc *desc,
                                          samebits_tensor *outputs);

typedef struct {
  const char *name;
  unsigned dtypes; /* a bit for each */
  uint8_t first_dtype;
  bool optional, in_place;
} sb_operand;

/* As OPTION_TYPES in gen/operations/records.py. A count is that of the option after it. */
typedef enum {
  SB_OPTION_SIZE,
  SB_OPTION_FLAG,
  SB_OPTION_CHOICE,
  SB_OPTION_AXES,
  SB_OPTION_COUNT,
  SB_OPTION_INTEGER,
  SB_OPTION_BITS,
  SB_OPTION_DOUBLE,
  SB_OPTION_FLOAT,
  SB_OPTION_MAGNITUDE
} sb_option_type;

typedef struct {
  const char *name;
  uint16_t offset, bytes; /* of the whole field */
  sb_option_type type;
  unsigned length;          /* 0 unless it is an array */
  unsigned limit;           /* a choice, dtype or count is below this */
  const char *const *names; /* of the choices or dtypes */
} sb_option;

typedef struct {
  sb_family_outputs *describe; /* NULL if samebits_apply() does not take the op */
  const sb_operand *inputs, *outputs;
  uint64_t options;     /* a bit for each of sb_options that the op reads */
  bool axes_have_lists; /* array options have a value for each of the axes, in ascending order */
} sb_signature;

extern const sb_option sb_options[];
extern const sb_signature sb_signatures[]; /* by op, below sb_op_limit */

#endif
