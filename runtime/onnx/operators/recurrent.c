/* RNN, GRU and LSTM. The inputs' products are made at once, and the state's one step at a time. */
#include "onnx/operator.h"
#include "onnx/tensors/arena.h"

enum { X, W, R, BIASES, LENGTHS, FIRST_HIDDEN, FIRST_CELL, PEEPHOLES };
enum { RNN = 1, GRU = 3, LSTM = 4 }; /* their numbers of gates */
enum { SIGMOID, TANH, RELU, LEAKY_RELU, HARD_SIGMOID, MOST_ACTIVATIONS = 6 };

typedef struct {
  int kind;
  float alpha, beta;
} activation;

/* One direction. */
typedef struct {
  size_t size;
  const activation *activations; /* of the gates, the candidate and the cell; an RNN has one */
  bool usual;                    /* so that the core's cell is this one */
  ox_tensor weights, bias;       /* the state's: [gates * size, size] and [gates * size] */
  ox_tensor peepholes;
  ox_tensor hidden, cell; /* [batch, size] */
} layer;

/* ---- One step ---- */

static ox_tensor add(ox_run *run, ox_tensor a, ox_tensor b) {
  return ox_binary(run, SAMEBITS_ADD, a, b);
}

static ox_tensor multiply(ox_run *run, ox_tensor a, ox_tensor b) {
  return ox_binary(run, SAMEBITS_MULTIPLY, a, b);
}

static ox_tensor activated(ox_run *run, activation f, ox_tensor x) {
  static const int plain[] = {SAMEBITS_SIGMOID, SAMEBITS_TANH, SAMEBITS_RELU};
  if (f.kind == HARD_SIGMOID) {
    x = ox_by_real(run, SAMEBITS_ADD, ox_by_real(run, SAMEBITS_MULTIPLY, x, f.alpha), f.beta);
    return OX_APPLY(run, (.op = SAMEBITS_CLIP, .alpha = 0, .beta = 1), x);
  }
  return f.kind == LEAKY_RELU ? OX_APPLY(run, (.op = SAMEBITS_LEAKY_RELU, .alpha = f.alpha), x)
                              : ox_unary(run, plain[f.kind], x);
}

static ox_tensor gate(ox_run *run, activation f, ox_tensor x) {
  if (ox_find_attribute(run, "clip", OX_REAL)) {
    const float bound = ox_real(run, "clip", 0);
    x = OX_APPLY(run, (.op = SAMEBITS_CLIP, .alpha = -bound, .beta = bound), x);
  }
  return activated(run, f, x);
}

/* Some gates' part of a tensor's last axis. */
static ox_tensor part(const layer *l, ox_tensor x, size_t first, size_t count) {
  return x.type ? ox_narrow(x, x.rank - 1, first * l->size, count * l->size) : x;
}

static ox_tensor product(ox_run *run, const layer *l, ox_tensor state, size_t first, size_t count) {
  return ox_matmul(run, state, part(l, ox_transpose(l->weights), first, count),
                   part(l, l->bias, first, count));
}

static ox_tensor gru_step(ox_run *run, const layer *l, ox_tensor of_x) {
  enum { UPDATE, RESET, CANDIDATE };
  const bool reset_last = ox_int(run, "linear_before_reset", 0);
  const ox_tensor of_state = product(run, l, l->hidden, 0, reset_last ? GRU : CANDIDATE);
  if (l->usual && reset_last) {
    return OX_APPLY(run, (.op = SAMEBITS_GRU_CELL, .gates = SAMEBITS_GATES_ONNX), of_x, of_state,
                    l->hidden);
  }
  const ox_tensor gates =
      gate(run, l->activations[0], add(run, part(l, of_x, 0, 2), part(l, of_state, 0, 2)));
  const ox_tensor reset = part(l, gates, RESET, 1);
  ox_tensor candidate = reset_last ? multiply(run, part(l, of_state, CANDIDATE, 1), reset)
                                   : product(run, l, multiply(run, l->hidden, reset), CANDIDATE, 1);
  candidate = gate(run, l->activations[1], add(run, part(l, of_x, CANDIDATE, 1), candidate));
  const ox_tensor change = ox_binary(run, SAMEBITS_SUBTRACT, l->hidden, candidate);
  return add(run, multiply(run, change, part(l, gates, UPDATE, 1)), candidate);
}

static ox_tensor lstm_gate(ox_run *run, const layer *l, ox_tensor sums, size_t which,
                           ox_tensor cell) {
  const ox_tensor x = part(l, sums, which, 1), peephole = part(l, l->peepholes, which, 1);
  return gate(run, l->activations[0],
              peephole.type ? add(run, x, multiply(run, cell, peephole)) : x);
}

static void lstm_step(ox_run *run, const layer *l, ox_tensor of_x, ox_tensor *next) {
  enum { ADMIT, EMIT, KEEP, CANDIDATE };
  const ox_tensor of_state = product(run, l, l->hidden, 0, LSTM);
  const bool coupled = ox_int(run, "input_forget", 0);
  if (l->usual && !coupled && !l->peepholes.type) {
    const samebits_apply_desc desc = {.op = SAMEBITS_LSTM_CELL, .gates = SAMEBITS_GATES_ONNX};
    ox_apply_all(run, desc, (ox_tensor[]){of_x, of_state, l->cell}, 3, next, 2);
    return;
  }
  const ox_tensor sums = add(run, of_x, of_state), admit = lstm_gate(run, l, sums, ADMIT, l->cell);
  const ox_tensor keep = coupled ? ox_binary(run, SAMEBITS_SUBTRACT, ox_real_tensor(run, 1), admit)
                                 : lstm_gate(run, l, sums, KEEP, l->cell);
  const ox_tensor candidate = gate(run, l->activations[1], part(l, sums, CANDIDATE, 1));
  next[1] = add(run, multiply(run, keep, l->cell), multiply(run, admit, candidate));
  next[0] = multiply(run, lstm_gate(run, l, sums, EMIT, next[1]),
                     activated(run, l->activations[2], next[1]));
}

/* A sequence that is shorter than `time` keeps its state, and leaves its zeros in y. */
static void step(ox_run *run, const layer *l, ox_tensor of_x, ox_tensor y, size_t time,
                 ox_list lengths) {
  ox_tensor next[2] = {OX_NONE, OX_NONE};
  if (ox_variant(run) == LSTM) {
    lstm_step(run, l, of_x, next);
  } else if (ox_variant(run) == GRU) {
    next[0] = gru_step(run, l, of_x);
  } else {
    next[0] = gate(run, l->activations[0], add(run, of_x, product(run, l, l->hidden, 0, RNN)));
  }
  const size_t together = lengths.at ? 1 : y.shape[0];
  for (size_t row = 0; row < y.shape[0]; row += together) {
    if (!lengths.at || (int64_t)time < lengths.at[row]) {
      ox_copy(run, ox_narrow(y, 0, row, together), ox_narrow(next[0], 0, row, together));
      ox_copy(run, ox_narrow(l->hidden, 0, row, together), ox_narrow(next[0], 0, row, together));
      if (next[1].type) {
        ox_copy(run, ox_narrow(l->cell, 0, row, together), ox_narrow(next[1], 0, row, together));
      }
    }
  }
}

/* ---- The node ---- */

/* Only the functions that have an alpha or a beta take one from its list. */
static float next_parameter(ox_run *run, const char *name, size_t *taken, float absent) {
  const ox_attribute *list = ox_find_attribute(run, name, OX_REALS);
  return list && *taken < list->count ? ((const float *)list->items)[(*taken)++] : absent;
}

/* Returns whether they are the defaults. */
static bool read_activations(ox_run *run, size_t each, size_t count, activation *all) {
  const ox_attribute *names = ox_find_attribute(run, "activations", OX_TEXTS);
  OX_REQUIRE(run, !names || names->count >= count, "%zu activations are needed", count);
  size_t alphas = 0, betas = 0;
  bool usual = true;
  for (size_t i = 0; i < count; i++) {
    const int kind = each > 1 && i % each == 0 ? SIGMOID : TANH;
    const char *name = names ? ((const char **)names->items)[i] : "";
    all[i].kind = names ? ox_find_word("Sigmoid Tanh Relu LeakyRelu HardSigmoid", name) : kind;
    OX_SUPPORT(run, all[i].kind >= 0, "the activation '%.100s' is not supported", name);
    if (all[i].kind == LEAKY_RELU) {
      all[i].alpha = next_parameter(run, "activation_alpha", &alphas, 0.01F);
    } else if (all[i].kind == HARD_SIGMOID) {
      all[i].alpha = next_parameter(run, "activation_alpha", &alphas, 0.2F);
      all[i].beta = next_parameter(run, "activation_beta", &betas, 0.5F);
    }
    usual &= all[i].kind == kind;
  }
  return usual;
}

/* Exchanges time or direction with batch, for a node whose layout has batch first. */
static ox_tensor swapped(ox_run *run, ox_tensor x) {
  ox_require_rank(run, x, 3, 3);
  return ox_int(run, "layout", 0) ? ox_move_axis(x, 0, 1) : x;
}

static ox_tensor first_state(ox_run *run, size_t input, size_t rank, const size_t *shape) {
  if (!ox_has(run, input)) {
    return ox_zeros(run, OX_FLOAT32, rank, shape);
  }
  const ox_tensor state = swapped(run, ox_float(run, input));
  ox_require_shape(run, state, rank, shape);
  return ox_clone(run, state);
}

static ox_tensor of_direction(ox_run *run, size_t input, size_t direction, size_t rank,
                              const size_t *shape) {
  const ox_tensor x = ox_optional_float(run, input);
  ox_require_shape(run, x, rank, shape);
  return x.type ? ox_select(x, 0, direction) : x;
}

static ox_list read_lengths(ox_run *run, ox_tensor x) {
  ox_require_shape(run, ox_optional(run, LENGTHS), OX_SHAPE(x.shape[1]));
  const ox_list lengths = ox_has(run, LENGTHS) ? ox_input_ints(run, LENGTHS) : (ox_list){NULL, 0};
  for (size_t i = 0; i < lengths.count; i++) {
    OX_REQUIRE(run, ox_size(run, lengths.at[i]) <= x.shape[0],
               "a sequence is longer than the input");
  }
  return lengths;
}

static void recurrent(ox_run *run) {
  enum { FORWARD, REVERSE, BOTH };
  const int way = ox_choice(run, "direction", "forward reverse bidirectional");
  const ox_tensor x = swapped(run, ox_float(run, X));
  ox_require_rank(run, ox_input(run, W), 3, 3);
  ox_require_rank(run, ox_input(run, R), 3, 3);
  const size_t gates = (size_t)ox_variant(run), each = ox_max(gates - 1, 1);
  const size_t ways = way == BOTH ? 2 : 1, steps = x.shape[0], batch = x.shape[1];
  const size_t size = ox_size(run, ox_int(run, "hidden_size", (int64_t)ox_input(run, R).shape[2]));
  const size_t rows = ox_times(run, gates, size);
  activation activations[MOST_ACTIVATIONS] = {0};
  const bool usual = read_activations(run, each, each * ways, activations);
  const ox_list lengths = read_lengths(run, x);
  const ox_tensor hidden = first_state(run, FIRST_HIDDEN, OX_SHAPE(ways, batch, size));
  const ox_tensor cell = first_state(run, FIRST_CELL, OX_SHAPE(ways, batch, size));
  const ox_tensor y = ox_zeros(run, OX_FLOAT32, OX_SHAPE(steps, ways, batch, size));

  for (size_t d = 0; d < ways && ox_count(y); d++) {
    const ox_tensor biases = of_direction(run, BIASES, d, OX_SHAPE(ways, ox_times(run, 2, rows)));
    layer l = {.size = size,
               .activations = activations + d * each,
               .usual = usual && !ox_find_attribute(run, "clip", OX_REAL),
               .weights = of_direction(run, R, d, OX_SHAPE(ways, rows, size)),
               .peepholes = of_direction(run, PEEPHOLES, d, OX_SHAPE(ways, 3 * size)),
               .hidden = ox_select(hidden, 0, d),
               .cell = ox_select(cell, 0, d)};
    l.bias = part(&l, biases, gates, gates);
    const ox_tensor w = of_direction(run, W, d, OX_SHAPE(ways, rows, x.shape[2]));
    const ox_tensor of_x = ox_matmul(run, x, ox_transpose(w), part(&l, biases, 0, gates));
    const ox_block *mark = ox_mark(run);
    for (size_t i = 0; i < steps; i++) {
      const size_t time = way == REVERSE || d == 1 ? steps - 1 - i : i;
      step(run, &l, ox_select(of_x, 0, time), ox_select(ox_select(y, 0, time), 0, d), time,
           lengths);
      ox_release(run, mark);
    }
  }
  ox_output(run, 0, ox_int(run, "layout", 0) ? ox_move_axis(y, 2, 0) : y);
  ox_output(run, 1, swapped(run, hidden));
  if (gates == LSTM) {
    ox_output(run, 2, swapped(run, cell));
  }
}

#define SHARED "activation_alpha activation_beta activations clip direction hidden_size layout"

const ox_operator ox_recurrent_operators[] = {
    OX_OP("RNN", recurrent, 6, SHARED, .variant = RNN),
    OX_OP("GRU", recurrent, 6, SHARED " linear_before_reset", .variant = GRU),
    OX_OP("LSTM", recurrent, 8, SHARED " input_forget", .variant = LSTM), OX_END};
