#include "onnx/operators/chains.h"

#include <string.h>

int ox_add_input(ox_chain *self, ox_tensor x) {
  for (size_t i = 0; i < self->input_count; i++) {
    const ox_tensor *known = &self->inputs[i];
    if (known->data == x.data && ox_same_shape(*known, x) &&
        memcmp(known->strides, x.strides, x.rank * sizeof *x.strides) == 0) {
      return (int)i;
    }
  }
  self->inputs[self->input_count] = x;
  return (int)self->input_count++;
}

int ox_add_parametric(ox_chain *self, int op, int x, float alpha, float beta, float gamma) {
  const int here = (int)self->step_count++;
  const float step[] = {(float)op, (float)(x < 0 ? ~x - here : x), 0, alpha, beta, gamma};
  memcpy(self->steps[here], step, sizeof step);
  return ~here;
}

int ox_add_unary(ox_chain *self, int op, int x) { return ox_add_parametric(self, op, x, 0, 0, 0); }

int ox_add_binary(ox_chain *self, int op, int x, int y) {
  const int here = ~ox_add_unary(self, op, x);
  self->steps[here][2] = (float)(y < 0 ? ~y - here : y);
  return ~here;
}

int ox_add_by_real(ox_run *run, ox_chain *self, int op, int x, float y) {
  return ox_add_binary(self, op, x, ox_add_input(self, ox_real_tensor(run, y)));
}

static bool takes_float64(int op) {
  return (op >= SAMEBITS_ADD && op <= SAMEBITS_DIVIDE) || op == SAMEBITS_SQRT ||
         op == SAMEBITS_EXP || op == SAMEBITS_LOG || op == SAMEBITS_SIN || op == SAMEBITS_COS;
}

ox_tensor ox_run_chain(ox_run *run, ox_chain *self, ox_tensor out) {
  samebits_tensor tensors[1 + OX_CHAIN_INPUTS] = {
      {self->steps, SAMEBITS_FLOAT32, 2, {self->step_count, 6}, {6, 1}}};
  samebits_apply_desc desc = {.size = sizeof desc, .op = SAMEBITS_CHAIN, .inputs = {tensors}};
  ox_broadcast(run, self->inputs, self->input_count);
  for (size_t i = 0; i < self->input_count; i++) {
    tensors[1 + i] = ox_for_core(run, self->inputs[i]);
    desc.inputs[1 + i] = &tensors[1 + i];
  }
  out = out.type ? out : ox_new_result(run, self->inputs->type, self->inputs, self->input_count);
  const samebits_tensor result = ox_for_core(run, out);
  desc.outputs[0] = &result;
  ox_check(run, samebits_apply(run->context, &desc));
  return out;
}

/* The core has few float64 ops, but these others round nothing. */
static ox_tensor exact_float64(ox_run *run, int op, ox_tensor x, ox_tensor y) {
  if (op == SAMEBITS_NEGATE || op == SAMEBITS_ABS) {
    x.type = OX_INT64;
    x = op == SAMEBITS_ABS ? ox_by_int(run, OX_AND, x, INT64_MAX)
                           : ox_by_int(run, OX_XOR, x, INT64_MIN);
    x.type = OX_FLOAT64;
    return x;
  }
  OX_SUPPORT(run, op == SAMEBITS_MINIMUM || op == SAMEBITS_MAXIMUM,
             "type float64 is not supported");
  const ox_tensor takes_x = ox_exact(run, op == SAMEBITS_MINIMUM ? OX_LESS : OX_GREATER, x, y);
  return ox_where(run, ox_exact(run, OX_EQUAL, x, x), ox_where(run, takes_x, x, y), x);
}

ox_tensor ox_binary(ox_run *run, int op, ox_tensor x, ox_tensor y) {
  if (op >= OX_EQUAL || !ox_is_float(x.type)) {
    return ox_exact(run, op, x, y);
  }
  ox_require_same_type(run, x, y);
  if (x.type == OX_FLOAT64 && !takes_float64(op)) {
    return exact_float64(run, op, x, y);
  }
  ox_chain steps;
  steps.input_count = steps.step_count = 0;
  const int first = ox_add_input(&steps, x);
  ox_add_binary(&steps, op, first, y.type ? ox_add_input(&steps, y) : 0);
  return ox_run_chain(run, &steps, OX_NONE);
}

ox_tensor ox_unary(ox_run *run, int op, ox_tensor x) { return ox_binary(run, op, x, OX_NONE); }

ox_tensor ox_by_real(ox_run *run, int op, ox_tensor x, float y) {
  return ox_binary(run, op, x, ox_cast(run, ox_real_tensor(run, y), x.type));
}

ox_tensor ox_by_int(ox_run *run, int op, ox_tensor x, int64_t y) {
  return ox_binary(run, op, x, ox_cast(run, ox_int_tensor(run, y), x.type));
}
