#include <math.h>

#include "support/problems.h"

Test(layers, every_elementwise_op_has_the_cpus_bits) {
  rng random = {21};
  for (size_t i = 0; i < cases(8) * op_count(SB_ELEMENTWISE); i++) {
    const size_t rows = random_in(&random, 1, 7), columns = size_around(&random, 4, 300);
    run(elementwise_trial(&random, nth_op(SB_ELEMENTWISE, i), rows, columns));
  }
  assert_all_matched();
}

Test(layers, every_row_op_has_the_cpus_bits_on_short_rows) {
  rng random = {22};
  for (size_t i = 0; i < cases(12) * op_count(SB_ROWWISE); i++) {
    /* A block takes several rows only if there are more of them than the device has cores. */
    const bool many = one_in(&random, 6);
    const size_t rows = many ? random_in(&random, 133, 400) : random_in(&random, 1, 5);
    const size_t columns = size_around(&random, 8, many || one_in(&random, 2) ? 40 : 1100);
    run(rowwise_trial(&random, nth_op(SB_ROWWISE, i), rows, columns));
  }
  assert_all_matched();
}

Test(layers, every_row_op_has_the_cpus_bits_on_long_rows) {
  rng random = {23};
  for (size_t i = 0; i < cases(2) * op_count(SB_ROWWISE); i++) {
    const size_t columns = size_around(&random, 4096, 17000) + i / op_count(SB_ROWWISE) % 2 * 16384;
    run(rowwise_trial(&random, nth_op(SB_ROWWISE, i), 2, columns));
  }
  assert_all_matched();
}

Test(layers, constant_rows_are_as_on_the_cpu) {
  rng random = {24};
  static const float values[] = {0.0F, -0.0F, -INFINITY, INFINITY, NAN, 0x1p-149F, -3e38F};
  for (size_t i = 0; i < op_count(SB_ROWWISE); i++) {
    enum { COLUMNS = 11 };
    trial *self = rowwise_trial(&random, nth_op(SB_ROWWISE, i), COUNT_OF(values), COLUMNS);
    const samebits_rowwise_desc *d = &self->cpu.rowwise;
    for (size_t row = 0; row < d->rows; row++) {
      fill_constant((float *)d->x + row * (d->x_stride ? d->x_stride : COLUMNS), COLUMNS,
                    values[row]);
    }
    run(self);
  }
  assert_all_matched();
}

/* Only some of a block's rows need their squares summed again. */
Test(layers, huge_and_tiny_rows_among_others_are_as_on_the_cpu) {
  rng random = {28};
  static const float factors[] = {1, 1, 1e30F, 1, 1e-30F, 1, 1};
  for (size_t i = 0; i < op_count(SB_ROWWISE); i++) {
    enum { ROWS = 270, COLUMNS = 5 };
    trial *self = rowwise_trial(&random, nth_op(SB_ROWWISE, i), ROWS, COLUMNS);
    const samebits_rowwise_desc *d = &self->cpu.rowwise;
    for (size_t at = 0; at < (size_t)ROWS * COLUMNS; at++) {
      const size_t row = at / COLUMNS, p = at % COLUMNS;
      ((float *)d->x)[row * (d->x_stride ? d->x_stride : COLUMNS) + p] =
          factors[row % COUNT_OF(factors)] * random_value(&random, DATA_ORDINARY, COLUMNS);
    }
    run(self);
  }
  assert_all_matched();
}

Test(layers, batch_norm_has_the_cpus_bits) {
  rng random = {25};
  for (size_t i = 0; i < cases(30); i++) {
    const size_t batch = random_in(&random, 1, 3), channels = random_in(&random, 1, 9);
    run(batch_norm_trial(&random, batch, channels, size_around(&random, 4, i % 2 ? 9 : 200)));
  }
  assert_all_matched();
}

Test(layers, every_pooling_op_has_the_cpus_bits) {
  rng random = {26};
  for (size_t i = 0; i < cases(25) * op_count(SB_POOLING); i++) {
    samebits_pooling_desc d = {nth_op(SB_POOLING, i), random_in(&random, 1, 3)};
    d.planes = random_in(&random, 1, 5);
    d.ceil_mode = one_in(&random, 2);
    const bool strided = !one_in(&random, 3), dilated = one_in(&random, 3);
    for (size_t axis = 0; axis < d.rank; axis++) {
      d.kernel[axis] = random_in(&random, 1, d.rank == 1 ? 40 : 4);
      d.stride[axis] = strided ? random_in(&random, 1, 3) : 0;
      d.dilation[axis] = dilated ? random_in(&random, 1, 2) : 0;
      const size_t reach = (d.kernel[axis] - 1) * (dilated ? d.dilation[axis] : 1) + 1;
      d.pad_before[axis] = random_in(&random, 0, reach / 2);
      d.pad_after[axis] = random_in(&random, 0, reach / 2 + 1);
      d.input[axis] = reach - d.pad_before[axis] + random_in(&random, 0, 12 / d.rank);
    }
    run(pooling_trial(&random, d));
  }
  assert_all_matched();
}

Test(layers, empty_sizes_are_as_on_the_cpu) {
  rng random = {27};
  for (size_t rows = 0; rows <= 3; rows += 3) {
    run(elementwise_trial(&random, SAMEBITS_ADD, rows, 3 - rows));
    run(batch_norm_trial(&random, rows, 2, 3 - rows));
    for (size_t i = 0; i < op_count(SB_ROWWISE); i++) {
      run(rowwise_trial(&random, nth_op(SB_ROWWISE, i), rows, 3 - rows));
    }
    for (size_t i = 0; i < op_count(SB_POOLING); i++) {
      run(pooling_trial(&random, (samebits_pooling_desc){nth_op(SB_POOLING, i),
                                                         1,
                                                         rows,
                                                         {3 - rows},
                                                         {2},
                                                         .pad_before = {1},
                                                         .pad_after = {1}}));
    }
  }
  assert_all_matched();
}
