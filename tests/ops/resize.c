/* Resizing, against its recipe one whole axis at a time. */
#include "support/check.h"
#include "support/layouts.h"

#include <math.h>
#include <stdlib.h>

/* Output i is at (i + origin) * rise / run + shift. */
typedef struct {
  double origin, rise, run, shift, width;
} line;

static line line_of(const samebits_apply_desc *desc, size_t i, double length) {
  const double size = (double)desc->sizes[i], scale = desc->scales[i];
  const double rise = scale ? 1 : length, run = scale ? scale : size, width = fmax(rise / run, 1);
  const double start = desc->crop[i], end = desc->crop[desc->size_count + i];
  switch (desc->coordinates) {
  case SAMEBITS_COORDINATES_ALIGN_CORNERS:
    return size > 1 ? (line){0, length - 1, size - 1, 0, width} : (line){0, 0, 1, 0, width};
  case SAMEBITS_COORDINATES_ASYMMETRIC:
    return (line){0, rise, run, 0, width};
  case SAMEBITS_COORDINATES_HALF_PIXEL_SYMMETRIC:
    return (line){0.5, rise, run, (length - size * rise / run) / 2 - 0.5, width};
  case SAMEBITS_COORDINATES_TF_HALF_PIXEL_FOR_NN:
    return (line){0.5, rise, run, 0, width};
  case SAMEBITS_COORDINATES_TF_CROP_AND_RESIZE:
    return size > 1 ? (line){0, (end - start) * (length - 1), size - 1, start * (length - 1), width}
                    : (line){0, 0, 1, (start + end) / 2 * (length - 1), width};
  case SAMEBITS_COORDINATES_PYTORCH_ANTIALIAS_CORNERS:
    return size > 1 ? (line){0.5, length - 1, size - 1, -0.5, fmax((length - 1) / (size - 1), 1)}
                    : (line){0.5, length == 1, 1, -0.5, 1};
  default:
    if (desc->coordinates == SAMEBITS_COORDINATES_PYTORCH_HALF_PIXEL && size == 1)
      return (line){0, 0, 1, 0, width};
    return (line){0.5, rise, run, -0.5, width};
  }
}

static double position(line at, double i) { return (i + at.origin) * at.rise / at.run + at.shift; }

static double nearest(size_t rounding, line at, double i) {
  const double x = position(at, i);
  const float product = (float)(i + at.origin) * (float)(at.rise / at.run);
  return (double[]){ceil(x - 0.5), floor(x + 0.5), floor(x), ceil(x), floorf(product)}[rounding];
}

static double filter(const samebits_apply_desc *desc, double d) {
  const double a = desc->cubic_a;
  if (desc->interpolation == SAMEBITS_INTERPOLATION_LINEAR)
    return d < 1 ? 1 - d : 0;
  return d <= 1   ? ((a + 2) * d - (a + 3)) * d * d + 1
         : d <= 2 ? (((d - 5) * d + 8) * d - 4) * a
                  : 0;
}

static float pixel(const float *x, size_t stride, double length, double place) {
  return x[(size_t)fmin(fmax(place, 0), length - 1) * stride];
}

static float resampled(const samebits_apply_desc *desc, line at, double i, const float *x,
                       size_t stride, double length) {
  if (desc->interpolation == SAMEBITS_INTERPOLATION_NEAREST)
    return pixel(x, stride, length, nearest(desc->rounding, at, i));
  const double support = desc->interpolation == SAMEBITS_INTERPOLATION_CUBIC ? 2 : 1;
  const double half = desc->antialias ? 0.5 : 0, width = desc->antialias ? at.width : 1;
  double centre = (i + at.origin) * (at.rise / at.run) + (at.shift + half), weights[256], total = 0;
  centre = support == 1 && !desc->antialias ? fmax(centre, 0) : centre;
  const double first =
      desc->antialias ? floor(centre - support * width + 0.5) : floor(centre) + 1 - support;
  const size_t taps = (size_t)ceil(2 * support * width) + desc->antialias;
  for (size_t t = 0; t < taps; t++) {
    const double place = first + (double)t;
    weights[t] = filter(desc, fabs(place + half - centre) / width);
    weights[t] *= !desc->exclude_outside || (place >= 0 && place < length);
    total += weights[t];
  }
  total = total != 0 && (desc->antialias || desc->exclude_outside) ? total : 1;
  float sum = -0.0f;
  for (size_t t = 0; t < taps; t++)
    sum += pixel(x, stride, length, first + (double)t) * (float)(weights[t] / total);
  return isnan(sum) ? float_of(CANONICAL_NAN) : sum;
}

static samebits_tensor evaluate_resize(const samebits_apply_desc *desc) {
  samebits_tensor x = *desc->inputs[0];
  bool *cropped = allocate(element_count(&x));
  for (size_t axis = x.rank, inner = 1, i = desc->size_count; axis-- > 0; inner *= x.shape[axis]) {
    if (!(desc->axes >> axis & 1))
      continue;
    const size_t length = x.shape[axis], size = x.shape[axis] = desc->sizes[--i];
    const line at = line_of(desc, i, (double)length);
    float *out = allocate(element_count(&x) * sizeof *out);
    bool *now_cropped = allocate(element_count(&x));
    for (size_t j = 0; j < element_count(&x); j++) {
      const size_t start = j / inner / size * length * inner + j % inner, index = j / inner % size;
      const double place = position(at, (double)index);
      now_cropped[j] =
          cropped[start] || (desc->crop_count && (place < 0 || place > (double)length - 1));
      out[j] = now_cropped[j] ? desc->fill
                              : resampled(desc, at, (double)index, (float *)x.data + start, inner,
                                          (double)length);
    }
    if (x.data != desc->inputs[0]->data)
      free(x.data);
    free(cropped);
    x.data = out;
    cropped = now_cropped;
  }
  free(cropped);
  return x;
}

static samebits_apply_desc drawn_resize(rng *rng, const samebits_tensor *x, size_t largest) {
  samebits_apply_desc desc = {0, SAMEBITS_RESIZE, {x}, .interpolation = random_in(rng, 0, 2)};
  desc.coordinates = one_in(rng, 4) ? 0 : random_in(rng, 0, 7);
  desc.rounding = random_in(rng, 0, desc.coordinates == 0 || desc.coordinates == 2 ? 4 : 3);
  desc.antialias = desc.interpolation != SAMEBITS_INTERPOLATION_NEAREST && one_in(rng, 3);
  desc.exclude_outside = one_in(rng, 3);
  desc.cubic_a = one_in(rng, 2) ? -0.75f : -0.5f;
  desc.axes = random_in(rng, 1, ((size_t)1 << x->rank) - 1);
  const bool has_scales = one_in(rng, 3);
  for (size_t axis = 0; axis < x->rank; axis++) {
    if (desc.axes >> axis & 1) {
      const size_t size = desc.sizes[desc.size_count++] = random_in(rng, 1, largest);
      if (has_scales)
        desc.scales[desc.scale_count++] =
            ((double)size + (double)random_in(rng, 0, 9) / 10) / (double)x->shape[axis];
    }
  }
  if (desc.coordinates == SAMEBITS_COORDINATES_TF_CROP_AND_RESIZE) {
    desc.fill = 7;
    while (desc.crop_count < 2 * desc.size_count)
      desc.crop[desc.crop_count++] = (double)random_in(rng, 0, 14) / 10 - 0.2;
  }
  return desc;
}

Test(resize, has_the_bits_of_its_recipe) {
  rng rng = {190};
  for (size_t i = 0; i < scaled(600); i++) {
    const size_t rank = 1 + i % 4, largest = (size_t[]){60, 40, 18, 7}[rank - 1];
    size_t shape[4];
    for (size_t axis = 0; axis < rank; axis++)
      shape[axis] = one_in(&rng, 8) ? 1 : random_in(&rng, 1, largest);
    samebits_tensor x = drawn_tensor(&rng, rank, shape, i % 3 ? DATA_ORDINARY : DATA_SPECIAL, 4);
    const samebits_apply_desc desc = drawn_resize(&rng, &x, largest);
    const samebits_tensor expected = evaluate_resize(&desc);
    check_any_layout(&rng, desc, expected.data, element_count(&expected));
    free(expected.data);
    free(x.data);
  }
}

Test(resize, a_ratio_of_sizes_picks_the_nearest_pixel_as_integers_do) {
  int64_t places[50];
  for (size_t length = 1; length <= COUNT_OF(places); length++) {
    places[length - 1] = (int64_t)length - 1;
    const samebits_tensor x = {places, SAMEBITS_INT64, 1, {length}, {1}};
    for (size_t size = 1; size <= 50; size++) {
      const samebits_tensor out = applied_once(
          NULL, (samebits_apply_desc){0,
                                      SAMEBITS_RESIZE,
                                      {&x},
                                      .size_count = 1,
                                      .sizes = {size},
                                      .interpolation = SAMEBITS_INTERPOLATION_NEAREST,
                                      .rounding = SAMEBITS_ROUNDING_ROUND_PREFER_CEIL});
      size_t i = 0;
      while (i < size && ((int64_t *)out.data)[i] == (int64_t)((2 * i + 1) * length / (2 * size)))
        i++;
      cr_assert(i == size, "output %zu, from %zu pixels to %zu", i, length, size);
      free(out.data);
    }
  }
}

Test(resize, nearest_copies_elements_of_one_and_two_bytes) {
  uint8_t bytes[] = {1, 2, 3, 4};
  const uint8_t expected[2][8] = {{1, 1, 2, 2}, {1, 2, 1, 2, 3, 4, 3, 4}};
  for (size_t wide = 0; wide < 2; wide++) {
    const samebits_tensor x = {bytes, wide ? SAMEBITS_FLOAT16 : SAMEBITS_UINT8, 1, {2}, {1}};
    const samebits_tensor out =
        applied_once(NULL, (samebits_apply_desc){0,
                                                 SAMEBITS_RESIZE,
                                                 {&x},
                                                 .size_count = 1,
                                                 .sizes = {4},
                                                 .interpolation = SAMEBITS_INTERPOLATION_NEAREST});
    cr_assert(out.dtype == x.dtype && memcmp(out.data, expected[wide], 8) == 0, "dtype %zu",
              x.dtype);
    free(out.data);
  }
}

static samebits_tensor described(samebits_apply_desc desc, size_t height, size_t width) {
  samebits_tensor x = {.rank = 2, .shape = {height, width}}, out;
  desc.size = sizeof desc;
  desc.op = SAMEBITS_RESIZE;
  desc.inputs[0] = &x;
  assert_ok(samebits_apply_outputs(&desc, &out));
  return out;
}

Test(resize, a_scale_gives_the_floor_of_a_double_product) {
  for (size_t length = 1; length < (1 << 27); length += 1 + length / 10 * (length > 100)) {
    for (size_t hundredths = 1; hundredths < 300; hundredths += 3) {
      const double scale = (double)hundredths / 100;
      const size_t size =
          described((samebits_apply_desc){.scale_count = 1, .scales = {scale}}, 1, length).shape[1];
      if (size != (size_t)((double)length * scale))
        cr_assert(false, "%zu times %g gives %zu", length, scale, size);
    }
  }
}

Test(resize, an_aspect_gives_the_axes_one_ratio) {
  samebits_apply_desc desc = {
      .size_count = 2, .sizes = {7, 7}, .aspect = SAMEBITS_ASPECT_NOT_LARGER};
  samebits_tensor out = described(desc, 10, 20);
  cr_assert(out.shape[0] == 4 && out.shape[1] == 7, "it is %zu by %zu", out.shape[0], out.shape[1]);
  desc.aspect = SAMEBITS_ASPECT_NOT_SMALLER;
  out = described(desc, 10, 20);
  cr_assert(out.shape[0] == 7 && out.shape[1] == 14, "it is %zu by %zu", out.shape[0],
            out.shape[1]);
}

#define REFUSED(word, x, ...)                                                                      \
  check_described_badly((samebits_apply_desc){0, SAMEBITS_RESIZE, {&(x)}, __VA_ARGS__}, word)

Test(resize, options_that_make_no_sense_are_refused) {
  const samebits_tensor x = {.rank = 2, .shape = {4, 5}}, empty = {.rank = 1};
  const samebits_tensor bytes = {.dtype = SAMEBITS_UINT8, .rank = 1, .shape = {4}};
  const size_t nearest = SAMEBITS_INTERPOLATION_NEAREST,
               crop = SAMEBITS_COORDINATES_TF_CROP_AND_RESIZE;
  REFUSED("sizes", x, .size_count = 0);
  REFUSED("rank", x, .size_count = 3);
  REFUSED("scales", x, .size_count = 1, .scale_count = 2);
  REFUSED("axes", x, .size_count = 1, .axes = 3);
  REFUSED("pixels", empty, .size_count = 1);
  REFUSED("pixels", x, .size_count = 1, .sizes = {SIZE_MAX});
  REFUSED("float32", bytes, .size_count = 1);
  REFUSED("antialias", x, .size_count = 1, .antialias = 1, .interpolation = nearest);
  REFUSED("aspect", x, .scale_count = 1, .scales = {2}, .aspect = 1);
  REFUSED("rounding", x, .size_count = 1, .rounding = SAMEBITS_ROUNDING_PYTORCH, .coordinates = 1);
  REFUSED("crop", x, .size_count = 1, .coordinates = crop);
  REFUSED("crop", x, .size_count = 1, .coordinates = crop, .crop_count = 2, .crop = {NAN});
  REFUSED("cubic_a", x, .size_count = 1, .cubic_a = INFINITY);
  REFUSED("scales", x, .size_count = 1, .sizes = {99}, .scale_count = 1, .scales = {1e-5},
          .antialias = 1);
  const double scales[] = {0, -2, 1e-9, 1e9, INFINITY, NAN};
  for (size_t i = 0; i < COUNT_OF(scales); i++)
    REFUSED("scales", x, .scale_count = 1, .scales = {scales[i]});
}
