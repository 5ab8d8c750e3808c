/* TopK, Unique and NonMaxSuppression. Equal values always keep the order of their positions. */
#include <stdlib.h>

#include "onnx/operator.h"

typedef struct {
  const int64_t *keys;
  size_t count, position;
} entry;

static int compare_keys(const entry *a, const entry *b) {
  for (size_t i = 0; i < a->count; i++) {
    if (a->keys[i] != b->keys[i]) {
      return a->keys[i] < b->keys[i] ? -1 : 1;
    }
  }
  return 0;
}

static int compare_positions(const void *a, const void *b) {
  const size_t first = ((const entry *)a)->position;
  const size_t second = ((const entry *)b)->position;
  return (first > second) - (first < second);
}

static int compare(const void *a, const void *b) {
  const int order = compare_keys(a, b);
  return order ? order : compare_positions(a, b);
}

/* `count` entries of `width` keys each, in order. */
static entry *sorted(ox_run *run, const int64_t *keys, size_t count, size_t width) {
  entry *entries = ox_temporary(run, count, sizeof *entries);
  for (size_t i = 0; i < count; i++) {
    entries[i] = (entry){keys + i * width, width, i};
  }
  qsort(entries, count, sizeof *entries, compare);
  return entries;
}

static void top_k(ox_run *run) {
  const ox_tensor x = ox_widened(run, 0);
  const size_t axis = ox_axis(run, ox_int(run, "axis", -1), x.rank);
  const size_t k = ox_size(run, ox_input_int(run, 1, ox_int(run, "k", -1)));
  const bool smallest = !ox_int(run, "largest", 1);
  const size_t length = x.shape[axis];
  OX_REQUIRE(run, k <= length, "k is %zu, but the axis has only %zu values", k, length);
  ox_tensor results[2];
  if (x.type == OX_FLOAT32 && k) {
    const samebits_apply_desc desc = {
        .op = SAMEBITS_TOP_K, .k = k, .axis = (int64_t)axis, .smallest = smallest};
    ox_apply_all(run, desc, &x, 1, results, 2);
  } else {
    const ox_tensor keys = ox_ordering_keys(run, ox_move_axis(x, axis, x.rank - 1));
    const ox_tensor rows = ox_clone(run, smallest ? keys : ox_unary(run, OX_NOT, keys));
    for (int64_t *row = rows.data, *end = row + ox_count(rows); row < end; row += length) {
      const ox_block *mark = ox_mark(run);
      const entry *entries = sorted(run, row, length, 1);
      for (size_t i = 0; i < k; i++) {
        row[i] = (int64_t)entries[i].position;
      }
      ox_release(run, mark);
    }
    results[1] = ox_narrow(ox_move_axis(rows, x.rank - 1, axis), axis, 0, k);
    results[0] = ox_take_elements(run, x, axis, results[1]);
  }
  ox_output(run, 0, results[0]);
  ox_output(run, 1, results[1]);
}

static void unique(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  x = ox_find_attribute(run, "axis", OX_INT) ? x : ox_merge(run, x, 0, x.rank);
  const size_t axis = ox_axis(run, ox_int(run, "axis", 0), x.rank);
  const size_t count = x.shape[axis];
  const ox_tensor keys = ox_ordering_keys(run, ox_move_axis(x, axis, 0));
  const entry *entries = sorted(run, keys.data, count, ox_count_axes(keys, 1, x.rank));

  /* A group's `keys` is unused, and its `count` says where its entries start. */
  entry *groups = ox_temporary(run, count, sizeof *groups);
  size_t distinct = 0;
  for (size_t i = 0; i < count; i++) {
    if (!i || compare_keys(&entries[i - 1], &entries[i])) {
      groups[distinct++] = (entry){NULL, i, entries[i].position};
    }
  }
  if (!ox_int(run, "sorted", 1)) {
    qsort(groups, distinct, sizeof *groups, compare_positions);
  }
  const ox_tensor firsts = ox_new(run, OX_INT64, OX_SHAPE(distinct));
  const ox_tensor inverse = ox_new(run, OX_INT64, OX_SHAPE(count));
  const ox_tensor sizes = ox_zeros(run, OX_INT64, OX_SHAPE(distinct));
  for (size_t g = 0; g < distinct; g++) {
    const entry *first = &entries[groups[g].count];
    ((int64_t *)firsts.data)[g] = (int64_t)first->position;
    for (const entry *each = first; each < entries + count && !compare_keys(first, each); each++) {
      ((int64_t *)inverse.data)[each->position] = (int64_t)g;
      ((int64_t *)sizes.data)[g]++;
    }
  }
  ox_output(run, 0, ox_take(run, x, axis, firsts));
  ox_output(run, 1, firsts);
  ox_output(run, 2, inverse);
  ox_output(run, 3, sizes);
}

static ox_tensor area_between(ox_run *run, ox_tensor low, ox_tensor high) {
  const ox_tensor sides =
      ox_unary(run, SAMEBITS_RELU, ox_binary(run, SAMEBITS_SUBTRACT, high, low));
  return ox_binary(run, SAMEBITS_MULTIPLY, ox_select(sides, 0, 0), ox_select(sides, 0, 1));
}

/* Boxes are [2, count] corners, best first. Marks the later ones that box i overlaps too much. */
static void suppress(ox_run *run, ox_tensor low, ox_tensor high, ox_tensor areas, size_t i,
                     uint8_t *suppressed) {
  const size_t count = areas.shape[0] - i;
  const ox_tensor shared = area_between(
      run, ox_binary(run, SAMEBITS_MAXIMUM, ox_narrow(low, 1, i, count), ox_narrow(low, 1, i, 1)),
      ox_binary(run, SAMEBITS_MINIMUM, ox_narrow(high, 1, i, count), ox_narrow(high, 1, i, 1)));
  const ox_tensor both =
      ox_binary(run, SAMEBITS_ADD, ox_narrow(areas, 0, i, count), ox_narrow(areas, 0, i, 1));
  const ox_tensor share =
      ox_binary(run, SAMEBITS_DIVIDE, shared, ox_binary(run, SAMEBITS_SUBTRACT, both, shared));
  const uint8_t *overlaps = ox_by_real(run, OX_GREATER, share, ox_input_real(run, 3, 0)).data;
  for (size_t j = 0; j < count; j++) {
    suppressed[i + j] |= overlaps[j];
  }
}

/* Writes the kept boxes' positions to every third value of `kept`, and returns how many there are.
 */
static size_t keep_boxes(ox_run *run, ox_tensor boxes, ox_tensor scores, size_t most,
                         int64_t *kept) {
  ox_tensor ranked[2];
  ox_apply_all(run, (samebits_apply_desc){.op = SAMEBITS_SORT, .descending = 1}, &scores, 1, ranked,
               2);
  const ox_tensor good = ox_by_real(run, OX_GREATER, ranked[0], ox_input_real(run, 4, 0));
  const ox_tensor order =
      ox_has(run, 4) ? ox_take(run, ranked[1], 0, ox_true_places(run, good)) : ranked[1];
  boxes = ox_take(run, boxes, 1, order);
  ox_tensor ends[] = {ox_narrow(boxes, 0, 0, 2), ox_narrow(boxes, 0, 2, 2)};
  if (ox_int(run, "center_point_box", 0)) {
    const ox_tensor half = ox_by_real(run, SAMEBITS_MULTIPLY, ends[1], 0.5F);
    ends[1] = ox_binary(run, SAMEBITS_ADD, ends[0], half);
    ends[0] = ox_binary(run, SAMEBITS_SUBTRACT, ends[0], half);
  }
  const ox_tensor low = ox_binary(run, SAMEBITS_MINIMUM, ends[0], ends[1]);
  const ox_tensor high = ox_binary(run, SAMEBITS_MAXIMUM, ends[0], ends[1]);
  const ox_tensor areas = area_between(run, low, high);
  uint8_t *suppressed = ox_temporary(run, order.shape[0], 1);
  size_t count = 0;
  for (size_t i = 0; i < order.shape[0] && count < most; i++) {
    if (!suppressed[i]) {
      const ox_block *mark = ox_mark(run);
      kept[3 * count++] = ((const int64_t *)order.data)[i];
      suppress(run, low, high, areas, i, suppressed);
      ox_release(run, mark);
    }
  }
  return count;
}

static void non_max_suppression(ox_run *run) {
  const ox_tensor boxes = ox_float(run, 0);
  const ox_tensor scores = ox_float(run, 1);
  ox_require_rank(run, scores, 3, 3);
  ox_require_shape(run, boxes, OX_SHAPE(scores.shape[0], scores.shape[2], 4));
  const size_t most = (size_t)ox_clamp(ox_input_int(run, 2, 0), 0, (int64_t)scores.shape[2]);
  const size_t rows = most ? ox_count_axes(scores, 0, 2) : 0;
  const ox_tensor y = ox_new(run, OX_INT64, OX_SHAPE(rows * most, 3));
  int64_t *triples = y.data;
  size_t count = 0;
  for (size_t row = 0; row < rows; row++) {
    const ox_block *mark = ox_mark(run);
    const size_t image = row / scores.shape[1];
    const size_t kind = row % scores.shape[1];
    const size_t end = count + keep_boxes(run, ox_transpose(ox_select(boxes, 0, image)),
                                          ox_select(ox_select(scores, 0, image), 0, kind), most,
                                          triples + 3 * count + 2);
    for (; count < end; count++) {
      triples[3 * count] = (int64_t)image;
      triples[3 * count + 1] = (int64_t)kind;
    }
    ox_release(run, mark);
  }
  ox_output(run, 0, ox_narrow(y, 0, 0, count));
}

const ox_operator ox_sorting_operators[] = {
    OX_OP("NonMaxSuppression", non_max_suppression, 5, "center_point_box"),
    OX_OP("TopK", top_k, 2, "axis k largest sorted"), OX_OP("Unique", unique, 1, "axis sorted"),
    OX_END};
