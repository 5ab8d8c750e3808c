#include "cpu/tiles/fetches.h"

void sb_add_fetch(sb_fetches *self, sb_far_rows rows) {
  if (rows.stride <= rows.bytes + SB_CACHE_LINE && rows.count) {
    rows = (sb_far_rows){rows.first, 1, (rows.count - 1) * rows.stride + rows.bytes, 0};
  }
  if (rows.count && rows.bytes) {
    self->parts[self->left++] = rows;
  }
}

void sb_pace_fetches(sb_fetches *self, size_t calls, size_t turns) {
  size_t bytes = 0;
  for (size_t i = 0; i < self->left; i++) {
    bytes += self->parts[i].count * self->parts[i].bytes;
  }
  if (!calls || !turns || bytes / calls > turns * SB_MOST_PREFETCH_LINES * SB_CACHE_LINE) {
    self->left = 0;
  }
  for (size_t i = 0; i < self->left; i++) {
    const size_t own = self->parts[i].bytes;
    const size_t shares = sb_max(own / sb_divide_up(bytes, calls), 1);
    self->steps[i] = sb_min(sb_divide_up(own, shares * turns), SB_CACHE_LINE);
  }
}
