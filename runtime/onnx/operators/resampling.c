/* Resize, Upsample and GridSample. Their lists of choices are in the order of the core's enums. */
#include "onnx/operator.h"

/* Exporters write an empty tensor for an input that is absent. */
static ox_tensor as_vector(ox_run *run, ox_tensor x, ox_type type, size_t count) {
  if (!x.type || ox_count(x) == 0) {
    return OX_NONE;
  }
  ox_require_shape(run, x, OX_SHAPE(count));
  return ox_dense(run, ox_cast(run, x, type));
}

static size_t interpolation_of(ox_run *run) {
  static const size_t modes[] = {SAMEBITS_INTERPOLATION_NEAREST, SAMEBITS_INTERPOLATION_LINEAR,
                                 SAMEBITS_INTERPOLATION_LINEAR, SAMEBITS_INTERPOLATION_CUBIC};
  return modes[ox_choice(run, "mode", "nearest linear bilinear cubic")];
}

/* Each holds a value for each of `axes`, or for each axis if that is absent. `crop` has two. */
typedef struct {
  ox_list axes;
  ox_tensor scales, sizes, crop;
} request;

/* An axis that keeps its pixels is left out, so that it costs nothing and spreads no NaN. */
static void add_axis(ox_run *run, samebits_apply_desc *desc, const request *r, size_t place,
                     size_t axis, size_t length) {
  const double scale = r->scales.type ? ((const double *)r->scales.data)[place] : 0;
  const size_t size = r->sizes.type ? ox_size(run, ((const int64_t *)r->sizes.data)[place]) : 0;
  const double *crop = r->crop.type ? (const double *)r->crop.data + place : NULL;
  const bool whole = !crop || (crop[0] == 0 && crop[r->crop.shape[0] / 2] == 1);
  const bool same = r->scales.type ? scale == 1 : size == length && !desc->aspect;
  if (same && whole && desc->coordinates != SAMEBITS_COORDINATES_TF_HALF_PIXEL_FOR_NN) {
    return;
  }
  desc->axes |= (size_t)1 << axis;
  if (r->scales.type) {
    desc->scales[desc->scale_count++] = scale;
  } else {
    desc->sizes[desc->size_count++] = size;
  }
  if (crop) { /* the ends are moved up once their number is known */
    desc->crop[desc->crop_count] = crop[0];
    desc->crop[OX_MAX_RANK + desc->crop_count++] = crop[r->crop.shape[0] / 2];
  }
}

static void describe_axes(ox_run *run, samebits_apply_desc *desc, request r, ox_tensor x) {
  const size_t count = r.axes.at ? r.axes.count : x.rank;
  ox_axes_of_list(run, r.axes, x.rank);
  r.scales = as_vector(run, r.scales, OX_FLOAT64, count);
  r.sizes = as_vector(run, r.sizes, OX_INT64, count);
  r.crop = as_vector(run, r.crop, OX_FLOAT64, 2 * count);
  OX_REQUIRE(run, !r.scales.type != !r.sizes.type, "either scales or sizes must be given");
  desc->aspect = r.sizes.type ? desc->aspect : 0;
  for (size_t axis = 0; axis < x.rank; axis++) {
    for (size_t place = 0; place < count; place++) {
      if (axis == (r.axes.at ? ox_axis(run, r.axes.at[place], x.rank) : place)) {
        add_axis(run, desc, &r, place, axis, x.shape[axis]);
      }
    }
  }
  for (size_t i = 0; i < desc->crop_count; i++) {
    const double end = desc->crop[OX_MAX_RANK + i];
    desc->crop[OX_MAX_RANK + i] = 0;
    desc->crop[desc->crop_count + i] = end;
  }
  desc->crop_count *= 2;
}

static void give_resized(ox_run *run, const samebits_apply_desc *desc) {
  const bool copies = desc->interpolation == SAMEBITS_INTERPOLATION_NEAREST;
  const ox_tensor x = copies ? ox_widened(run, 0) : ox_float(run, 0);
  ox_output(run, 0, desc->axes ? ox_apply(run, *desc, &x, 1) : x);
}

/* Upsample, and Resize before opset 11. */
static void upsample(ox_run *run) {
  samebits_apply_desc desc = {.op = SAMEBITS_RESIZE,
                              .interpolation = interpolation_of(run),
                              .coordinates = SAMEBITS_COORDINATES_ASYMMETRIC};
  const ox_attribute *listed = ox_find_attribute(run, "scales", OX_REALS);
  const request r = {.scales =
                         listed ? ox_view(run, listed->items, OX_FLOAT32, OX_SHAPE(listed->count))
                                : ox_input(run, 1)};
  describe_axes(run, &desc, r, ox_input(run, 0));
  size_t shrinking = 0;
  for (size_t i = 0; i < desc.scale_count; i++) {
    shrinking += desc.scales[i] < 1;
  }
  if (desc.interpolation == SAMEBITS_INTERPOLATION_NEAREST) { /* as ONNX Runtime has it */
    OX_SUPPORT(run, !shrinking || shrinking == desc.scale_count,
               "shrinking one axis and stretching another needs opset 11");
    desc.rounding = shrinking ? SAMEBITS_ROUNDING_CEIL : SAMEBITS_ROUNDING_FLOOR;
  }
  give_resized(run, &desc);
}

static void resize(ox_run *run) {
  if (ox_opset(run) < 11) {
    upsample(run);
    return;
  }
  samebits_apply_desc desc = {
      .op = SAMEBITS_RESIZE,
      .interpolation = interpolation_of(run),
      .coordinates = (size_t)ox_choice(run, "coordinate_transformation_mode",
                                       "half_pixel align_corners asymmetric pytorch_half_pixel "
                                       "half_pixel_symmetric tf_half_pixel_for_nn "
                                       "tf_crop_and_resize"),
      .rounding =
          (size_t)ox_choice(run, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"),
      .aspect =
          (size_t)ox_choice(run, "keep_aspect_ratio_policy", "stretch not_larger not_smaller"),
      .antialias = ox_int(run, "antialias", 0) != 0,
      .exclude_outside = ox_int(run, "exclude_outside", 0) != 0,
      .cubic_a = ox_real(run, "cubic_coeff_a", -0.75F),
      .fill = ox_real(run, "extrapolation_value", 0)};
  const bool crops = desc.coordinates == SAMEBITS_COORDINATES_TF_CROP_AND_RESIZE;
  const request r = {.axes = ox_ints(run, "axes"),
                     .crop = crops ? ox_input(run, 1) : OX_NONE,
                     .scales = ox_optional(run, 2),
                     .sizes = ox_optional(run, 3)};
  describe_axes(run, &desc, r, ox_input(run, 0));
  give_resized(run, &desc);
}

static void grid_sample(ox_run *run) {
  /* Before opset 20, two of the modes had other names. */
  const int mode = ox_choice(run, "mode", "linear nearest cubic bilinear nearest bicubic") % 3;
  const ox_tensor x = ox_float(run, 0);
  ox_output(run, 0,
            OX_APPLY(run,
                     (.op = SAMEBITS_GRID_SAMPLE, .interpolation = (size_t)mode,
                      .outside = (size_t)ox_choice(run, "padding_mode", "zeros border reflection"),
                      .align_corners = ox_int(run, "align_corners", 0) != 0),
                     x, ox_float(run, 1)));
}

const ox_operator ox_resampling_operators[] = {
    OX_OP("Resize", resize, 4,
          "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
          "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"),
    OX_OP("Upsample", upsample, 2, "mode scales"),
    OX_OP("GridSample", grid_sample, 2, "align_corners mode padding_mode"), OX_END};
