/* Grid sampling, against its recipe one output at a time. */
#include "support/check.h"
#include "support/layouts.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  size_t count;
  float places[4], weights[4];
} taps;

static float pulled_in(const samebits_apply_desc *desc, float at, float length) {
  const float low = desc->align_corners ? 0 : -0.5f,
              span = desc->align_corners ? length - 1 : length;
  if (desc->outside == SAMEBITS_OUTSIDE_ZEROS)
    return at;
  if (desc->outside == SAMEBITS_OUTSIDE_REFLECTION) {
    const float period = span ? 2 * span : 1, distance = fabsf(at - low);
    at = fabsf(distance - rintf(distance / period) * period) + low;
  }
  return at < 0 ? 0 : at > length - 1 ? length - 1 : at;
}

static float keys_within_one(float d) { return (1.25f * d - 2.25f) * d * d + 1; }

static taps taps_at(const samebits_apply_desc *desc, float coordinate, float length) {
  float at = desc->align_corners ? (coordinate + 1) * ((length - 1) / 2)
                                 : (coordinate + 1) * (length / 2) - 0.5f;
  if (desc->interpolation != SAMEBITS_INTERPOLATION_CUBIC)
    at = pulled_in(desc, at, length);
  const float below = floorf(at), t = at - below, u = 1 - t;
  if (desc->interpolation == SAMEBITS_INTERPOLATION_NEAREST)
    return (taps){1, {rintf(at)}, {1}};
  if (desc->interpolation == SAMEBITS_INTERPOLATION_LINEAR)
    return (taps){2, {below, below + 1}, {u, t}};
  taps found = {
      4, {0}, {t * u * -0.75f * u, keys_within_one(t), keys_within_one(u), t * u * -0.75f * t}};
  for (int i = 0; i < 4; i++)
    found.places[i] = pulled_in(desc, below + (float)(i - 1), length);
  return found;
}

/* `image` is NULL once a tap is outside. */
static float add_corners(const samebits_apply_desc *desc, const float *point, size_t axis,
                         const float *image, float weight, float total) {
  const samebits_tensor *x = desc->inputs[0];
  if (axis == x->rank)
    return total + (image ? *image : 0) * weight;
  const float length = (float)x->shape[axis];
  const taps along = taps_at(desc, point[x->rank - 1 - axis], length);
  for (size_t t = 0; t < along.count; t++) {
    const bool inside = image && along.places[t] >= 0 && along.places[t] < length;
    const float *part = inside ? image + (ptrdiff_t)along.places[t] * x->strides[axis] : NULL;
    total = add_corners(desc, point, axis + 1, part, weight * along.weights[t], total);
  }
  return total;
}

Test(grid, sampling_has_the_bits_of_its_recipe) {
  rng rng = {191};
  for (size_t i = 0; i < scaled(270); i++) {
    const size_t rank = 1 + i / 9 % 3;
    size_t x_shape[5] = {random_in(&rng, 1, 2)}, grid_shape[5] = {x_shape[0]}, points = 1;
    x_shape[1] = random_in(&rng, 1, 3);
    for (size_t axis = 0; axis < rank; axis++) {
      x_shape[2 + axis] = random_in(&rng, 1, 8);
      points *= grid_shape[1 + axis] =
          one_in(&rng, 5) ? 1 : random_in(&rng, 1, (size_t[]){600, 24, 4}[rank - 1]);
    }
    grid_shape[1 + rank] = rank;
    samebits_tensor x =
        drawn_tensor(&rng, rank + 2, x_shape, i % 4 ? DATA_ORDINARY : DATA_SPECIAL, 4);
    const data_kind kinds[] = {DATA_ORDINARY, DATA_ORDINARY, DATA_SPECIAL, DATA_WIDE_EXPONENTS};
    samebits_tensor grid =
        drawn_tensor(&rng, rank + 2, grid_shape, kinds[random_in(&rng, 0, 3)], 4);
    float *coordinates = grid.data;
    for (size_t j = 0; j < element_count(&grid); j += 5) /* ties, and pixels' centres */
      coordinates[j] = (float)random_in(&rng, 0, 48) / 8 - 3;
    const samebits_apply_desc desc = {0,
                                      SAMEBITS_GRID_SAMPLE,
                                      {&x, &grid},
                                      .interpolation = i % 3,
                                      .outside = i / 3 % 3,
                                      .align_corners = one_in(&rng, 2)};
    const size_t count = x_shape[0] * x_shape[1] * points;
    float *expected = allocate(count * sizeof *expected);
    for (size_t j = 0; j < count; j++) {
      const float *point = coordinates + (j / points / x_shape[1] * points + j % points) * rank;
      const float *image = (float *)x.data + (ptrdiff_t)(j / points) * x.strides[1];
      const float value = add_corners(&desc, point, 2, image, 1, 0);
      expected[j] = isnan(value) ? float_of(CANONICAL_NAN) : value;
    }
    check_any_layout(&rng, desc, expected, count);
    free(expected);
    free(x.data);
    free(grid.data);
  }
}

Test(grid, each_surrounding_gives_the_values_worked_out_by_hand) {
  float pixels[] = {1, 2, 4, 8}, coordinates[] = {-1.5f, -1, 0, 1.25f, 3.5f};
  const float expected[3][5] = {{0, 0.5f, 3, 0, 0}, {1, 1, 3, 8, 8}, {1.5f, 1, 3, 8, 1.5f}};
  const samebits_tensor x = {pixels, SAMEBITS_FLOAT32, 3, {1, 1, 4}, {0, 0, 1}};
  const samebits_tensor grid = {coordinates, SAMEBITS_FLOAT32, 3, {1, 5, 1}, {0, 1, 0}};
  rng rng = {1};
  for (size_t outside = 0; outside < 3; outside++)
    check_any_layout(
        &rng, (samebits_apply_desc){0, SAMEBITS_GRID_SAMPLE, {&x, &grid}, .outside = outside},
        expected[outside], 5);
}

static void refuses(samebits_tensor x, samebits_tensor grid, const char *word) {
  check_described_badly((samebits_apply_desc){0, SAMEBITS_GRID_SAMPLE, {&x, &grid}}, word);
}

Test(grid, shapes_that_do_not_fit_are_refused) {
  const samebits_tensor x = {.rank = 4, .shape = {2, 3, 4, 5}},
                        grid = {.rank = 4, .shape = {2, 6, 7, 2}};
  refuses((samebits_tensor){.rank = 2, .shape = {2, 3}}, grid, "channels");
  refuses((samebits_tensor){.rank = 4, .shape = {2, 3, 0, 5}}, grid, "pixels");
  refuses((samebits_tensor){.rank = 4, .shape = {2, 1, 1, (1 << 24) + 1}}, grid, "pixels");
  refuses(x, (samebits_tensor){.rank = 3, .shape = {2, 6, 2}}, "rank");
  refuses(x, (samebits_tensor){.rank = 4, .shape = {1, 6, 7, 2}}, "batch");
  refuses(x, (samebits_tensor){.rank = 4, .shape = {2, 6, 7, 3}}, "coordinates");
}
