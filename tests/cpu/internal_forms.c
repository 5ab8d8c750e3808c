/* A plan picks one form for a shape. These tests insist on each in turn, and on threads for calls
 * of any size, so that small problems reach every kernel and every way of slicing. */
#include "cpu/job.h"
#include "support/evaluator.h"
#include "support/recipes.h"
#include "support/samples.h"
#include "tuning.h"

static void check_every_form(problem *p, size_t threads) {
  FOR_EACH_ISA(context) {
    samebits_context forced = *context;
    forced.threads = threads;
    forced.least_task_ticks = 1;
    const sb_form last = p->is_conv ? SB_FORM_STENCIL : SB_FORM_BROADCAST;
    for (forced.form = p->conv.norm_mean ? SB_FORM_BY_SHAPE : SB_FORM_DOT; forced.form <= last;
         forced.form++) {
      check_on(p, &forced);
    }
  }
  free_problem(p);
}

/* A chain that starts with a plain product may hold -0, where the spec's holds +0. */
Test(forms, products_that_are_all_minus_zero_are_stored_as_plus_zero) {
  for (size_t k = sb_lanes; k <= 2 * sb_lanes + 1; k++) {
    problem *p = new_matmul((samebits_matmul_desc){.m = 9, .n = 50, .k = k}, ON_HEAP);
    fill_constant(p->w.values, p->w.count, -1);
    fill_constant(p->bias.values, p->bias.count, -0.0f);
    fill_constant(p->expected, p->matmul.m * p->matmul.n, 0);
    check_every_form(p, 1);
  }
}

Test(forms, every_tile_of_both_forms_follows_the_spec) {
  rng rng = {70};
  const sb_kernels *widest = isa_context(0)->kernels;
  for (size_t m = 1; m <= widest->broadcast_rows + 1; m++) {
    for (size_t n = 1; n <= (widest->broadcast_vectors + 1) * widest->width + 1; n++) {
      const samebits_matmul_desc shape = {
          .m = m, .n = n, .k = random_in(&rng, 1, 3 * sb_lanes), .w_layout = (m + n) % 2};
      check_every_form(randomise(new_matmul(shape, BEFORE_GUARD), &rng), 1);
    }
  }
}

Test(forms, every_tile_takes_the_last_terms_into_its_lanes) {
  rng rng = {76};
  const sb_kernels *widest = isa_context(0)->kernels;
  const size_t most = (widest->lone_row_vectors + 1) * widest->width;
  for (size_t m = 1; m <= widest->broadcast_rows + 1; m++) {
    for (size_t n = 1; n <= most; n += n < 8 ? 1 : 5) {
      const samebits_matmul_desc shape = {
          .m = m, .n = n, .k = random_in(&rng, 1, 3 * sb_lanes), .zero_extended = 1};
      check_every_form(randomise(new_matmul(shape, BEFORE_GUARD), &rng), 1);
    }
  }
}

Test(forms, every_form_widens_16_bit_weights_in_any_layout_and_slicing) {
  rng rng = {77};
  for (size_t i = 0; i < scaled(160); i++) {
    samebits_matmul_desc shape = {.batch_rank = 1, .w_layout = i % 2, .w_dtype = 1 + i / 2 % 2};
    shape.m = random_in(&rng, 1, i % 5 ? 20 : 1);
    shape.n = random_in(&rng, 1, i % 7 ? 110 : 3);
    shape.k = random_in(&rng, 0, i % 9 ? 40 : 150);
    shape.w_stride = one_in(&rng, 2) ? 0 : (shape.w_layout ? shape.n : shape.k) + 1;
    shape.x_batch[0] = random_in(&rng, 1, 2);
    shape.w_batch[0] = one_in(&rng, 3) ? 2 : 1;
    shape.zero_extended = one_in(&rng, 2);
    check_every_form(randomise(new_matmul(shape, BEFORE_GUARD), &rng), 1 + i % 3);
  }
}

/* As on an x86 CPU that has AVX2 but hides F16C. */
Test(forms, another_isa_widens_where_the_cpu_lacks_the_instructions) {
  rng rng = {78};
  sb_kernels lacking = *isa_context(0)->kernels;
  lacking.half_features = ~0U;
  memset(lacking.halves, 0, sizeof lacking.halves);
  samebits_context forced = *isa_context(0);
  forced.kernels = &lacking;
  for (size_t i = 0; i < 8; i++) {
    const samebits_matmul_desc shape = {
        .m = i % 2 ? 1 : 9, .n = 70, .k = 77, .w_layout = i / 2 % 2, .w_dtype = 1 + i / 4};
    problem *p = randomise(new_matmul(shape, BEFORE_GUARD), &rng);
    for (forced.form = SB_FORM_BY_SHAPE; forced.form <= SB_FORM_BROADCAST; forced.form++)
      check_on(p, &forced);
    free_problem(p);
  }
}

Test(forms, a_matmul_may_be_sliced_for_any_number_of_threads) {
  rng rng = {71};
  for (size_t i = 0; i < scaled(120); i++) {
    samebits_matmul_desc shape = {.batch_rank = 1, .w_batch = {1}, .w_layout = i % 2};
    shape.m = random_in(&rng, 1, 45);
    shape.n = random_in(&rng, 1, 130);
    shape.k = random_in(&rng, 0, 40);
    shape.x_batch[0] = random_in(&rng, 1, 3);
    shape.w_batch[0] = one_in(&rng, 2) ? shape.x_batch[0] : 1;
    check_every_form(randomise(new_matmul(shape, BEFORE_GUARD), &rng), 2 + i % 6);
  }
}

static samebits_conv_desc random_conv(rng *rng) {
  samebits_conv_desc shape = {.rank = random_in(rng, 1, 3)};
  shape.batch = random_in(rng, 1, 2);
  shape.x_layout = one_in(rng, 2);
  shape.out_layout = one_in(rng, 2);
  shape.groups = one_in(rng, 2) ? 1 : random_in(rng, 2, 4);
  shape.in_channels = shape.groups * random_in(rng, 1, 3);
  shape.out_channels = shape.groups * random_in(rng, 1, one_in(rng, 4) ? 70 / shape.groups : 5);
  if (one_in(rng, 4))
    shape.groups = shape.in_channels = shape.out_channels = random_in(rng, 1, 20);
  for (size_t a = 0; a < shape.rank; a++) {
    const bool last = a + 1 == shape.rank;
    shape.kernel[a] = random_in(rng, 1, last ? 5 : 3);
    shape.stride[a] = one_in(rng, 2) ? 1 : random_in(rng, 2, 4);
    shape.dilation[a] = one_in(rng, 2) ? 1 : random_in(rng, 2, 6);
    shape.pad_before[a] = one_in(rng, 2) ? 0 : random_in(rng, 1, 4);
    shape.pad_after[a] = one_in(rng, 2) ? 0 : random_in(rng, 1, 4);
    const size_t reach = (shape.kernel[a] - 1) * shape.dilation[a] + 1;
    const size_t padding = shape.pad_before[a] + shape.pad_after[a];
    const size_t spare = random_in(rng, 0, last ? 150 / (shape.rank * shape.rank) : 5);
    shape.input[a] = (reach > padding ? reach - padding : 1) + spare;
  }
  return shape;
}

Test(forms, a_convolution_is_the_same_in_every_form_and_slicing) {
  rng rng = {72};
  for (size_t i = 0; i < scaled(400); i++) {
    problem *p = new_conv(random_conv(&rng), i % 2 ? BEFORE_GUARD : AFTER_GUARD);
    check_every_form(randomise(p, &rng), 1 + i % 7);
  }
}

static samebits_conv_desc random_transposed(rng *rng) {
  samebits_conv_desc shape = random_conv(rng);
  shape.transposed = 1;
  for (size_t a = 0; a < shape.rank; a++) {
    shape.input[a] = shape.input[a] / shape.stride[a] / 2 + 2;
    shape.output_padding[a] = shape.pad_before[a] + shape.pad_after[a];
    shape.dilation[a] = shape.rank < 3 ? shape.dilation[a] : 1;
  }
  if (shape.rank == 1 && one_in(rng, 2)) {
    shape.stride[0] = random_in(rng, 9, 30);
    shape.kernel[0] = random_in(rng, 9, 50);
    shape.input[0] = random_in(rng, 1, 5);
  }
  return shape;
}

Test(forms, a_transposed_convolution_is_the_same_in_any_slicing) {
  rng rng = {80};
  for (size_t i = 0; i < scaled(80); i++) {
    problem *p = randomise(new_conv(random_transposed(&rng), BEFORE_GUARD), &rng);
    FOR_EACH_ISA(context) {
      samebits_context forced = *context;
      forced.threads = 1 + i % 5;
      forced.least_task_ticks = 1;
      forced.cache_bytes = forced.l1_bytes = 1024;
      check_on(p, &forced);
    }
    free_problem(p);
  }
}

/* One stride of staged vectors is half the address space. UBSan reports a pointer that takes it. */
Test(forms, a_huge_stride_overflows_no_pointer) {
  rng rng = {75};
  for (size_t width = 4; width <= 16; width *= 2) {
    const size_t stride = SIZE_MAX / 2 / (width * sizeof(float)) + 1;
    check_every_form(randomise(new_conv(square_conv(4, 4, 4, 5, 3, stride, stride), ON_HEAP), &rng),
                     1);
  }
}

/* Caches of a few lines cut even a short k into passes, pieces and spans. */
Test(forms, chains_are_carried_between_any_blocks_of_k) {
  rng rng = {79};
  for (size_t i = 0; i < scaled(240); i++) {
    samebits_matmul_desc shape = {.w_layout = i % 2, .w_dtype = i % 5 ? 0 : 1 + i % 3 % 2};
    shape.m = random_in(&rng, 1, i % 4 < 2 ? 60 : 17);
    shape.n = random_in(&rng, 1, i % 3 == 0 ? 250 : i % 7 ? 60 : 9);
    shape.k = random_in(&rng, 1, shape.m * shape.n < 1000 ? 420 : 70);
    shape.zero_extended = one_in(&rng, 3);
    problem *p = randomise(new_matmul(shape, i % 8 < 4 ? BEFORE_GUARD : AFTER_GUARD), &rng);
    const size_t l1_bytes = (size_t)128 << random_in(&rng, 0, 4);
    const size_t cache_bytes = l1_bytes << random_in(&rng, 1, 7);
    FOR_EACH_ISA(context) {
      samebits_context forced = *context;
      forced.threads = 1 + i % 7 / 5 * 2;
      forced.least_task_ticks = 1;
      forced.l1_bytes = l1_bytes;
      forced.cache_bytes = cache_bytes;
      forced.form = one_in(&rng, 3) ? SB_FORM_DOT : SB_FORM_BROADCAST;
      check_on(p, &forced);
    }
    free_problem(p);
  }
}

/* Past the k of any ISA's paired tiles, with every height and width of tile. */
Test(forms, direct_tiles_cover_any_block) {
  rng rng = {81};
  for (size_t i = 0; i < scaled(60); i++) {
    samebits_matmul_desc shape = {.w_layout = i % 3 == 0, .w_dtype = i % 5 ? 0 : 1 + i % 2};
    shape.m = 2 + i % 19;
    shape.n = random_in(&rng, 1, i % 2 ? 70 : 200);
    shape.k = random_in(&rng, 342, 380);
    shape.zero_extended = one_in(&rng, 3);
    problem *p = randomise(new_matmul(shape, i % 4 < 2 ? BEFORE_GUARD : AFTER_GUARD), &rng);
    FOR_EACH_ISA(context) {
      samebits_context forced = *context;
      forced.threads = 1 + i % 3;
      forced.least_task_ticks = 1;
      forced.cache_bytes = i % 7 ? forced.cache_bytes : 200000;
      forced.form = SB_FORM_DIRECT;
      check_on(p, &forced);
    }
    free_problem(p);
  }
}

Test(forms, a_layer_of_one_tap_is_the_same_from_rows_of_pixels) {
  rng rng = {83};
  for (size_t i = 0; i < scaled(80); i++) {
    samebits_conv_desc shape = {.rank = 1 + i % 3, .batch = 1 + i % 2, .groups = 1 + i % 7 / 6};
    shape.x_layout = one_in(&rng, 2);
    shape.out_layout = one_in(&rng, 2);
    shape.in_channels = shape.groups * random_in(&rng, 1, i % 5 ? 50 : 400);
    shape.out_channels = shape.groups * random_in(&rng, 16, 90);
    for (size_t a = 0; a < shape.rank; a++) {
      shape.kernel[a] = shape.dilation[a] = 1;
      shape.stride[a] = shape.x_layout ? random_in(&rng, 1, 3) : 1;
      shape.input[a] = a + 1 < shape.rank ? random_in(&rng, 1, 3)
                                          : shape.stride[a] * random_in(&rng, 4, 45 / shape.rank);
    }
    problem *p = randomise(new_conv(shape, i % 4 < 2 ? BEFORE_GUARD : AFTER_GUARD), &rng);
    FOR_EACH_ISA(context) {
      samebits_context forced = *context;
      forced.threads = 1 + i % 4;
      forced.least_task_ticks = 1;
      forced.form = SB_FORM_DIRECT;
      check_on(p, &forced);
    }
    free_problem(p);
  }
}

Test(forms, wide_tiles_cover_any_run_of_pixels_whole_or_in_passes) {
  rng rng = {82};
  for (size_t i = 0; i < scaled(40); i++) {
    const size_t channels = i % 4 ? 64 * random_in(&rng, 1, 2) : random_in(&rng, 49, 140);
    const samebits_conv_desc shape =
        square_conv(random_in(&rng, 1, 9), channels, 1, 3 + i % 14, 3, 1 + i % 5 / 4, 1);
    problem *p = randomise(new_conv(shape, i % 2 ? BEFORE_GUARD : AFTER_GUARD), &rng);
    samebits_context forced = *isa_context(0);
    forced.l1_bytes = i % 3 ? 2048 : forced.l1_bytes;
    forced.form = SB_FORM_BROADCAST;
    check_on(p, &forced);
    free_problem(p);
  }
}

Test(forms, a_small_cache_changes_the_blocks_and_not_the_bits) {
  for (size_t i = 0; i < scaled(10); i++) {
    problem *p = large_sample(i);
    samebits_context forced = *isa_context(0);
    forced.cache_bytes = 16384;
    for (forced.form = SB_FORM_BY_SHAPE; forced.form < SB_FORM_COUNT; forced.form++) {
      check_on(p, &forced);
    }
    free_problem(p);
  }
}

/* Adds an activation and usually a residual, and expects what separate calls would give. */
static void check_epilogue(problem *p, rng *rng, size_t number) {
  const buffer residual = new_buffer(p->out.count, BEFORE_GUARD);
  fill_random(residual.values, residual.count, rng, DATA_SPECIAL, 8);
  const size_t in_tiles[] = {SAMEBITS_IDENTITY, SAMEBITS_RELU, SAMEBITS_RELU6};
  const size_t activation = one_in(rng, 2) ? in_tiles[number % 3] : nth_op(SB_UNARY, number);
  const bool adds = !one_in(rng, 4);
  p->matmul.activation = p->conv.activation = activation;
  p->matmul.residual = p->conv.residual = adds ? residual.values : NULL;
  for (size_t i = 0; i < p->out.count; i++) {
    float *value = &p->expected[i];
    if (bits_of(*value) != UNWRITTEN)
      *value = evaluate_op(activation, adds ? *value + residual.values[i] : *value, 0);
  }
  check_every_form(p, 1 + number % 5);
  free_buffer(residual);
}

Test(epilogue, of_a_matmul_equals_separate_calls_with_batches_and_strides) {
  rng rng = {73};
  for (size_t i = 0; i < scaled(100); i++) {
    samebits_matmul_desc shape = {.batch_rank = 2, .w_layout = one_in(&rng, 2)};
    shape.m = random_in(&rng, 1, i % 4 ? 20 : 1);
    shape.n = random_in(&rng, 1, 70);
    shape.k = random_in(&rng, 0, 20);
    shape.out_stride = shape.n + (one_in(&rng, 2) ? 0 : random_in(&rng, 1, 9));
    shape.out_batch_stride[1] = one_in(&rng, 2) ? 0 : shape.m * shape.out_stride + 3;
    for (size_t axis = 0; axis < shape.batch_rank; axis++) {
      shape.x_batch[axis] = random_in(&rng, 1, 2);
      shape.w_batch[axis] = one_in(&rng, 3) ? 2 : 1;
    }
    check_epilogue(randomise(new_matmul(shape, BEFORE_GUARD), &rng), &rng, i);
  }
}

Test(epilogue, follows_the_last_pass_of_a_long_sum) {
  rng rng = {82};
  for (size_t i = 0; i < scaled(6); i++) {
    const samebits_matmul_desc shape = {.m = 10, .n = random_in(&rng, 33, 50), .k = 2100 + i};
    check_epilogue(randomise(new_matmul(shape, BEFORE_GUARD), &rng), &rng, i);
  }
}

Test(epilogue, follows_a_narrow_product_whose_tiles_swap_the_operands) {
  rng rng = {83};
  for (size_t i = 0; i < scaled(24); i++) {
    samebits_matmul_desc shape = {.batch_rank = 1, .x_batch = {2}, .w_batch = {1 + i % 2}};
    shape.n = random_in(&rng, 2, i % 4 ? 7 : 19);
    shape.m = SB_SWAPPING_RATIO * shape.n + random_in(&rng, 0, i % 3 ? 9 : SB_SWAPPED_ROWS);
    shape.k = SB_SWAPPING_RATIO * shape.n + random_in(&rng, 0, 20);
    shape.x_stride = shape.w_stride = shape.k + i % 5;
    shape.out_stride = shape.n + i % 3;
    shape.zero_extended = one_in(&rng, 2);
    check_epilogue(randomise(new_matmul(shape, BEFORE_GUARD), &rng), &rng, i);
  }
}

/* The same after a batch normalisation, which has a weight and a bias or lacks them. */
static void check_normalised(problem *p, rng *rng, size_t number) {
  const samebits_conv_desc d = conv_with_defaults(p->conv);
  const size_t channels = d.out_channels, pixels = volume(d.output, d.rank);
  const bool last = d.out_layout == SAMEBITS_CHANNELS_LAST;
  buffer operands[4];
  for (size_t i = 0; i < COUNT_OF(operands); i++) {
    operands[i] = new_buffer(channels, BEFORE_GUARD);
    fill_random(operands[i].values, channels, rng, DATA_ORDINARY, 1);
  }
  for (size_t i = 0; i < channels; i++)
    operands[1].values[i] *= operands[1].values[i];
  evaluate_batch_norm((samebits_batch_norm_desc){
      .batch = d.batch * (last ? pixels : 1),
      .channels = channels,
      .pixels = last ? 1 : pixels,
      .x = p->expected,
      .mean = p->conv.norm_mean = operands[0].values,
      .variance = p->conv.norm_variance = operands[1].values,
      .weight = p->conv.norm_weight = one_in(rng, 4) ? NULL : operands[2].values,
      .bias = p->conv.norm_bias = one_in(rng, 4) ? NULL : operands[3].values,
      .out = p->expected,
      .epsilon = p->conv.norm_epsilon = 1e-3f,
  });
  check_epilogue(p, rng, number);
  for (size_t i = 0; i < COUNT_OF(operands); i++)
    free_buffer(operands[i]);
}

Test(epilogue, normalises_as_the_separate_call_does_in_any_layout) {
  rng rng = {79};
  for (size_t i = 0; i < scaled(40); i++) {
    const samebits_conv_desc shape = i % 8 == 7 ? random_transposed(&rng) : random_conv(&rng);
    check_normalised(randomise(new_conv(shape, BEFORE_GUARD), &rng), &rng, i);
  }
  /* Channels last these are matmuls, which the epilogue cuts both ways. One has a single pixel. */
  for (size_t i = 0; i < scaled(6); i++) {
    samebits_conv_desc shape = square_conv(3, 101, 1, i % 3 ? 6 : 1, 1, 1, 0);
    shape.batch = 2;
    shape.x_layout = shape.out_layout = i % 3 != 2;
    check_normalised(randomise(new_conv(shape, BEFORE_GUARD), &rng), &rng, i);
  }
}

Test(epilogue, of_a_convolution_equals_separate_calls) {
  rng rng = {74};
  for (size_t i = 0; i < scaled(60); i++)
    check_epilogue(randomise(new_conv(random_conv(&rng), BEFORE_GUARD), &rng), &rng, i);
  problem *p;
  for (size_t i = 0; (p = small_sample(i)); i++)
    check_epilogue(p, &rng, i);
}
