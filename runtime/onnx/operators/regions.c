/* Operators on regions and grids of an image. */
#include "onnx/operator.h"

static ox_tensor multiply_add(ox_run *run, ox_tensor x, ox_tensor scale, ox_tensor offset) {
  return ox_binary(run, SAMEBITS_ADD, ox_binary(run, SAMEBITS_MULTIPLY, x, scale), offset);
}

/* The centres of `count` equal parts of [start, start + length]. */
static ox_tensor centres(ox_run *run, ox_tensor start, ox_tensor length, size_t count) {
  const ox_tensor steps =
      ox_by_real(run, SAMEBITS_ADD, ox_cast(run, ox_iota(run, count), OX_FLOAT32), 0.5F);
  return multiply_add(run, steps, ox_by_int(run, SAMEBITS_DIVIDE, length, (int64_t)count), start);
}

static void affine_grid(ox_run *run) {
  const ox_tensor theta = ox_float(run, 0);
  size_t shape[OX_MAX_RANK];
  const size_t rank = ox_shape_of_list(run, ox_input_ints(run, 1), shape) - 2;
  OX_REQUIRE(run, rank == 2 || rank == 3, "size should have 4 or 5 values");
  ox_require_shape(run, theta, OX_SHAPE(shape[0], rank, rank + 1));
  shape[2 + rank] = rank + 1;
  const ox_tensor points = ox_new(run, OX_FLOAT32, rank + 1, shape + 2); /* x, y, z and 1 */
  ox_copy(run, points, ox_real_tensor(run, 1));
  for (size_t i = 0; i < rank; i++) {
    const size_t size = shape[2 + i];
    const ox_tensor start = ox_real_tensor(run, -1);
    const ox_tensor step =
        ox_by_int(run, SAMEBITS_DIVIDE, ox_real_tensor(run, 2), (int64_t)ox_max(size, 2) - 1);
    const ox_tensor places =
        ox_int(run, "align_corners", 0)
            ? multiply_add(run, ox_cast(run, ox_iota(run, size), OX_FLOAT32), step, start)
            : centres(run, start, ox_real_tensor(run, 2), size);
    ox_copy(run, ox_select(points, rank, rank - 1 - i), ox_along(run, places, i, rank));
  }
  const ox_tensor grid =
      ox_matmul(run, ox_merge(run, points, 0, rank), ox_transpose(theta), OX_NONE);
  shape[1] = shape[0];
  shape[2 + rank] = rank;
  ox_output(run, 0, ox_reshape(run, grid, rank + 2, shape + 1));
}

/* Along one axis: interpolates x at each bin's samples, and takes their mean. A sample that is more
 * than a pixel outside counts as 0. */
static ox_tensor pool_axis(ox_run *run, ox_tensor x, size_t axis, ox_tensor start, ox_tensor length,
                           size_t bins) {
  const ox_tensor fitting =
      ox_unary(run, SAMEBITS_CEIL, ox_by_int(run, SAMEBITS_DIVIDE, length, (int64_t)bins));
  const int64_t given = ox_int(run, "sampling_ratio", 0);
  const int64_t ratio = given > 0 ? given : *(const int64_t *)ox_cast(run, fitting, OX_INT64).data;
  const size_t samples = ox_size(run, ratio > 0 ? ratio : 0);
  const int64_t last = (int64_t)x.shape[axis] - 1;
  ox_tensor at = ox_reshape(run, centres(run, start, length, ox_times(run, bins, samples)),
                            OX_SHAPE(bins, samples));
  const ox_tensor inside = ox_binary(run, OX_AND, ox_by_int(run, OX_GREATER_OR_EQUAL, at, -1),
                                     ox_by_int(run, OX_LESS_OR_EQUAL, at, last + 1));
  at = ox_by_int(run, SAMEBITS_MINIMUM, ox_unary(run, SAMEBITS_RELU, at), last);
  const ox_tensor floor = ox_unary(run, SAMEBITS_FLOOR, at);
  const ox_tensor low = ox_cast(run, floor, OX_INT64);
  const ox_tensor high =
      ox_by_int(run, SAMEBITS_MINIMUM, ox_by_int(run, SAMEBITS_ADD, low, 1), last);
  const ox_tensor below = ox_move_axis(ox_move_axis(ox_take(run, x, axis, low), axis, 3), axis, 3);
  const ox_tensor above = ox_move_axis(ox_move_axis(ox_take(run, x, axis, high), axis, 3), axis, 3);
  ox_tensor y = multiply_add(run, ox_binary(run, SAMEBITS_SUBTRACT, above, below),
                             ox_binary(run, SAMEBITS_SUBTRACT, at, floor), below);
  y = ox_reduce(run, SAMEBITS_SUM, ox_where(run, inside, y, ox_real_tensor(run, 0)), 1U << 3);
  return ox_move_axis(
      ox_select(ox_by_int(run, SAMEBITS_DIVIDE, y, (int64_t)ox_max(samples, 1)), 3, 0), 2, axis);
}

static void roi_align(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const ox_list images = ox_input_ints(run, 2);
  ox_require_rank(run, x, 4, 4);
  ox_require_shape(run, ox_input(run, 1), OX_SHAPE(images.count, 4));
  ox_choice(run, "mode", "avg");
  const bool centred = ox_opset(run) >= 16 && !ox_choice(run, "coordinate_transformation_mode",
                                                         "half_pixel output_half_pixel");
  const ox_tensor corners =
      multiply_add(run, ox_float(run, 1), ox_real_tensor(run, ox_real(run, "spatial_scale", 1)),
                   ox_real_tensor(run, centred ? -0.5F : 0));
  ox_tensor lengths =
      ox_binary(run, SAMEBITS_SUBTRACT, ox_narrow(corners, 1, 2, 2), ox_narrow(corners, 1, 0, 2));
  lengths = centred ? lengths : ox_by_int(run, SAMEBITS_MAXIMUM, lengths, 1);
  const ox_tensor y =
      ox_new(run, OX_FLOAT32,
             OX_SHAPE(images.count, x.shape[1], ox_size(run, ox_int(run, "output_height", 1)),
                      ox_size(run, ox_int(run, "output_width", 1))));
  for (size_t i = 0; i < images.count && ox_count(y); i++) {
    const ox_block *mark = ox_mark(run);
    ox_tensor region = ox_take(run, x, 0, ox_int_tensor(run, images.at[i]));
    for (size_t axis = 1; axis < 3; axis++) { /* a corner is x, y */
      region = pool_axis(run, region, axis, ox_select(ox_select(corners, 0, i), 0, 2 - axis),
                         ox_select(ox_select(lengths, 0, i), 0, 2 - axis), y.shape[1 + axis]);
    }
    ox_copy(run, ox_select(y, 0, i), region);
    ox_release(run, mark);
  }
  ox_output(run, 0, y);
}

const ox_operator ox_regions_operators[] = {
    OX_OP("AffineGrid", affine_grid, 2, "align_corners"),
    OX_OP("RoiAlign", roi_align, 3,
          "coordinate_transformation_mode mode output_height output_width sampling_ratio "
          "spatial_scale"),
    OX_END};
