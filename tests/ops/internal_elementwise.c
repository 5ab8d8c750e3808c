/* Elementwise calls and batch normalisation, against their recipes. */
#include "support/layer.h"

#include <math.h>

static void check_elementwise(size_t number, rng *rng, size_t op, size_t rows, size_t columns) {
  layer l = {ELEMENTWISE, number, .elementwise = {.op = op, .rows = rows, .columns = columns}};
  samebits_elementwise_desc *d = &l.elementwise;
  const data_kind kind = random_kind(rng, 1);
  d->x_stride = random_stride(rng, columns);
  d->x = add_input(&l, rows_span(rows, columns, d->x_stride), rng, kind, 1);
  bool y_is_whole = false;
  if (sb_op_is(op, SB_BINARY)) {
    const size_t y_rows = one_in(rng, 3) ? 1 : rows, y_columns = one_in(rng, 3) ? 1 : columns;
    d->y_shape[0] = y_rows == rows && one_in(rng, 2) ? 0 : y_rows;
    d->y_shape[1] = y_columns == columns && one_in(rng, 2) ? 0 : y_columns;
    d->y_stride = random_stride(rng, y_columns);
    d->y = add_input(&l, rows_span(y_rows, y_columns, d->y_stride), rng, kind, 1);
    y_is_whole = y_rows == rows && y_columns == columns;
  }
  if (one_in(rng, 2)) {
    const bool on_y = y_is_whole && one_in(rng, 2);
    d->out_stride = on_y ? d->y_stride : d->x_stride;
    d->out = output_in_place(&l, on_y ? d->y : d->x);
  } else {
    d->out_stride = random_stride(rng, columns);
    d->out = add_output(&l, rows_span(rows, columns, d->out_stride));
  }
  check_layer(&l);
}

Test(elementwise, one_operand_may_have_any_shape_and_stride_and_be_the_output) {
  rng rng = {83};
  for (size_t i = 0; i < scaled(280); i++) {
    const size_t rows = random_in(&rng, 1, 5);
    check_elementwise(i, &rng, nth_op(SB_UNARY, i / 2), rows, random_in(&rng, 1, 70));
  }
}

Test(elementwise, two_operands_may_broadcast_and_either_may_be_the_output) {
  rng rng = {84};
  for (size_t i = 0; i < scaled(300); i++) {
    const size_t rows = random_in(&rng, 1, 7);
    check_elementwise(i, &rng, nth_op(SB_BINARY, i), rows, random_in(&rng, 1, i % 3 ? 70 : 3));
  }
}

Test(elementwise, long_rows_may_be_cut_between_threads) {
  rng rng = {85};
  for (size_t i = 0; i < scaled(60); i++) {
    const size_t op = i % 5 == 4 ? SAMEBITS_RELU6 : nth_op(SB_BINARY, i - i / 5);
    check_elementwise(i, &rng, op, 1 + i % 3, random_in(&rng, 1000, 4200));
  }
}

Test(batch_norm, follows_the_recipe_in_any_shape_and_in_place) {
  rng rng = {86};
  for (size_t i = 0; i < scaled(200); i++) {
    layer l = {BATCH_NORM, i, .batch_norm = {.epsilon = i % 4 ? 1e-5f : 0}};
    samebits_batch_norm_desc *d = &l.batch_norm;
    const bool wide = one_in(&rng, 10);
    d->batch = random_in(&rng, 1, wide ? 1 : 3);
    d->channels = random_in(&rng, 1, wide ? 2 : 20);
    d->pixels = random_in(&rng, 1, wide ? 4000 : i % 3 ? 40 : 2);
    const size_t count = d->batch * d->channels * d->pixels;
    const data_kind kind = random_kind(&rng, 1);
    d->x = add_input(&l, count, &rng, kind, 1);
    d->mean = add_input(&l, d->channels, &rng, kind, 1);
    float *variance = add_input(&l, d->channels, &rng, kind, 1);
    for (size_t c = 0; c < d->channels; c++)
      variance[c] = one_in(&rng, 20) ? variance[c] : fabsf(variance[c]);
    d->variance = variance;
    d->weight = one_in(&rng, 3) ? NULL : add_input(&l, d->channels, &rng, kind, 1);
    d->bias = one_in(&rng, 3) ? NULL : add_input(&l, d->channels, &rng, kind, 1);
    d->out = one_in(&rng, 2) ? output_in_place(&l, d->x) : add_output(&l, count);
    check_layer(&l);
  }
}
