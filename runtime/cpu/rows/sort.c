/* Sort and top-k. An element becomes an integer, whose high half orders the values and whose low
 * half is its position. The time is linear in the row's length, whatever it holds. */
#include "core/float_bits.h"
#include "cpu/rows/layout.h"
#include "ops/sampling.h"

enum { RADIX = 256, DIGITS = 4 };

typedef struct {
  sb_group_job groups;
  size_t k, room;
  uint32_t flip; /* reverses the order of the levels */
} plan;

typedef struct {
  const float *x;
  ptrdiff_t step;
  size_t n;
  uint32_t flip;
} row;

static inline uint64_t item_at(const row *from, size_t p) {
  return (uint64_t)(sb_level(sb_bits(from->x[(ptrdiff_t)p * from->step])) ^ from->flip) << 32 | p;
}

static size_t digit_of(uint64_t item, size_t digit) { return (item >> (32 + 8 * digit)) % RADIX; }

/* Stable, so positions that ascend among equal values still do. It swaps the two buffers. */
static void radix_sort(uint64_t **items, uint64_t **spare, size_t count) {
  uint32_t starts[DIGITS][RADIX] = {{0}};
  for (size_t i = 0; i < count; i++) {
    for (size_t digit = 0; digit < DIGITS; digit++) {
      starts[digit][digit_of((*items)[i], digit)]++;
    }
  }
  for (size_t digit = 0; digit < DIGITS; digit++) {
    uint64_t *from = *items, *to = *spare;
    uint32_t *start = starts[digit], before = 0;
    for (size_t value = 0; value < RADIX; value++) {
      before += start[value];
      start[value] = before - start[value];
    }
    for (size_t i = 0; i < count; i++) {
      to[start[digit_of(from[i], digit)]++] = from[i];
    }
    *items = to;
    *spare = from;
  }
}

static void select_by_insertion(const row from, size_t k, uint64_t *items) {
  uint64_t last = UINT64_MAX; /* of the k so far */
  for (size_t p = 0; p < from.n; p++) {
    const uint64_t item = item_at(&from, p);
    if (item < last) {
      size_t place = sb_min(p, k - 1);
      for (; place > 0 && item < items[place - 1]; place--) {
        items[place] = items[place - 1];
      }
      items[place] = item;
      last = p + 1 >= k ? items[k - 1] : last;
    }
  }
}

/* Collects what could be among the first k until the room is full, sorts, and keeps k. */
static const uint64_t *select_by_sorting(const row from, size_t k, size_t room, uint64_t *items) {
  uint64_t *spare = items + room, last = UINT64_MAX;
  for (size_t p = 0, count = 0; p < from.n; count = k) {
    for (; p < from.n && count < room; p++) {
      const uint64_t item = item_at(&from, p);
      if (item < last) {
        items[count++] = item;
      }
    }
    radix_sort(&items, &spare, count);
    last = items[k - 1];
  }
  return items;
}

static void sort_rows(const sb_group_job *job, char *scratch, const ptrdiff_t *offsets,
                      size_t rows) {
  const plan *self = (const plan *)job;
  const sb_row_layout *layout = job->layout;
  const ptrdiff_t *strides = layout->rows.axes->steps, *steps = layout->terms.axes->steps;
  for (ptrdiff_t i = 0; i < (ptrdiff_t)rows; i++) {
    const float *x = (float *)layout->data[SB_ROW_X] + offsets[SB_ROW_X] + i * strides[SB_ROW_X];
    float *values =
        (float *)layout->data[SB_ROW_OUT] + offsets[SB_ROW_OUT] + i * strides[SB_ROW_OUT];
    int64_t *indices = (int64_t *)layout->data[SB_ROW_SECOND_OUT] + offsets[SB_ROW_SECOND_OUT] +
                       i * strides[SB_ROW_SECOND_OUT];
    const row from = {x, steps[SB_ROW_X], layout->terms.count, self->flip};
    const uint64_t *items = (uint64_t *)scratch;
    if (self->k <= SB_MOST_INSERTED) {
      select_by_insertion(from, self->k, (uint64_t *)scratch);
    } else {
      items = select_by_sorting(from, self->k, self->room, (uint64_t *)scratch);
    }
    for (ptrdiff_t place = 0; place < (ptrdiff_t)self->k; place++) {
      const ptrdiff_t p = (ptrdiff_t)(items[place] & UINT32_MAX);
      memcpy(values + place * steps[SB_ROW_OUT], x + p * from.step, sizeof *x);
      indices[place * steps[SB_ROW_SECOND_OUT]] = p;
    }
  }
}

samebits_status sb_run_sort(const samebits_context *context, size_t k, bool descending,
                            sb_row_layout *layout) {
  const size_t n = layout->terms.count;
  const size_t room = k <= SB_MOST_INSERTED ? k : sb_min(n, k + sb_max(k, SB_LEAST_CANDIDATES));
  plan self = {{.layout = layout, .most_rows = SB_LEAST_GROUP_ROWS, .visit = sort_rows},
               k,
               room,
               descending ? UINT32_MAX : 0};
  sb_reserve(&self.groups.job.worker_bytes, room, 2 * sizeof(uint64_t));
  sb_choose_group_axis(layout, false);
  return sb_run_groups(context, &self.groups, false,
                       SB_CYCLE * (2 * k < n ? SB_GATHER_CYCLES : SB_SORT_CYCLES));
}
