/* The recurrent cells, against their separate steps. */
#include "support/check.h"
#include "support/layouts.h"
#include "support/recipes.h"

#include <math.h>
#include <stdlib.h>

static float sigmoid_of(float x) { return evaluate_op(SAMEBITS_SIGMOID, x, 0); }
static float tanh_of(float x) { return evaluate_op(SAMEBITS_TANH, x, 0); }
static float stored(float x) { return isnan(x) ? float_of(CANONICAL_NAN) : x; }

/* One unit's value of the gate with this letter, in product 0 or 1. */
static float gate(const samebits_apply_desc *desc, size_t product, char letter, size_t unit) {
  const bool onnx = desc->gates == SAMEBITS_GATES_ONNX;
  const char *order = desc->op == SAMEBITS_LSTM_CELL ? onnx ? "iofg" : "ifgo"
                      : onnx                         ? "zrn"
                                                     : "rzn";
  const size_t units = desc->inputs[2]->shape[desc->inputs[2]->rank - 1];
  const size_t block = unit / units * strlen(order) + (size_t)(strchr(order, letter) - order);
  return ((const float *)desc->inputs[product]->data)[block * units + unit % units];
}

static float both(const samebits_apply_desc *desc, char letter, size_t unit) {
  return gate(desc, 0, letter, unit) + gate(desc, 1, letter, unit);
}

static void evaluate_cells(const samebits_apply_desc *desc, float *out, size_t count) {
  for (size_t u = 0; u < count; u++) {
    const float state = ((const float *)desc->inputs[2]->data)[u];
    if (desc->op == SAMEBITS_LSTM_CELL) {
      const float cell = sigmoid_of(both(desc, 'f', u)) * state +
                         sigmoid_of(both(desc, 'i', u)) * tanh_of(both(desc, 'g', u));
      out[u] = stored(sigmoid_of(both(desc, 'o', u)) * tanh_of(cell));
      out[count + u] = stored(cell);
    } else if (desc->op == SAMEBITS_GRU_RESET) {
      out[u] = stored(sigmoid_of(both(desc, 'r', u)) * state);
    } else {
      const float reset = desc->reset_applied ? 1 : sigmoid_of(both(desc, 'r', u));
      const float new = tanh_of(gate(desc, 0, 'n', u) + reset * gate(desc, 1, 'n', u));
      out[u] = stored((state - new) * sigmoid_of(both(desc, 'z', u)) + new);
    }
  }
}

Test(cells, have_the_bits_of_their_separate_steps) {
  static const data_kind kinds[] = {DATA_ORDINARY, DATA_SPECIAL, DATA_WIDE_EXPONENTS,
                                    DATA_CANCELLING};
  rng rng = {192};
  for (size_t i = 0; i < scaled(120); i++) {
    samebits_apply_desc desc = {.op = SAMEBITS_LSTM_CELL + i % 3, .gates = one_in(&rng, 2)};
    desc.reset_applied = desc.op == SAMEBITS_GRU_CELL && one_in(&rng, 2);
    const bool is_lstm = desc.op == SAMEBITS_LSTM_CELL;
    const size_t rank = random_in(&rng, 1, 3);
    size_t shape[3] = {2, 3};
    shape[rank - 1] = one_in(&rng, 3) ? 1 : random_in(&rng, 1, i % 7 ? 40 : 150);
    samebits_tensor inputs[3];
    for (size_t t = 3; t-- > 0;) {
      inputs[t] = drawn_tensor(&rng, rank, shape, kinds[i % 4], 1);
      desc.inputs[t] = &inputs[t];
      shape[rank - 1] = inputs[2].shape[rank - 1] * (is_lstm ? 4 : 3);
    }
    const size_t count = element_count(&inputs[2]);
    float *expected = allocate(2 * count * sizeof *expected);
    evaluate_cells(&desc, expected, count);
    check_any_layout(&rng, desc, expected, is_lstm ? 2 * count : count);
    free(expected);
    for (size_t t = 0; t < 3; t++)
      free(inputs[t].data);
  }
}

Test(cells, a_gru_can_update_its_state_in_place) {
  rng rng = {193};
  samebits_tensor gates = drawn_tensor(&rng, 1, (size_t[]){(size_t)3 * 37}, DATA_ORDINARY, 1);
  samebits_tensor hidden = drawn_tensor(&rng, 1, (size_t[]){37}, DATA_ORDINARY, 1);
  const samebits_apply_desc desc = {
      sizeof desc, SAMEBITS_GRU_CELL, {&gates, &gates, &hidden}, {&hidden}};
  float expected[2 * 37]; /* an LSTM's two outputs would fit */
  evaluate_cells(&desc, expected, 37);
  assert_ok(samebits_apply(NULL, &desc));
  assert_same_bits(hidden.data, expected, 37, "the state");
  free(gates.data);
  free(hidden.data);
}

Test(cells, products_of_another_shape_are_refused) {
  const samebits_tensor state = {.rank = 2, .shape = {2, 5}}, three = {.rank = 2, .shape = {2, 15}};
  const samebits_tensor flat = {.rank = 1, .shape = {15}}, lone = {.rank = 0};
  const samebits_tensor other_batch = {.rank = 2, .shape = {1, 15}};
  check_described_badly((samebits_apply_desc){0, SAMEBITS_LSTM_CELL, {&three, &three, &state}},
                        "gates");
  check_described_badly((samebits_apply_desc){0, SAMEBITS_GRU_CELL, {&three, &flat, &state}},
                        "hidden_gates");
  check_described_badly((samebits_apply_desc){0, SAMEBITS_GRU_CELL, {&other_batch, &three, &state}},
                        "x_gates");
  check_described_badly((samebits_apply_desc){0, SAMEBITS_GRU_RESET, {&lone, &lone, &lone}},
                        "rank");
}
