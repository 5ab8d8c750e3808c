/* The ops along rows through samebits_apply(), against each row taken out and evaluated alone. */
#include "core/context.h"
#include "support/buffer.h"
#include "support/check.h"
#include "support/data.h"
#include "support/recipes.h"

#include <math.h>
#include <stdlib.h>

enum { X, WEIGHT, BIAS, OUT, SECOND, OPERANDS, MOST_RANK = 4 };

typedef struct {
  samebits_apply_desc desc;
  samebits_tensor tensors[OPERANDS];
  buffer buffers[OPERANDS];
  size_t axes; /* of the rows; a group norm's channels are split as well */
} call;

static const size_t ops[] = {SAMEBITS_SUM,
                             SAMEBITS_MEAN,
                             SAMEBITS_SOFTMAX,
                             SAMEBITS_LOG_SOFTMAX,
                             SAMEBITS_LAYER_NORM,
                             SAMEBITS_RMS_NORM,
                             SAMEBITS_L2_NORMALIZE,
                             SAMEBITS_AMAX,
                             SAMEBITS_AMIN,
                             SAMEBITS_ARGMAX,
                             SAMEBITS_ARGMIN,
                             SAMEBITS_PRODUCT,
                             SAMEBITS_VARIANCE,
                             SAMEBITS_STANDARD_DEVIATION,
                             SAMEBITS_CUMULATIVE_SUM,
                             SAMEBITS_GROUP_NORM,
                             SAMEBITS_INSTANCE_NORM,
                             SAMEBITS_TOP_K,
                             SAMEBITS_SORT};

static bool has_channels(size_t op) {
  return op == SAMEBITS_GROUP_NORM || op == SAMEBITS_INSTANCE_NORM;
}
static bool sorts(size_t op) { return op == SAMEBITS_TOP_K || op == SAMEBITS_SORT; }
static float canonical(float x) { return isnan(x) ? float_of(CANONICAL_NAN) : x + 0.0f; }

/* ---- One dense row. A position is stored as a float. */

static bool comes_before(float a, float b, bool descending) {
  return descending ? comes_before(b, a, false) : !isnan(a) && (isnan(b) || a < b);
}

static const float *sorted_row;
static bool sorted_descending;

static int compare_positions(const void *left, const void *right) {
  const size_t a = (size_t) * (const float *)left, b = (size_t) * (const float *)right;
  if (comes_before(sorted_row[a], sorted_row[b], sorted_descending))
    return -1;
  return comes_before(sorted_row[b], sorted_row[a], sorted_descending) || a > b ? 1 : -1;
}

static void evaluate_sort(const samebits_apply_desc *d, float *const *row, size_t n) {
  sorted_row = row[X];
  sorted_descending = d->op == SAMEBITS_SORT ? d->descending : !d->smallest;
  for (size_t p = 0; p < n; p++)
    row[SECOND][p] = (float)p;
  qsort(row[SECOND], n, sizeof(float), compare_positions);
  for (size_t p = 0; p < n; p++)
    memcpy(&row[OUT][p], &row[X][(size_t)row[SECOND][p]], sizeof(float));
}

static float evaluate_extreme(size_t op, const float *x, size_t n) {
  const float sign = op == SAMEBITS_AMAX || op == SAMEBITS_ARGMAX ? 1 : -1;
  size_t best = 0;
  for (size_t p = 0; p < n; p++)
    best = comes_before(sign * x[best], sign * x[p], false) ? p : best;
  if (op == SAMEBITS_ARGMAX || op == SAMEBITS_ARGMIN)
    return (float)best;
  return n ? canonical(x[best]) : -sign * INFINITY;
}

static void evaluate_variance(const samebits_apply_desc *d, float *const *row, size_t n) {
  float *deviations = row[OUT];
  row[SECOND][0] = canonical(evaluate_deviations(row[X], n, deviations));
  const float unit = isinf(evaluate_squares(deviations, n, 1, true)) ? 0x1p-100f : 1;
  const float scaled =
      evaluate_squares(deviations, n, unit, true) / (float)fmax((double)n - d->correction, 0);
  row[OUT][0] = canonical(d->op == SAMEBITS_VARIANCE ? scaled / unit / unit : sqrtf(scaled) / unit);
}

static void evaluate_row(const samebits_apply_desc *d, float *const *row, size_t n) {
  float *out = row[OUT];
  double running = d->op == SAMEBITS_PRODUCT;
  samebits_rowwise_desc rowwise = {d->op, 1, n, row[X], out, .epsilon = d->epsilon};
  switch (d->op) {
  case SAMEBITS_AMAX:
  case SAMEBITS_AMIN:
  case SAMEBITS_ARGMAX:
  case SAMEBITS_ARGMIN:
    *out = evaluate_extreme(d->op, row[X], n);
    break;
  case SAMEBITS_PRODUCT:
    for (size_t p = 0; p < n; p++)
      running *= row[X][p];
    *out = canonical((float)running);
    break;
  case SAMEBITS_CUMULATIVE_SUM:
    for (size_t p = 0; p < n; p++)
      out[p] = canonical((float)(running += row[X][p]));
    break;
  case SAMEBITS_VARIANCE:
  case SAMEBITS_STANDARD_DEVIATION:
    evaluate_variance(d, row, n);
    break;
  case SAMEBITS_TOP_K:
  case SAMEBITS_SORT:
    evaluate_sort(d, row, n);
    break;
  case SAMEBITS_GROUP_NORM:
    evaluate_rowwise(rowwise);
    for (size_t p = 0; p < n; p++) {
      out[p] = d->inputs[WEIGHT] ? out[p] * row[WEIGHT][p] : out[p];
      out[p] = d->inputs[BIAS] ? out[p] + row[BIAS][p] : out[p];
      out[p] = isnan(out[p]) ? float_of(CANONICAL_NAN) : out[p];
    }
    break;
  default:
    rowwise.weight = d->inputs[WEIGHT] ? row[WEIGHT] : NULL;
    rowwise.bias = d->inputs[BIAS] ? row[BIAS] : NULL;
    evaluate_rowwise(rowwise);
  }
}

/* ---- Tensors */

/* Of element p of a row, along each of x's axes. The row's axes have the sizes in `shape`. */
static void find_indices(const call *c, const size_t *shape, size_t row, size_t p,
                         size_t *indices) {
  for (size_t axis = c->tensors[X].rank; axis-- > 0;) {
    if (c->desc.groups && axis == 1) {
      indices[1] = row % c->desc.groups * (shape[1] / c->desc.groups) + p;
      row /= c->desc.groups;
    } else if (c->axes >> axis & 1) {
      indices[axis] = shape[axis] ? p % shape[axis] : 0;
      p /= shape[axis] ? shape[axis] : 1;
    } else {
      indices[axis] = row % shape[axis];
      row /= shape[axis];
    }
  }
}

static ptrdiff_t offset_of(const call *c, size_t operand, const size_t *indices) {
  const samebits_tensor *tensor = &c->tensors[operand];
  const size_t rank = c->tensors[X].rank;
  const bool dropped = operand >= OUT && tensor->rank < rank;
  const bool by_channel = has_channels(c->desc.op) && (operand == WEIGHT || operand == BIAS);
  ptrdiff_t offset = 0;
  for (size_t own = 0, axis = dropped      ? 0
                              : by_channel ? 1
                                           : rank - tensor->rank;
       own < tensor->rank; own++, axis++) {
    while (dropped && c->axes >> axis & 1)
      axis++;
    offset += (ptrdiff_t)(indices[axis] % tensor->shape[own]) * tensor->strides[own];
  }
  return offset;
}

/* Into copies of the outputs' buffers. */
static void evaluate(const call *c, float *const *expected) {
  const samebits_tensor *x = &c->tensors[X];
  size_t rows = 1, n = 1, indices[MOST_RANK];
  for (size_t axis = 0; axis < x->rank; axis++)
    *(c->axes >> axis & 1 ? &n : &rows) *= x->shape[axis];
  if (c->desc.groups) {
    n = n * x->shape[1] / c->desc.groups;
    rows = x->shape[0] * c->desc.groups;
  }
  const size_t results = sb_operations[c->desc.op].reduces ? 1
                         : c->desc.op == SAMEBITS_TOP_K    ? c->desc.k
                                                           : n;
  float *row[OPERANDS];
  for (size_t i = 0; i < OPERANDS; i++)
    row[i] = allocate((n + 1) * sizeof(float));
  for (size_t r = 0; r < rows; r++) {
    for (size_t p = 0; p < n; p++) {
      find_indices(c, x->shape, r, p, indices);
      for (size_t i = X; i <= BIAS; i++)
        if (c->desc.inputs[i])
          memcpy(&row[i][p], (float *)c->tensors[i].data + offset_of(c, i, indices), sizeof(float));
    }
    evaluate_row(&c->desc, row, n);
    for (size_t p = 0; p < results; p++) {
      find_indices(c, x->shape, r, p, indices);
      for (size_t i = OUT; i <= SECOND && c->desc.outputs[i - OUT]; i++) {
        float *first = expected[i] + ((float *)c->tensors[i].data - c->buffers[i].values);
        if (c->tensors[i].dtype == SAMEBITS_INT64)
          memcpy(first + 2 * offset_of(c, i, indices), &(int64_t){(int64_t)row[i][p]}, 8);
        else
          memcpy(first + offset_of(c, i, indices), &row[i][p], 4);
      }
    }
  }
  for (size_t i = 0; i < OPERANDS; i++)
    free(row[i]);
}

/* The axes lie in memory rotated by `turn`. A wild tensor also has gaps, reversals and repeats. */
static void place(call *c, size_t operand, rng *rng, size_t turn, bool wild) {
  samebits_tensor *tensor = &c->tensors[operand];
  const size_t floats = tensor->dtype == SAMEBITS_INT64 ? 2 : 1;
  size_t span = 1, before = 0, count = 1;
  for (size_t i = tensor->rank; i-- > 0;) {
    const size_t axis = (i + turn) % tensor->rank, kind = wild ? random_in(rng, 0, 5) : 5;
    const size_t stride = kind == 0 ? 2 * span : kind == 1 && operand < OUT ? 0 : span;
    const size_t reach = tensor->shape[axis] ? (tensor->shape[axis] - 1) * stride : 0;
    tensor->strides[axis] = kind == 2 ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    before += kind == 2 ? reach : 0;
    span += reach;
    count *= tensor->shape[axis];
  }
  c->buffers[operand] = new_buffer(span * floats, one_in(rng, 2) ? BEFORE_GUARD : AFTER_GUARD);
  tensor->data = count ? c->buffers[operand].values + before * floats : c->buffers[operand].values;
  mark_unwritten(c->buffers[operand].values, span * floats);
}

static void choose_options(call *c, rng *rng) {
  samebits_apply_desc *d = &c->desc;
  const samebits_tensor *x = &c->tensors[X];
  if (has_channels(d->op)) {
    c->axes = ((size_t)1 << x->rank) - 4;
    d->epsilon = 1e-5f;
    while (d->op == SAMEBITS_GROUP_NORM && (!d->groups || x->shape[1] % d->groups))
      d->groups = random_in(rng, 1, x->shape[1] + 1);
  } else if (sorts(d->op) || d->op == SAMEBITS_CUMULATIVE_SUM) {
    while (!(c->axes >> d->axis & 1))
      d->axis++;
    c->axes = (size_t)1 << d->axis;
    const size_t n = x->shape[d->axis];
    d->k = d->op == SAMEBITS_TOP_K ? random_in(rng, 0, n < 70 || one_in(rng, 3) ? n : 70) : 0;
    *(d->op == SAMEBITS_TOP_K ? &d->smallest : &d->descending) = sorts(d->op) && one_in(rng, 2);
  } else {
    d->axes = c->axes;
    d->keepdims = sb_operations[d->op].reduces && one_in(rng, 2);
    d->epsilon = sb_operations[d->op].takes_epsilon && one_in(rng, 2) ? 1e-5f : 0;
    if (d->op == SAMEBITS_VARIANCE || d->op == SAMEBITS_STANDARD_DEVIATION)
      d->correction = (double)random_in(rng, 0, 19) / 10;
  }
}

static void add_inputs(call *c, rng *rng, size_t turn, bool wild, data_kind kind, size_t n) {
  const samebits_tensor *x = &c->tensors[X];
  for (size_t i = X; i <= BIAS; i++) {
    samebits_tensor *tensor = &c->tensors[i];
    if (i > X && (!sb_operations[c->desc.op].takes_weight || one_in(rng, 4)))
      continue;
    if (i > X && has_channels(c->desc.op)) {
      *tensor = (samebits_tensor){.rank = 1, .shape = {x->shape[1]}};
    } else if (i > X) {
      tensor->rank = random_in(rng, 0, x->rank);
      for (size_t axis = 0; axis < tensor->rank; axis++)
        tensor->shape[axis] = one_in(rng, 3) ? 1 : x->shape[x->rank - tensor->rank + axis];
    }
    place(c, i, rng, turn, wild);
    fill_random(c->buffers[i].values, c->buffers[i].count, rng, kind, n);
    c->desc.inputs[i] = tensor;
  }
}

static void check(call *c, rng *rng, size_t turn, bool wild, data_kind kind, size_t n) {
  c->desc.size = sizeof c->desc;
  choose_options(c, rng);
  add_inputs(c, rng, turn, wild, kind, n);
  samebits_tensor outputs[2] = {{0}, {.rank = MOST_RANK + 1}};
  assert_ok(samebits_apply_outputs(&c->desc, outputs));
  float *expected[OPERANDS] = {0};
  for (size_t i = OUT; i <= SECOND && outputs[i - OUT].rank <= MOST_RANK; i++) {
    c->tensors[i] = outputs[i - OUT];
    place(c, i, rng, turn + (wild && one_in(rng, 2)), wild);
    c->desc.outputs[i - OUT] = &c->tensors[i];
    expected[i] = allocate(c->buffers[i].count * sizeof(float));
    mark_unwritten(expected[i], c->buffers[i].count);
  }
  evaluate(c, expected);
  FOR_EACH_ISA(context) {
    samebits_context forced = *context;
    forced.threads = one_in(rng, 2) ? 1 : random_in(rng, 2, 6);
    forced.least_task_ticks = 1;
    assert_ok(samebits_apply(&forced, &c->desc));
    for (size_t i = OUT; i <= SECOND && expected[i]; i++) {
      assert_same_bits(c->buffers[i].values, expected[i], c->buffers[i].count,
                       sb_operations[c->desc.op].name);
      mark_unwritten(c->buffers[i].values, c->buffers[i].count);
    }
  }
  for (size_t i = 0; i < OPERANDS; i++) {
    if (c->buffers[i].values)
      free_buffer(c->buffers[i]);
    free(expected[i]);
  }
}

Test(reductions, any_axes_and_strides_give_the_bits_of_dense_rows) {
  rng rng = {170};
  for (size_t i = 0; i < scaled(60) * COUNT_OF(ops); i++) {
    call c = {.desc.op = ops[i % COUNT_OF(ops)]};
    samebits_tensor *x = &c.tensors[X];
    x->rank = random_in(&rng, 1 + has_channels(c.desc.op), MOST_RANK);
    c.axes = random_in(&rng, 1, ((size_t)1 << x->rank) - 1);
    const bool may_be_empty = c.desc.op != SAMEBITS_ARGMAX && c.desc.op != SAMEBITS_ARGMIN;
    size_t n = 1;
    for (size_t axis = 0, longest = random_in(&rng, 0, x->rank - 1); axis < x->rank; axis++) {
      const size_t most = axis == longest ? (x->rank < 3 ? 600 : 70) : 40 / (x->rank * x->rank) + 2;
      x->shape[axis] = may_be_empty && one_in(&rng, 50) ? 0 : random_in(&rng, 1, most);
      n *= c.axes >> axis & 1 ? x->shape[axis] : 1;
    }
    const size_t turn = random_in(&rng, 0, 3);
    const bool wild = one_in(&rng, 3);
    check(&c, &rng, turn, wild, random_kind(&rng, n), n);
  }
}

Test(reductions, long_rows_give_the_same_bits_along_across_gathered_and_shared) {
  /* Rows, terms, and whether the rows are neighbours, or neither. */
  const size_t cases[][3] = {{1, 8 * BLOCK_TERMS + 77, 0},
                             {5, BLOCK_TERMS + 1, 0},
                             {2, 8 * BLOCK_TERMS + 9, 1},
                             {2, BLOCK_TERMS + 700, 2}};
  rng rng = {171};
  for (size_t i = 0; i < scaled(COUNT_OF(cases) * COUNT_OF(ops)); i++) {
    const size_t *sizes = cases[i % COUNT_OF(cases)];
    call c = {.desc.op = ops[i % COUNT_OF(ops)], .axes = 4};
    /* An exponential for each element is slow where FMA is emulated, and so is qsort(). */
    const bool slow = sorts(c.desc.op) || sb_operations[c.desc.op].has_polynomial;
    const size_t n = slow && sizes[0] > 1 ? BLOCK_TERMS + 5 : sizes[1];
    c.tensors[X] = (samebits_tensor){.rank = 3, .shape = {1, sizes[0], n}};
    check(&c, &rng, sizes[2] > 0 ? 2 : 0, sizes[2] == 2,
          one_in(&rng, 4) ? DATA_SPECIAL : DATA_ORDINARY, n);
  }
}
