/* All that an operator needs. It is a function that reads its node's inputs and attributes,
 * computes with views and the core's calls, and gives each output:
 *
 *   static void flatten(ox_run *run) {
 *     const ox_tensor x = ox_input(run, 0);
 *     ox_output(run, 0, ox_merge(run, x, ox_axis(run, ox_int(run, "axis", 1), x.rank), x.rank));
 *   }
 *
 * Whatever is missing or of the wrong kind fails the run, with a message that names the node. An
 * input can have any strides, and is never written. Each file in operators/ ends with a table of
 * its operators, and operators.c lists the tables. */
#ifndef OX_OPERATOR_H
#define OX_OPERATOR_H

#include "onnx/graph.h"

/* A row of a table: the name, the function, the most inputs, the attributes, and any other fields
 * of ox_operator by name. A table ends with OX_END. */
#define OX_OP(...)                                                                                 \
  { .name = __VA_ARGS__ }
#define OX_END OX_OP(NULL)
#define OX_ANY SIZE_MAX

typedef struct {
  const int64_t *at; /* NULL if it is absent */
  size_t count;
} ox_list;

/* ---- node.c: the node's inputs, outputs and attributes ---- */

static inline int ox_opset(const ox_run *run) { return run->node->opset; }
static inline int ox_variant(const ox_run *run) { return run->node->op->variant; }

bool ox_has(const ox_run *run, size_t input);
ox_tensor ox_input(ox_run *run, size_t input);
/* OX_NONE if it is absent. */
ox_tensor ox_optional(const ox_run *run, size_t input);
ox_tensor *ox_all_inputs(ox_run *run);
/* The input, with a 16-bit float widened. Then ox_output() rounds float32 back to that type. */
ox_tensor ox_widened(ox_run *run, size_t input);
/* The same, if it is float32 by then. Any other type is refused. */
ox_tensor ox_float(ox_run *run, size_t input);
ox_tensor ox_optional_float(ox_run *run, size_t input);
/* All the values of an input of integers or booleans. */
ox_list ox_input_ints(ox_run *run, size_t input);
/* The only value of an input, or `absent`. */
int64_t ox_input_int(ox_run *run, size_t input, int64_t absent);
float ox_input_real(ox_run *run, size_t input, float absent);

bool ox_wants(const ox_run *run, size_t output);
/* One that the node does not have is ignored. */
void ox_output(ox_run *run, size_t output, ox_tensor x);

/* NULL if it is absent. */
const ox_attribute *ox_find_attribute(ox_run *run, const char *name, ox_attribute_kind kind);
const ox_attribute *ox_needed_attribute(ox_run *run, const char *name, ox_attribute_kind kind);
int64_t ox_int(ox_run *run, const char *name, int64_t absent);
int64_t ox_needed_int(ox_run *run, const char *name);
float ox_real(ox_run *run, const char *name, float absent);
ox_list ox_ints(ox_run *run, const char *name);
/* The place of a text attribute among choices between spaces. The first is the default. */
int ox_choice(ox_run *run, const char *name, const char *choices);
/* Many lists were attributes until an opset made them inputs. */
ox_list ox_ints_or_input(ox_run *run, const char *name, size_t input);

/* Writes a list's sizes to an array of OX_MAX_RANK, and returns how many there are. */
size_t ox_shape_of_list(ox_run *run, ox_list list, size_t *shape);
/* A bit for each axis in a list, which names none twice. */
unsigned ox_axes_of_list(ox_run *run, ox_list list, size_t rank);
static inline unsigned ox_axes_from(size_t first, size_t rank) {
  return ((1U << rank) - 1) >> first << first;
}

void ox_require_rank(ox_run *run, ox_tensor x, size_t least, size_t most);
void ox_require_shape(ox_run *run, ox_tensor x, size_t rank, const size_t *shape);
void ox_require_same_type(ox_run *run, ox_tensor a, ox_tensor b);
/* Each refuses an option that the engine does not have. */
void ox_require_absent(ox_run *run, size_t input, const char *name);
void ox_require_default(ox_run *run, const char *name, int64_t value);

/* ---- Fusion. A node may take on the next one's work, if that gives the same bits. ---- */

/* The next node, if the model is optimized and nothing else reads this one's only output. */
const ox_node *ox_follower(const ox_run *run);
/* The same, if it is of this type. */
const ox_node *ox_follower_of_type(const ox_run *run, const char *type);
/* From now on, inputs, attributes and outputs are the follower's. */
static inline void ox_absorb(ox_run *run) { run->node = run->node->next; }
/* For a MatMul that starts attention. If it returns true, it has absorbed and run all of that. */
bool ox_run_in_slices(ox_run *run);

/* ---- load/optimize.c: for an operator's prepare() ---- */

/* Whether ox_input() can be called for it. */
bool ox_is_constant(const ox_run *run, size_t input);
/* From now on this node gets x, or nothing for OX_NONE. The original is freed once it is unread. */
void ox_replace_input(ox_run *run, size_t input, ox_tensor x);
/* For a run: whether prepare() did that. */
static inline bool ox_is_replaced(const ox_run *run, size_t input) {
  return ox_has(run, input) && run->node->inputs[input]->replacement;
}
/* A tensor with like's type and shape and these weights, which the model now owns. */
ox_tensor ox_keep_packed(ox_run *run, ox_tensor like, samebits_weights *weights);
/* Replaces a constant [k, n] matrix, or an [n, k] one if transposed, with one for ox_matmul(). */
void ox_pack_input(ox_run *run, size_t input, bool transposed);

/* ---- core.c: floating-point arithmetic, which is all the core's ---- */

samebits_tensor ox_for_core(ox_run *run, ox_tensor x);
/* Calls samebits_apply() with desc's op and options, and allocates the outputs. Absent inputs are
 * passed as NULL. `outputs` takes the first output_count, which need not be dense. */
void ox_apply_all(ox_run *run, samebits_apply_desc desc, const ox_tensor *inputs,
                  size_t input_count, ox_tensor *outputs, size_t output_count);
ox_tensor ox_apply(ox_run *run, samebits_apply_desc desc, const ox_tensor *inputs, size_t count);
/* As in OX_APPLY(run, (.op = SAMEBITS_SOFTMAX), x). */
#define OX_APPLY(run, options, ...)                                                                \
  ox_apply(run, (samebits_apply_desc){OX_UNWRAP options}, (const ox_tensor[]){__VA_ARGS__},        \
           OX_COUNT(((const ox_tensor[]){__VA_ARGS__})))
#define OX_UNWRAP(...) __VA_ARGS__

/* ---- What the operators share. Elementwise functions broadcast, and keep the order in memory. */

/* Exact operations, which work on any type that they make sense for. */
enum {
  OX_EQUAL = 1000,
  OX_LESS,
  OX_LESS_OR_EQUAL,
  OX_GREATER,
  OX_GREATER_OR_EQUAL,
  OX_AND, /* bit by bit, as are the rest */
  OX_OR,
  OX_XOR,
  OX_NOT,
  OX_SHIFT_LEFT,
  OX_SHIFT_RIGHT
};

/* `op` is one of those, or a samebits_op. The operands have one type, which may be an integer. */
ox_tensor ox_unary(ox_run *run, int op, ox_tensor x);
ox_tensor ox_binary(ox_run *run, int op, ox_tensor x, ox_tensor y);
/* With a number of x's type. */
ox_tensor ox_by_real(ox_run *run, int op, ox_tensor x, float y);
ox_tensor ox_by_int(ox_run *run, int op, ox_tensor x, int64_t y);
/* The part of those that needs no floating-point arithmetic. y is absent for one operand. */
ox_tensor ox_exact(ox_run *run, int op, ox_tensor x, ox_tensor y);
ox_tensor ox_where(ox_run *run, ox_tensor condition, ox_tensor x, ox_tensor y);
/* For the result of tensors that are already broadcast. */
ox_tensor ox_new_result(ox_run *run, ox_type type, const ox_tensor *inputs, size_t count);

/* int64 0, 1 and so on. */
ox_tensor ox_iota(ox_run *run, size_t count);
/* ONNX's Gather, which checks the indices. */
ox_tensor ox_take(ox_run *run, ox_tensor x, size_t axis, ox_tensor indices);
/* GatherElements and ScatterElements, likewise. */
ox_tensor ox_take_elements(ox_run *run, ox_tensor x, size_t axis, ox_tensor indices);
ox_tensor ox_put_elements(ox_run *run, ox_tensor x, size_t axis, ox_tensor indices,
                          ox_tensor updates);
/* The row-major positions of what is not 0. */
ox_tensor ox_true_places(ox_run *run, ox_tensor x);
/* Dense int64 values that are in the order of x's, with NaN above all. */
ox_tensor ox_ordering_keys(ox_run *run, ox_tensor x);
/* Adds so many positions before and after each axis. `fill` has x's type and one value. */
ox_tensor ox_pad(ox_run *run, ox_tensor x, const size_t *before, const size_t *after,
                 ox_tensor fill);

/* SUM, MEAN, PRODUCT, AMAX or AMIN, of any type. The axes, of which there may be none, get size 1.
 */
ox_tensor ox_reduce(ox_run *run, samebits_op op, ox_tensor x, unsigned axes);
ox_tensor ox_log_softmax(ox_run *run, ox_tensor x, size_t axis);
/* |x| to the power of the node's p, and the root that undoes that. */
ox_tensor ox_lp_power(ox_run *run, ox_tensor x);
ox_tensor ox_lp_root(ox_run *run, ox_tensor x);

/* NumPy's matmul, zero-extended, plus a bias that may be absent. x is float32. w may be 16-bit, or
 * packed. */
ox_tensor ox_matmul(ox_run *run, ox_tensor x, ox_tensor w, ox_tensor bias);
/* For a product of like's type and shape, laid out as the follower would want it. */
ox_tensor ox_new_product(ox_run *run, ox_tensor like);
/* For prepare(): a [k, n] matrix, packed. */
ox_tensor ox_pack_matrix(ox_run *run, ox_tensor w);

/* For a product's epilogue. The first gives what the follower adds to the result, if that is
 * float32. The others absorb the follower if they return other than 0. */
ox_tensor ox_addend(ox_run *run);
const float *ox_absorb_residual(ox_run *run, ox_tensor out);
size_t ox_absorb_activation(ox_run *run);
void ox_absorb_batch_norm(ox_run *run, samebits_conv_desc *desc);

#endif
