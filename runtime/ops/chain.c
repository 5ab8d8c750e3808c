#include "ops/chain.h"

#include <string.h>

#include "core/float_bits.h"

/* The columns of a chain's table of steps. */
enum { OP, X, Y, PARAMETERS, COLUMNS = PARAMETERS + SB_MOST_PARAMETERS };

/* With these at 0 the op is of no use, so the caller forgot them. */
static const char *forgotten_options(const samebits_apply_desc *desc) {
  const bool alpha = sb_bits(desc->alpha), beta = sb_bits(desc->beta), gamma = sb_bits(desc->gamma);
  switch (desc->op) {
  case SAMEBITS_ELU:
    return beta || gamma ? NULL : "beta and gamma are 0; the usual ELU has 1 for both";
  case SAMEBITS_SOFTPLUS:
    return alpha || beta ? NULL : "alpha and beta are 0; the usual softplus has 1 and 20";
  case SAMEBITS_CELU:
    return alpha ? NULL : "alpha is 0, but CELU divides by it";
  default:
    return NULL;
  }
}

samebits_status sb_elementwise_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  SB_REFUSE_IF(forgotten_options(desc), "%s", forgotten_options(desc));
  const bool is_chain = desc->op == SAMEBITS_CHAIN;
  const samebits_tensor *steps = desc->inputs[0];
  SB_REFUSE_IF(is_chain && (steps->rank != 2 || steps->shape[0] - 1 >= SB_MOST_STEPS ||
                            steps->shape[1] < PARAMETERS || steps->shape[1] > COLUMNS),
               "steps must have 1 to %d rows of %d to %d values", SB_MOST_STEPS, PARAMETERS,
               COLUMNS);
  const sb_operand *operands = sb_signatures[desc->op].inputs;
  outputs->dtype = desc->inputs[is_chain]->dtype;
  for (size_t i = is_chain; operands[i].name; i++) {
    const samebits_tensor *input = desc->inputs[i];
    if (input) {
      SB_REFUSE_IF(input->dtype != outputs->dtype, "%s is %s, but %s is %s", operands[i].name,
                   sb_dtype_name(input->dtype), operands[is_chain].name,
                   sb_dtype_name(outputs->dtype));
      SB_TRY(sb_broadcast_shape(outputs, operands[i].name, input));
    }
  }
  return SAMEBITS_OK;
}

enum { NOT_WHOLE = 1 << 16 };

/* By its bits, since a conversion could trap. */
static int small_integer(float value) {
  const uint32_t size = sb_bits(value) & 0x7fffffff;
  const uint32_t exponent = (size >> 23) - 127;
  if (exponent > 15 || size << 9 << exponent) {
    return size ? NOT_WHOLE : 0;
  }
  const int whole = (int)(((size & 0x7fffff) | 0x800000) >> (23 - exponent));
  return size == sb_bits(value) ? whole : -whole;
}

static samebits_status read_operand(const sb_chain *chain, size_t step, const char *name,
                                    float given, uint8_t *value) {
  const int index = small_integer(given);
  SB_REFUSE_IF(index < 0 ? (size_t)-index > step
                         : index >= SB_CHAIN_INPUTS || !chain->inputs[index],
               "the %s of step %zu is neither a given input nor an earlier step", name, step);
  *value = (uint8_t)(index < 0 ? SB_CHAIN_INPUTS + (int)step + index : index);
  return SAMEBITS_OK;
}

static samebits_status read_step(const samebits_tensor *table, size_t index, sb_chain *chain) {
  float row[COLUMNS] = {0};
  for (size_t column = 0; column < table->shape[1]; column++) {
    const ptrdiff_t at =
        (ptrdiff_t)index * table->strides[0] + (ptrdiff_t)column * table->strides[1];
    memcpy(&row[column], (const float *)table->data + at, sizeof *row);
  }
  const size_t op = (size_t)small_integer(row[OP]);
  SB_REFUSE_IF(!sb_op_is(op, SB_ELEMENTWISE), "the op of step %zu is not an elementwise one",
               index);
  const sb_operation *record = &sb_operations[op];
  const size_t dtype = chain->inputs[0]->dtype;
  SB_REFUSE_IF(!(sb_signatures[op].inputs->dtypes >> dtype & 1),
               "step %zu is %s, which does not take %s", index, record->name, sb_dtype_name(dtype));
  const bool has_y = record->kind == SB_BINARY;
  for (size_t column = Y; column < COLUMNS; column++) {
    const bool is_read = column == Y ? has_y : column - PARAMETERS < record->parameters;
    SB_REFUSE_IF(!is_read && sb_bits(row[column]),
                 "steps[%zu, %zu] is set, but %s does not read it", index, column, record->name);
  }
  sb_chain_step *step = &chain->steps[index];
  step->op = (uint16_t)op;
  memcpy(step->parameters, row + PARAMETERS, sizeof step->parameters);
  SB_TRY(read_operand(chain, index, "x", row[X], &step->x));
  return read_operand(chain, index, "y", row[has_y ? Y : X], &step->y);
}

samebits_status sb_read_chain(const samebits_apply_desc *desc, sb_chain *chain) {
  if (desc->op != SAMEBITS_CHAIN) {
    const bool has_y = desc->inputs[1] != NULL;
    chain->inputs = desc->inputs;
    chain->input_count = has_y ? 2 : 1;
    chain->step_count = 1;
    chain->steps[0] =
        (sb_chain_step){(uint16_t)desc->op, 0, has_y, {desc->alpha, desc->beta, desc->gamma}};
    return SAMEBITS_OK;
  }
  chain->inputs = desc->inputs + 1;
  chain->input_count = SB_CHAIN_INPUTS;
  while (!chain->inputs[chain->input_count - 1]) {
    chain->input_count--;
  }
  chain->step_count = desc->inputs[0]->shape[0];
  for (size_t index = 0; index < chain->step_count; index++) {
    SB_TRY(read_step(desc->inputs[0], index, chain));
  }
  return SAMEBITS_OK;
}
