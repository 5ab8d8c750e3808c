/* Resizing. The output is cut into boxes that fit the cache, and each box goes through every axis
 * before the next begins. Axes are numbered here from x's longest stride to its shortest. */
#include <string.h>

#include "cpu/costs.h"
#include "cpu/resize/boxes.h"
#include "ops/resize.h"
#include "ops/shapes.h"
#include "ops/tensors.h"
#include "platform/fp_state.h"

enum { MOST = SAMEBITS_MAX_RANK };

typedef struct {
  sb_job job;
  const sb_kernels *isa;
  const samebits_apply_desc *desc;
  bool nearest;
  samebits_tensor x, out;
  sb_resize_axis axes[MOST];
  size_t passes, resized[MOST]; /* the axes to resize, in turn */
  size_t box[MOST], taps[MOST]; /* the largest box's shape */
  uint64_t box_ticks;
  size_t places[MOST], weights[MOST], results[2], lines; /* where each is in scratch */
} plan;

/* ---- One box */

static samebits_tensor dense_like(samebits_tensor box, char *data) {
  box.data = data;
  for (size_t axis = box.rank, stride = 1; axis-- > 0; stride *= box.shape[axis]) {
    box.strides[axis] = (ptrdiff_t)stride;
  }
  return box;
}

static bool has_dense_rows(const samebits_tensor *box) { return box->strides[box->rank - 1] == 1; }

static const size_t *const in_order[MOST];

static void blend_axes(const plan *self, char *scratch, samebits_tensor x, const sb_taps *tables,
                       const samebits_tensor *out) {
  if (!has_dense_rows(&x)) {
    const samebits_tensor copy = dense_like(x, scratch + self->results[1]);
    sb_pick_box(&x, in_order, &copy);
    x = copy;
  }
  for (size_t pass = 0; pass < self->passes; pass++) {
    const size_t axis = self->resized[pass];
    samebits_tensor next = x;
    next.shape[axis] = out->shape[axis];
    const bool is_final = pass + 1 == self->passes && has_dense_rows(out);
    next = is_final ? *out : dense_like(next, scratch + self->results[pass % 2]);
    sb_blend_box(self->isa, &x, axis, &tables[axis], &next, (float *)(scratch + self->lines));
    x = next;
  }
  if (!has_dense_rows(out)) {
    sb_pick_box(&x, in_order, out);
  }
}

static void fill_cropped_out(const plan *self, size_t axis, size_t first,
                             const samebits_tensor *out) {
  float value = self->desc->fill;
  const samebits_tensor fill = {.data = &value};
  for (size_t i = 0; i < out->shape[axis]; i++) {
    if (sb_is_cropped_out(self->desc, &self->axes[axis], first + i)) {
      samebits_tensor slab = *out;
      sb_narrow_box(&slab, axis, i, 1);
      sb_pick_box(&fill, in_order, &slab);
    }
  }
}

/* The first axis varies fastest, so that the next box can usually keep `tables`. */
static void resize_box(const plan *self, char *scratch, sb_taps *tables, size_t index) {
  samebits_tensor x = self->x, out = self->out;
  const size_t *places[MOST] = {0};
  for (size_t axis = 0; axis < out.rank; axis++) {
    const size_t boxes = sb_divide_up(out.shape[axis], self->box[axis]);
    const size_t first = index % boxes * self->box[axis];
    index /= boxes;
    sb_narrow_box(&out, axis, first, sb_min(self->box[axis], out.shape[axis] - first));
    if (!self->axes[axis].resized) {
      sb_narrow_box(&x, axis, first, out.shape[axis]);
      continue;
    }
    sb_taps *table = &tables[axis];
    if (!table->outputs || table->first != first) {
      *table = (sb_taps){.first = first,
                         .outputs = out.shape[axis],
                         .taps = self->taps[axis],
                         .places = (size_t *)(scratch + self->places[axis]),
                         .weights = (float *)(scratch + self->weights[axis])};
      sb_find_taps(self->desc, &self->axes[axis], table);
    }
    sb_narrow_box(&x, axis, table->lowest, table->span);
    places[axis] = table->places;
  }
  if (self->nearest) {
    sb_pick_box(&x, places, &out);
  } else {
    blend_axes(self, scratch, x, tables, &out);
  }
  for (size_t pass = 0; self->desc->crop_count && pass < self->passes; pass++) {
    fill_cropped_out(self, self->resized[pass], tables[self->resized[pass]].first, &out);
  }
}

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  sb_taps tables[MOST] = {0};
  for (size_t i = 0; i < slice->rows.count; i++) {
    resize_box((const plan *)job, worker->scratch, tables, slice->rows.first + i);
  }
}

/* ---- The plan */

/* Axes of one element go first, wherever their strides would put them. */
static size_t weight_in_order(const samebits_tensor *x, const samebits_tensor *out, size_t axis) {
  const samebits_tensor *telling = x->shape[axis] > 1 && x->strides[axis] ? x : out;
  return telling->shape[axis] == 1 ? SIZE_MAX : sb_magnitude(telling->strides[axis]);
}

static void sort_axes(plan *self, const sb_resize_axis *axes) {
  const samebits_tensor *x = self->desc->inputs[0], *out = self->desc->outputs[0];
  self->x = *x;
  self->out = *out;
  for (size_t axis = x->rank; axis-- > 0;) {
    const size_t weight = weight_in_order(x, out, axis);
    size_t place = 0;
    for (size_t other = 0; other < x->rank; other++) {
      const size_t others = weight_in_order(x, out, other);
      place += others > weight || (others == weight && other < axis);
    }
    self->axes[place] = axes[axis];
    self->x.shape[place] = x->shape[axis];
    self->x.strides[place] = x->shape[axis] > 1 ? x->strides[axis] : 1;
    self->out.shape[place] = out->shape[axis];
    self->out.strides[place] = out->shape[axis] > 1 ? out->strides[axis] : 1;
    if (axes[axis].resized) {
      self->resized[self->passes++] = place;
    }
  }
}

static void lay_out_scratch(plan *self) {
  samebits_tensor held = self->out;
  for (size_t axis = 0; axis < held.rank; axis++) {
    held.shape[axis] = self->box[axis];
    if (self->axes[axis].resized) {
      const sb_tap_counts counts = sb_count_taps(self->desc, &self->axes[axis], self->box[axis]);
      self->taps[axis] = counts.taps;
      held.shape[axis] = counts.span;
    }
  }
  size_t bytes = 0, lines = 0, results[2] = {0, has_dense_rows(&self->x) ? 0 : sb_elements(&held)};
  size_t work = 0;
  for (size_t pass = 0; pass < self->passes; pass++) {
    const size_t axis = self->resized[pass];
    const size_t entries = sb_multiply(self->box[axis], self->taps[axis]);
    self->places[axis] = sb_reserve(&bytes, entries, sizeof(size_t));
    self->weights[axis] = sb_reserve(&bytes, entries, sizeof(float));
    lines = sb_max(lines, held.shape[axis] + self->box[axis]);
    held.shape[axis] = self->box[axis];
    results[pass % 2] = sb_max(results[pass % 2], sb_elements(&held));
    work = sb_add(work, sb_multiply(sb_elements(&held), self->taps[axis]));
  }
  if (!self->nearest) {
    self->results[0] = sb_reserve(&bytes, results[0], sizeof(float));
    self->results[1] = sb_reserve(&bytes, results[1], sizeof(float));
    self->lines = sb_reserve(&bytes, lines, self->isa->width * sizeof(float));
  }
  self->job.worker_bytes = bytes;
  self->box_ticks = self->nearest ? sb_gather_ticks(sb_elements(&held)) : sb_copy_ticks(work);
}

/* Cutting a resized axis repeats work at the seam, and cutting the last two shortens vectors. So
 * other axes are halved first, and then the longest. Returns false once the box is one element. */
static bool halve_box(plan *self) {
  const size_t last = self->out.rank - 1;
  const size_t row_weight = self->desc->antialias ? 1 : SB_RESIZED_ROW_WEIGHT; /* wide seams */
  size_t chosen = 0, best = 0;
  for (size_t axis = 0; axis <= last; axis++) {
    const bool is_free = !self->axes[axis].resized && axis + 1 < last;
    const size_t weight = is_free ? SIZE_MAX : axis == last ? 1 : row_weight;
    if (self->box[axis] > 1 && sb_multiply(self->box[axis], weight) > best) {
      best = sb_multiply(self->box[axis], weight);
      chosen = axis;
    }
  }
  self->box[chosen] = sb_divide_up(self->box[chosen], 2);
  return best > 0;
}

static size_t count_boxes(const plan *self) {
  size_t boxes = 1;
  for (size_t axis = 0; axis < self->out.rank; axis++) {
    boxes *= sb_divide_up(self->out.shape[axis], self->box[axis]);
  }
  return boxes;
}

static void choose_box(const samebits_context *context, plan *self) {
  for (size_t axis = 0; axis < self->out.rank; axis++) {
    self->box[axis] = 1;
  }
  /* With very many taps even that outgrows the cache, and small boxes would only repeat tables. */
  lay_out_scratch(self);
  const size_t most_bytes =
      sb_max(SB_RESIZED_BOX_BYTES(context->cache_bytes), sb_multiply(self->job.worker_bytes, 2));
  memcpy(self->box, self->out.shape, sizeof self->box);
  lay_out_scratch(self);
  const size_t workers = sb_useful_workers(context, self->box_ticks);
  const size_t least_boxes = workers > 1 ? workers * SB_LEAST_SLICES_EACH : 1;
  while ((self->job.worker_bytes > most_bytes || count_boxes(self) < least_boxes) &&
         halve_box(self)) {
    lay_out_scratch(self);
  }
}

sb_family_apply sb_apply_resize;

samebits_status sb_apply_resize(const samebits_context *context, const samebits_apply_desc *desc) {
  sb_resize_axis axes[MOST];
  SB_TRY(sb_describe_resize(desc, axes));
  plan self = {.job.compute = compute,
               .isa = context->kernels,
               .desc = desc,
               .nearest = desc->interpolation == SAMEBITS_INTERPOLATION_NEAREST};
  sort_axes(&self, axes);
  const sb_fp_state found = sb_fp_enter();
  choose_box(context, &self);
  sb_fp_leave(found);
  self.job.grid = sb_plan_grid(
      context, &(sb_work){.items = 1,
                          .rows = {.size = count_boxes(&self), .unit = 1, .most = SIZE_MAX},
                          .columns = {.size = 1, .unit = 1, .most = 1},
                          .output_ticks = self.box_ticks});
  return sb_run_job(context, &self.job, NULL, 0);
}
