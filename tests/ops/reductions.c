#include "support/check.h"

#include <math.h>

static samebits_status run(samebits_apply_desc desc, samebits_tensor x, void *first, void *second) {
  samebits_tensor outputs[2];
  desc.size = sizeof desc;
  desc.inputs[0] = &x;
  const samebits_status status = samebits_apply_outputs(&desc, outputs);
  outputs[0].data = first;
  outputs[1].data = second;
  desc.outputs[0] = outputs;
  desc.outputs[1] = second ? outputs + 1 : NULL;
  return status ? status : samebits_apply(NULL, &desc);
}

static samebits_tensor vector_of(void *data, size_t dtype, size_t n) {
  return (samebits_tensor){data, dtype, 1, {n}, {1}};
}

Test(reductions, known_answers) {
  float x[40], values[40];
  int64_t indices[40];
  for (size_t p = 0; p < 40; p++)
    x[p] = (float)(p % 7);
  assert_ok(run((samebits_apply_desc){.op = SAMEBITS_TOP_K, .k = 3}, vector_of(x, 0, 40), values,
                indices));
  cr_assert(indices[0] == 6 && indices[1] == 13 && indices[2] == 20, "ties go to the lowest index");

  float mixed[] = {0, -NAN, -0.0f, INFINITY, -1};
  assert_ok(
      run((samebits_apply_desc){.op = SAMEBITS_SORT}, vector_of(mixed, 0, 5), values, indices));
  assert_same_bits(values, (float[]){-1, 0, -0.0f, INFINITY, mixed[1]}, 5, "a sort");

  assert_ok(run((samebits_apply_desc){.op = SAMEBITS_STANDARD_DEVIATION},
                vector_of((float[]){0x1p70f, 0x3p70f}, 0, 2), values, values + 1));
  assert_same_bits(values, (float[]){0x1p70f, 0x2p70f}, 2, "a huge deviation and mean");

  double terms[] = {-0.0, 0x1p53, 1, 1, -0x1p53}, sums[5];
  assert_ok(run((samebits_apply_desc){.op = SAMEBITS_CUMULATIVE_SUM},
                vector_of(terms, SAMEBITS_FLOAT64, 5), sums, NULL));
  assert_same_bits((float *)(void *)sums, (float *)(void *)(double[]){0, 0x1p53, 0x1p53, 0x1p53, 0},
                   10, "a chain");

  const samebits_tensor lone = {&(float){5}};
  assert_ok(run((samebits_apply_desc){.op = SAMEBITS_MEAN}, lone, values, NULL));
  cr_assert(values[0] == 5, "a tensor with no axes is one row");
}

/* More than a float can count, and all in one place, so that scratch memory cannot hold them. */
Test(reductions, the_mean_of_very_many_ones_is_one) {
  float one = 1, mean = 0;
  const samebits_tensor ones = {&one, SAMEBITS_FLOAT32, 1, {scaled(200) * 1000000}, {0}};
  assert_ok(run((samebits_apply_desc){.op = SAMEBITS_MEAN}, ones, &mean, NULL));
  cr_assert(mean == 1, "it is %g", mean);
}

Test(reductions, bad_shapes_are_refused_by_name) {
  const samebits_status invalid = SAMEBITS_INVALID_ARGUMENT;
  float data[12] = {0}, out[12];
  const samebits_tensor x = {data, 0, 3, {1, 4, 3}, {12, 3, 1}}, two = vector_of(data, 0, 2);
  assert_refused(run((samebits_apply_desc){.op = SAMEBITS_GROUP_NORM}, x, out, NULL), invalid,
                 "groups");
  assert_refused(run((samebits_apply_desc){.op = SAMEBITS_GROUP_NORM, .groups = 3}, x, out, NULL),
                 invalid, "groups");
  assert_refused(run((samebits_apply_desc){.op = SAMEBITS_INSTANCE_NORM}, two, out, NULL), invalid,
                 "rank");
  assert_refused(
      run((samebits_apply_desc){.op = SAMEBITS_INSTANCE_NORM, .inputs[1] = &two}, x, out, NULL),
      invalid, "weight");
  assert_refused(
      run((samebits_apply_desc){.op = SAMEBITS_LAYER_NORM, .inputs[2] = &two}, x, out, NULL),
      invalid, "bias");
  assert_refused(run((samebits_apply_desc){.op = SAMEBITS_TOP_K, .k = 2}, x, out, NULL), invalid,
                 "k");
  assert_refused(run((samebits_apply_desc){.op = SAMEBITS_SORT, .axis = 3}, x, out, NULL), invalid,
                 "axis");
  assert_refused(
      run((samebits_apply_desc){.op = SAMEBITS_ARGMAX}, vector_of(data, 0, 0), out, NULL), invalid,
      "empty");
}
