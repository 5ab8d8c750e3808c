/* The checks of samebits_apply(), for any device. What the records say is checked once, in apply.c.
 * A family checks the rest, in the file of its name. */
#ifndef SB_APPLY_H
#define SB_APPLY_H

#include "core/checks.h"
#include "ops/operations.h"
#include "ops/shapes.h"
#include "ops/tensors.h"

/* A family's sb_<family>_outputs(). It checks the inputs' shapes and the options, and sets the rank
 * and shape of every output of the op. Each arrives zeroed, but for its record's first dtype.
 * Inputs are present unless optional, and have a valid rank and a dtype of their record's.
 * It must read neither desc->outputs nor an input's data or strides. */
typedef samebits_status sb_family_outputs(const samebits_apply_desc *desc,
                                          samebits_tensor *outputs);

/* Every check of samebits_apply(). `empty` is set if no output has elements. */
samebits_status sb_check_apply(const samebits_apply_desc *desc, bool *empty);

/* ---- For families */

/* Gives `out` the rank and shape of `like`. */
void sb_copy_shape(samebits_tensor *out, const samebits_tensor *like);

/* Widens out's shape by NumPy's rule, so that the input of that name broadcasts to it. */
samebits_status sb_broadcast_shape(samebits_tensor *out, const char *name,
                                   const samebits_tensor *input);

/* Checks that desc->axis, or any option like it, is one of `rank` axes. */
samebits_status sb_check_axis(int64_t axis, size_t rank);

static inline size_t sb_axis_index(int64_t axis, size_t rank) {
  return (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
}

/* ---- The records, in generated/signatures.c. Each list ends with a NULL name. */

typedef struct {
  const char *name;
  unsigned dtypes; /* a bit for each */
  uint8_t first_dtype;
  bool optional, in_place;
} sb_operand;

typedef struct {
  const char *name;
  uint16_t offset, bytes;
  enum { SB_OPTION_ANY, SB_OPTION_BELOW, SB_OPTION_AXES, SB_OPTION_MAGNITUDE } check;
  unsigned limit; /* for SB_OPTION_BELOW */
} sb_option;

typedef struct {
  sb_family_outputs *describe; /* NULL if samebits_apply() does not take the op */
  const sb_operand *inputs, *outputs;
  uint64_t options; /* a bit for each of sb_options that the op reads */
} sb_signature;

extern const sb_option sb_options[];
extern const sb_signature sb_signatures[]; /* by op, below sb_op_limit */

/* The outputs of a call that is valid but for its memory and desc->outputs, with dense strides.
 * `outputs` has room for SAMEBITS_MAX_OUTPUTS, and `count` receives how many the op has. */
samebits_status sb_describe_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs,
                                    size_t *count);

#endif
