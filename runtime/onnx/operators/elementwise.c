/* Elementwise arithmetic. A node is one or more steps of a chain, which the core runs in one pass.
 * The chain goes on through the nodes that follow, for as long as nothing else reads what they pass
 * along. The core gives a chain the bits of its separate steps. */
#include <string.h>

#include "onnx/operators/chains.h"

enum { NODE_STEPS = 4, NODE_INPUTS = 3 }; /* the most that one node adds */
/* The variants that are not one op of the core. */
enum { GELU = 2000, HARD_SIGMOID, MOD, SELU, SOFTSIGN, SWISH };

static float clip_bound(ox_run *run, bool upper) {
  const float widest = ox_infinite(!upper);
  return ox_input_real(run, 1 + upper, ox_real(run, upper ? "max" : "min", widest));
}

static int op_of_node(ox_run *run) {
  switch (ox_variant(run)) {
  case GELU:
    return ox_choice(run, "approximate", "none tanh") ? SAMEBITS_GELU_TANH : SAMEBITS_GELU;
  case MOD:
    return ox_int(run, "fmod", 0) ? SAMEBITS_FMOD : SAMEBITS_REMAINDER;
  default:
    return ox_variant(run);
  }
}

static bool has_y(const ox_node *node) { return node->op->most_inputs == 2; }

/* Each node's recipe in float32. */
static int add_node(ox_run *run, ox_chain *self, int x, int y) {
  const int op = op_of_node(run);
  switch (op) {
  case SAMEBITS_CLIP:
    return ox_add_parametric(self, op, x, clip_bound(run, false), clip_bound(run, true), 0);
  case SAMEBITS_LEAKY_RELU:
    return ox_add_parametric(self, op, x, ox_real(run, "alpha", 0.01F), 0, 0);
  case SAMEBITS_CELU:
    return ox_add_parametric(self, op, x, ox_real(run, "alpha", 1), 0, 0);
  case SAMEBITS_ELU:
    return ox_add_parametric(self, op, x, ox_real(run, "alpha", 1), 1, 1);
  case SELU:
    return ox_add_parametric(self, SAMEBITS_ELU, x, ox_real(run, "alpha", 1.67326319F),
                             ox_real(run, "gamma", 1.05070102F), 1);
  case SAMEBITS_SOFTPLUS:
    return ox_add_parametric(self, op, x, 1, 20, 0);
  case SAMEBITS_GELU: /* GeGLU's too, whose second input is not y */
  case SAMEBITS_GELU_TANH:
    return ox_add_unary(self, op, x);
  case HARD_SIGMOID:
    y = ox_add_by_real(run, self, SAMEBITS_MULTIPLY, x, ox_real(run, "alpha", 0.2F));
    y = ox_add_by_real(run, self, SAMEBITS_ADD, y, ox_real(run, "beta", 0.5F));
    return ox_add_parametric(self, SAMEBITS_CLIP, y, 0, 1, 0);
  case SOFTSIGN:
    y = ox_add_by_real(run, self, SAMEBITS_ADD, ox_add_unary(self, SAMEBITS_ABS, x), 1);
    return ox_add_binary(self, SAMEBITS_DIVIDE, x, y);
  case SWISH:
    y = ox_add_by_real(run, self, SAMEBITS_MULTIPLY, x, ox_real(run, "alpha", 1));
    return ox_add_binary(self, SAMEBITS_MULTIPLY, x, ox_add_unary(self, SAMEBITS_SIGMOID, y));
  default:
    return has_y(run->node) ? ox_add_binary(self, op, x, y) : ox_add_unary(self, op, x);
  }
}

static void elementwise(ox_run *run);

/* What the follower takes besides this node's result, or OX_NONE. */
static ox_tensor other_operand(const ox_run *run, const ox_node *next) {
  const ox_value *other =
      next->input_count == 2 ? next->inputs[next->inputs[0] == run->node->outputs[0]] : NULL;
  return other ? ox_value_of(run, other) : OX_NONE;
}

/* The follower, if it is elementwise and takes this node's result as x or y. */
static const ox_node *elementwise_follower(const ox_run *run) {
  const ox_node *next = ox_follower(run);
  return next && next->op->run == elementwise && next->output_count == 1 && next->input_count &&
                 (next->inputs[0] == run->node->outputs[0] || has_y(next))
             ? next
             : NULL;
}

static bool fits_within(ox_tensor x, ox_tensor whole) {
  bool fits = x.type == OX_FLOAT32 && x.rank <= whole.rank;
  for (size_t i = 1; fits && i <= x.rank; i++) {
    fits = x.shape[x.rank - i] == 1 || x.shape[x.rank - i] == whole.shape[whole.rank - i];
  }
  return fits;
}

/* An input that nothing will read again, and that is laid out as a new result could be. */
static ox_tensor spent_input(const ox_run *run, ox_tensor whole) {
  for (const ox_node *node = run->step; run->desc && run->model->optimized; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      const ox_value *value = node->inputs[i];
      const ox_tensor x = value && value->last_reader == node ? ox_value_of(run, value) : OX_NONE;
      size_t order[OX_MAX_RANK];
      ox_memory_order(x, order);
      if (x.type == OX_FLOAT32 && ox_is_unshared(x) && ox_same_shape(x, whole) &&
          ox_is_dense(ox_permute(x, order))) {
        return x;
      }
    }
    if (node == run->node) {
      break;
    }
  }
  return OX_NONE;
}

static ox_tensor run_float32(ox_run *run, ox_tensor x, ox_tensor y) {
  ox_tensor whole[] = {x, y};
  ox_broadcast(run, whole, 2);
  ox_chain steps;
  steps.input_count = steps.step_count = 0;
  const int first = ox_add_input(&steps, x);
  int last = add_node(run, &steps, first, y.type ? ox_add_input(&steps, y) : 0);
  for (const ox_node *next; (next = elementwise_follower(run)) != NULL;) {
    const ox_tensor other = has_y(next) ? other_operand(run, next) : OX_NONE;
    if (steps.step_count + NODE_STEPS > OX_CHAIN_STEPS ||
        steps.input_count + NODE_INPUTS > OX_CHAIN_INPUTS ||
        (has_y(next) && !fits_within(other, *whole))) {
      break;
    }
    const bool is_x = next->inputs[0] == run->node->outputs[0];
    const int operand = other.type ? ox_add_input(&steps, other) : 0;
    ox_absorb(run);
    last = add_node(run, &steps, is_x ? last : operand, is_x ? operand : last);
  }
  return ox_run_chain(run, &steps, spent_input(run, *whole));
}

/* Pow's exponent can have any type. An integer to a float's power is worked out in float32. */
static ox_tensor mixed_power(ox_run *run, ox_tensor x, ox_tensor y) {
  if (x.type == OX_FLOAT64) {
    const ox_tensor square = ox_binary(run, SAMEBITS_MULTIPLY, x, x);
    const ox_tensor squares = ox_by_int(run, OX_EQUAL, y, 2);
    const ox_tensor known = ox_binary(run, OX_OR, squares, ox_by_int(run, OX_EQUAL, y, 3));
    OX_SUPPORT(run, !memchr(ox_dense(run, known).data, 0, ox_count(known)),
               "float64 is supported only to the power of 2 or 3");
    return ox_where(run, squares, square, ox_binary(run, SAMEBITS_MULTIPLY, square, x));
  }
  const ox_type type = ox_is_float(x.type) || ox_is_float(y.type) ? OX_FLOAT32 : OX_INT64;
  return ox_cast(
      run, ox_binary(run, SAMEBITS_SCALAR_POWER, ox_cast(run, x, type), ox_cast(run, y, type)),
      x.type);
}

static ox_tensor clip_exactly(ox_run *run, ox_tensor x) {
  for (size_t upper = 0; upper < 2; upper++) {
    const int op = upper ? SAMEBITS_MINIMUM : SAMEBITS_MAXIMUM;
    x = ox_has(run, 1 + upper)
            ? ox_binary(run, op, x, ox_reshape(run, ox_input(run, 1 + upper), 0, NULL))
        : ox_find_attribute(run, upper ? "max" : "min", OX_REAL)
            ? ox_by_real(run, op, x, clip_bound(run, upper))
            : x;
  }
  return x;
}

static void elementwise(ox_run *run) {
  const int op = op_of_node(run);
  const bool is_power = op == SAMEBITS_SCALAR_POWER;
  ox_require_same_type(run, ox_input(run, 0),
                       has_y(run->node) && !is_power ? ox_input(run, 1) : OX_NONE);
  const ox_tensor x = ox_widened(run, 0);
  const ox_tensor y = !has_y(run->node) ? OX_NONE
                      : is_power        ? ox_input(run, 1)
                                        : ox_widened(run, 1);
  OX_SUPPORT(run, x.type == OX_FLOAT32 || op < GELU, "type %s is not supported", ox_name(x.type));
  ox_output(run, 0,
            x.type == OX_FLOAT32  ? run_float32(run, x, ox_cast(run, y, OX_FLOAT32))
            : is_power            ? mixed_power(run, x, y)
            : op == SAMEBITS_CLIP ? clip_exactly(run, x)
                                  : ox_binary(run, op, x, y));
}

/* Sum, Min and Max, and with variant 0 Mean, from left to right. */
static void variadic(ox_run *run) {
  const size_t count = run->node->input_count;
  ox_tensor y = ox_widened(run, 0);
  for (size_t i = 1; i < count; i++) {
    y = ox_binary(run, ox_variant(run) ? ox_variant(run) : SAMEBITS_ADD, y, ox_widened(run, i));
  }
  ox_output(run, 0, ox_variant(run) ? y : ox_by_int(run, SAMEBITS_DIVIDE, y, (int64_t)count));
}

/* GeGLU and SwiGLU. */
static void gated(ox_run *run) {
  ox_chain steps = {.input_count = 0};
  const ox_tensor gate = ox_float(run, 0);
  ox_require_shape(run, ox_input(run, 1), gate.rank, gate.shape);
  const int opened = add_node(run, &steps, ox_add_input(&steps, gate), 0);
  ox_add_binary(&steps, SAMEBITS_MULTIPLY, opened, ox_add_input(&steps, ox_float(run, 1)));
  ox_output(run, 0, ox_run_chain(run, &steps, OX_NONE));
}

static void thresholded_relu(ox_run *run) {
  const ox_tensor x = ox_widened(run, 0);
  const ox_tensor above = ox_by_real(run, OX_GREATER, x, ox_real(run, "alpha", 1));
  ox_output(run, 0, ox_where(run, above, x, ox_zeros(run, x.type, 0, NULL)));
}

static void shrink(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const ox_tensor size = ox_unary(run, SAMEBITS_ABS, x);
  const ox_tensor bias =
      ox_by_real(run, SAMEBITS_MULTIPLY, ox_unary(run, SAMEBITS_SIGN, x), ox_real(run, "bias", 0));
  ox_output(run, 0,
            ox_where(run, ox_by_real(run, OX_GREATER, size, ox_real(run, "lambd", 0.5F)),
                     ox_binary(run, SAMEBITS_SUBTRACT, x, bias), ox_real_tensor(run, 0)));
}

/* ---- Epilogues ---- */

ox_tensor ox_addend(ox_run *run) {
  const ox_node *next = elementwise_follower(run);
  const ox_tensor other =
      next && next->op->variant == SAMEBITS_ADD ? other_operand(run, next) : OX_NONE;
  return other.type == OX_FLOAT32 ? other : OX_NONE;
}

const float *ox_absorb_residual(ox_run *run, ox_tensor out) {
  const ox_tensor residual = ox_addend(run);
  bool alike = residual.type && ox_same_shape(residual, out);
  for (size_t i = 0; alike && i < out.rank; i++) {
    alike = out.shape[i] == 1 || out.strides[i] == residual.strides[i];
  }
  if (alike) {
    ox_absorb(run);
  }
  return alike ? residual.data : NULL;
}

size_t ox_absorb_activation(ox_run *run) {
  const ox_node *next = elementwise_follower(run);
  if (!next || has_y(next)) {
    return 0;
  }
  const ox_node *node = run->node;
  ox_absorb(run);
  ox_chain steps;
  steps.input_count = steps.step_count = 0;
  add_node(run, &steps, 0, 0);
  const float relu6[] = {SAMEBITS_CLIP, 0, 0, 0, 6, 0};
  const int op = memcmp(steps.steps, relu6, sizeof relu6) == 0 ? SAMEBITS_RELU6 : op_of_node(run);
  const bool is_plain = op < SAMEBITS_CLIP; /* one op, without parameters */
  run->node = is_plain ? next : node;
  return is_plain ? (size_t)op : 0;
}

#define STEP(name, inputs, attributes, op)                                                         \
  OX_OP(name, elementwise, inputs, attributes, op, .follows = true, .row_by_row = true)
#define UNARY(name, op) STEP(name, 1, "", SAMEBITS_##op)
#define BINARY(name, op) STEP(name, 2, "", SAMEBITS_##op)

const ox_operator ox_elementwise_operators[] = {
    UNARY("Abs", ABS),
    UNARY("Acos", ACOS),
    UNARY("Acosh", ACOSH),
    BINARY("Add", ADD),
    UNARY("Asin", ASIN),
    UNARY("Asinh", ASINH),
    UNARY("Atan", ATAN),
    UNARY("Atanh", ATANH),
    UNARY("Ceil", CEIL),
    STEP("Celu", 1, "alpha", SAMEBITS_CELU),
    STEP("Clip", 3, "min max", SAMEBITS_CLIP),
    UNARY("Cos", COS),
    UNARY("Cosh", COSH),
    BINARY("Div", DIVIDE),
    STEP("Elu", 1, "alpha", SAMEBITS_ELU),
    UNARY("Erf", ERF),
    UNARY("Exp", EXP),
    UNARY("Expm1", EXPM1),
    UNARY("Floor", FLOOR),
    OX_OP("GeGLU", gated, 2, "approximate", GELU),
    STEP("Gelu", 1, "approximate", GELU),
    STEP("HardSigmoid", 1, "alpha beta", HARD_SIGMOID),
    UNARY("HardSwish", HARDSWISH),
    STEP("LeakyRelu", 1, "alpha", SAMEBITS_LEAKY_RELU),
    UNARY("Log", LOG),
    UNARY("Log1p", LOG1P),
    OX_OP("Max", variadic, OX_ANY, .variant = SAMEBITS_MAXIMUM),
    OX_OP("Mean", variadic, OX_ANY),
    OX_OP("Min", variadic, OX_ANY, .variant = SAMEBITS_MINIMUM),
    UNARY("Mish", MISH),
    STEP("Mod", 2, "fmod", MOD),
    BINARY("Mul", MULTIPLY),
    UNARY("Neg", NEGATE),
    BINARY("Pow", SCALAR_POWER),
    BINARY("PRelu", PRELU),
    UNARY("Reciprocal", RECIPROCAL),
    UNARY("Relu", RELU),
    UNARY("Round", ROUND),
    STEP("Selu", 1, "alpha gamma", SELU),
    OX_OP("Shrink", shrink, 1, "bias lambd"),
    UNARY("Sigmoid", SIGMOID),
    UNARY("Sign", SIGN),
    UNARY("Sin", SIN),
    UNARY("Sinh", SINH),
    UNARY("Softplus", SOFTPLUS),
    STEP("Softsign", 1, "", SOFTSIGN),
    UNARY("Sqrt", SQRT),
    BINARY("Sub", SUBTRACT),
    OX_OP("Sum", variadic, OX_ANY, .variant = SAMEBITS_ADD),
    OX_OP("SwiGLU", gated, 2, "alpha", SWISH),
    STEP("Swish", 1, "alpha", SWISH),
    UNARY("Tan", TAN),
    UNARY("Tanh", TANH),
    OX_OP("ThresholdedRelu", thresholded_relu, 1, "alpha"),
    OX_END};
