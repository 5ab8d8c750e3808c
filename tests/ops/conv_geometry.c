/* Seeded convolutions of every kind, against the evaluator. */
#include "support/evaluator.h"
#include "support/samples.h"

/* The largest value that each choice may take. */
typedef struct limits {
  size_t rank, groups, inputs, outputs; /* channels are counted per group */
  size_t size, width;                   /* of the input: its outer axes, and its last */
  size_t kernel, stride, dilation, pad;
  size_t multiply_adds;
} limits;

static void choose_axis(samebits_conv_desc *d, size_t axis, rng *rng, const limits *max) {
  d->input[axis] = random_in(rng, 1, axis + 1 == d->rank ? max->width : max->size);
  d->kernel[axis] = random_in(rng, 1, max->kernel);
  d->stride[axis] = one_in(rng, 3) ? 1 : random_in(rng, 1, max->stride);
  d->dilation[axis] = one_in(rng, 2) ? 1 : random_in(rng, 1, max->dilation);
  d->pad_before[axis] = one_in(rng, 4) ? 0 : random_in(rng, 0, max->pad);
  d->pad_after[axis] = one_in(rng, 2) ? d->pad_before[axis] : random_in(rng, 0, max->pad);
  size_t reach = (d->kernel[axis] - 1) * d->dilation[axis] + 1;
  if (d->pad_before[axis] + d->input[axis] + d->pad_after[axis] < reach)
    d->pad_after[axis] = reach - d->pad_before[axis] - d->input[axis];
}

static samebits_conv_desc any_conv(rng *rng, const limits *max) {
  samebits_conv_desc d = {.rank = max->rank ? max->rank : random_in(rng, 1, 3)};
  d.batch = one_in(rng, 3) ? random_in(rng, 2, 3) : 1;
  d.x_layout = one_in(rng, 2);
  d.out_layout = one_in(rng, 2);
  d.groups = random_in(rng, 1, max->groups);
  d.in_channels = d.groups * random_in(rng, 1, max->inputs);
  d.out_channels = d.groups * random_in(rng, 1, max->outputs);
  for (size_t axis = 0; axis < d.rank; axis++)
    choose_axis(&d, axis, rng, max);
  if (one_in(rng, 5)) {
    samebits_conv_desc uncropped = conv_with_defaults(d);
    for (size_t axis = 0; axis < d.rank; axis++)
      d.output[axis] = random_in(rng, 1, uncropped.output[axis]);
  }
  return d;
}

static double multiply_adds(samebits_conv_desc shape) {
  samebits_conv_desc d = conv_with_defaults(shape);
  size_t inputs = d.in_channels / d.groups;
  double count = (double)(d.batch * d.out_channels * inputs);
  for (size_t axis = 0; axis < d.rank; axis++)
    count *= (double)d.output[axis] * (double)d.kernel[axis];
  return count;
}

static problem *random_conv(rng *rng, const limits *max) {
  samebits_conv_desc shape;
  do
    shape = any_conv(rng, max);
  while (multiply_adds(shape) > (double)max->multiply_adds);

  size_t output[SAMEBITS_MAX_CONV_RANK] = {0};
  assert_ok(samebits_conv_output_shape(&shape, output));
  problem *p = new_conv(shape, ON_HEAP);
  samebits_conv_desc expected = conv_with_defaults(shape);
  cr_assert(memcmp(output, expected.output, sizeof output) == 0,
            "%s: the output shape is given as %zu,%zu,%zu", p->name, output[0], output[1],
            output[2]);
  return randomise(p, rng);
}

static void check_random_convs(uint64_t seed, size_t cases, limits max) {
  rng rng = {seed};
  for (size_t i = 0; i < scaled(cases); i++)
    check_and_free(random_conv(&rng, &max));
}

/* clang-format off */
/*                                     rank groups inputs outputs size width kernel stride dilation pad multiply_adds */
static const limits one_d =           {1,   3,     9,     20,     0,   150,  9,     4,     4,       9,  150000};
static const limits two_d =           {2,   3,     7,     20,     14,  30,   5,     3,     3,       4,  150000};
static const limits three_d =         {3,   2,     4,     12,     7,   20,   3,     3,     2,       2,  150000};
static const limits depthwise =       {0,   19,    1,     1,      12,  70,   5,     2,     2,       3,  100000};
static const limits multipliers =     {0,   9,     1,     4,      9,   40,   7,     3,     2,       3,  100000};
static const limits pointwise =       {0,   2,     50,    60,     7,   20,   1,     2,     1,       0,  200000};
static const limits mostly_padding =  {0,   2,     3,     10,     3,   4,    4,     9,     9,       30, 100000};
static const limits wide_rows =       {0,   2,     3,     9,      3,   6000, 4,     3,     40,      50, 600000};
static const limits many_channels =   {0,   1,     300,   150,    4,   6,    3,     2,     1,       1,  900000};
static const limits long_kernels =    {1,   2,     40,    9,      0,   900,  800,   50,    2,       99, 900000};
static const limits beyond_cache =    {2,   2,     100,   100,    90,  130,  4,     2,     2,       2,  40000000};
/* clang-format on */

Test(conv_geometry, one_dimension) { check_random_convs(60, 400, one_d); }
Test(conv_geometry, two_dimensions) { check_random_convs(61, 500, two_d); }
Test(conv_geometry, three_dimensions) { check_random_convs(62, 300, three_d); }
Test(conv_geometry, depthwise) { check_random_convs(63, 400, depthwise); }
Test(conv_geometry, depthwise_with_multipliers) { check_random_convs(64, 250, multipliers); }
Test(conv_geometry, pointwise) { check_random_convs(65, 200, pointwise); }
Test(conv_geometry, mostly_padding) { check_random_convs(66, 300, mostly_padding); }
Test(conv_geometry, wide_rows) { check_random_convs(67, 50, wide_rows); }
Test(conv_geometry, many_channels) { check_random_convs(68, 50, many_channels); }
Test(conv_geometry, long_kernels) { check_random_convs(69, 40, long_kernels); }

Test(conv_geometry, beyond_the_cache_on_threads) {
  rng rng = {70};
  for (size_t i = 0; i < scaled(24); i++) {
    problem *p = random_conv(&rng, &beyond_cache);
    samebits_context *context = new_context(NULL, 1 + i % 7);
    check_on(p, context);
    samebits_context_free(context);
    free_problem(p);
  }
}

Test(conv_geometry, every_width_of_the_usual_layers) {
  rng rng = {71};
  for (size_t i = 0; i < scaled(200); i++) {
    size_t groups = i % 2 ? 3 : 1, kernel = i % 5 < 3 ? 3 : 5, stride = 1 + i / 2 % 2;
    samebits_conv_desc shape =
        square_conv(3, 3 * (4 - groups), groups, 4, kernel, stride, kernel / 2);
    shape.input[1] = 1 + i / 4 * 13 % 50;
    check_and_free(randomise(new_conv(shape, ON_HEAP), &rng));
  }
}

Test(conv_geometry, patches_of_more_than_a_megabyte) {
  rng rng = {72};
  check_and_free(randomise(new_conv(square_conv(30011, 2, 1, 2, 3, 1, 1), ON_HEAP), &rng));
  samebits_conv_desc filter = {.rank = 1,
                               .batch = 1,
                               .in_channels = 1,
                               .out_channels = 1,
                               .input = {300009},
                               .kernel = {300007}};
  check_and_free(randomise(new_conv(filter, ON_HEAP), &rng));
}

/* A padded copy of these inputs would fit in no memory. */
Test(conv_geometry, huge_padding_costs_nothing_when_stepped_over) {
  const size_t pads[] = {100003, SIZE_MAX > UINT32_MAX ? (size_t)5000000011u : 500000003};
  rng rng = {73};
  for (size_t i = 0; i < 2 * COUNT_OF(pads); i++) {
    size_t pad = pads[i / 2], groups = i % 2 ? 4 : 1;
    samebits_conv_desc strided = square_conv(4, 4, groups, 5, 3, pad, pad);
    samebits_conv_desc dilated = square_conv(4, 4, groups, 5, 3, 1, pad);
    dilated.dilation[0] = dilated.dilation[1] = pad;
    samebits_conv_desc cropped = square_conv(4, 4, groups, 5, 3, 1, 1);
    cropped.pad_after[0] = cropped.pad_after[1] = pad;
    cropped.output[0] = cropped.output[1] = 9;
    check_and_free(randomise(new_conv(strided, ON_HEAP), &rng));
    check_and_free(randomise(new_conv(dilated, ON_HEAP), &rng));
    check_and_free(randomise(new_conv(cropped, ON_HEAP), &rng));
  }
}
