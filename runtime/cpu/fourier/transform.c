/* Stockham's form of decimation in frequency, in which each pass also sorts its results. */
#include "cpu/fourier/transform.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/transpose.h"
#include "platform/fp_state.h"
#include "tuning.h"

/* ---- Running */

static void exchange(sb_planes *a, sb_planes *b) {
  const sb_planes first = *a;
  *a = *b;
  *b = first;
}

static void run_passes(const sb_transform *self, sb_planes *x, sb_planes *spare, size_t lanes) {
  const sb_kernels *isa = self->isa;
  for (size_t i = 0; i < self->count; i++) {
    sb_fourier_pass pass = self->passes[i];
    pass.run *= lanes;
    if (pass.run > 1 || isa->width == 1) {
      isa->fourier->pass(&pass, *x, *spare);
      exchange(x, spare);
      continue;
    }
    /* A lone signal's first pass has runs of one, so its vectors go across the groups instead. */
    pass.run = pass.groups;
    pass.groups = 1;
    isa->fourier->pass(&pass, *x, *spare);
    sb_transpose_rows(isa, spare->re, pass.run, pass.radix, pass.run, x->re, pass.radix, 0);
    sb_transpose_rows(isa, spare->im, pass.run, pass.radix, pass.run, x->im, pass.radix, 0);
  }
}

static void clear(sb_planes x, size_t first, size_t end) {
  memset(x.re + first, 0, (end - first) * sizeof(float));
  memset(x.im + first, 0, (end - first) * sizeof(float));
}

void sb_run_transform(const sb_transform *self, sb_planes *x, sb_planes *spare, size_t lanes) {
  if (self->padded == self->points) {
    run_passes(self, x, spare, lanes);
    return;
  }
  const sb_fourier_kernels *kernels = self->isa->fourier;
  kernels->multiply(*x, self->chirp, *x, self->points);
  clear(*x, self->points, self->padded);
  run_passes(self, x, spare, 1);
  kernels->multiply(*x, self->filter, *x, self->padded);
  *x = sb_parts_exchanged(*x);
  run_passes(self, x, spare, 1);
  *x = sb_parts_exchanged(*x);
  kernels->multiply(*x, self->chirp, *x, self->points);
}

/* ---- The recipe's choices, which depend on the length alone */

/* Radices of 8, then 4 or 2, then odd primes from the least. False if a prime is too large. */
static bool find_passes(sb_transform *self, size_t length) {
  self->padded = length;
  self->count = 0;
  for (size_t radix = 8, run = 1; length > 1;) {
    if (radix > SB_LARGEST_RADIX) {
      return false;
    }
    if (length % radix) {
      radix = radix % 2 ? radix + 2 : radix == 2 ? 3 : radix / 2;
      continue;
    }
    length /= radix;
    self->passes[self->count++] =
        (sb_fourier_pass){.radix = radix, .groups = length, .run = run, .columns = length};
    run *= radix;
  }
  return true;
}

/* The least of 4, 5 or 6 times a power of two that is at least 2 * points - 1. */
static size_t convolution_length(size_t points) {
  size_t least = SIZE_MAX;
  for (size_t factor = 4; factor <= 6; factor++) {
    size_t length = factor;
    while (length < 2 * points - 1) {
      length *= 2;
    }
    least = sb_min(least, length);
  }
  return least;
}

/* ---- Tables */

/* With no memory, it only counts bytes. */
static sb_planes reserve(char *memory, size_t *bytes, size_t count) {
  const size_t re = sb_reserve(bytes, count, sizeof(float));
  const size_t im = sb_reserve(bytes, count, sizeof(float));
  return memory ? (sb_planes){(float *)(memory + re), (float *)(memory + im)} : (sb_planes){0};
}

static size_t lay_out_tables(sb_transform *self, bool untangles, char *memory) {
  size_t bytes = 0;
  for (sb_fourier_pass *pass = self->passes; pass < self->passes + self->count; pass++) {
    pass->twiddles = reserve(memory, &bytes, (pass->radix - 1) * pass->columns);
    pass->roots = reserve(memory, &bytes, pass->radix);
  }
  if (self->padded != self->points) {
    self->chirp = reserve(memory, &bytes, self->points);
    self->filter = reserve(memory, &bytes, self->padded);
  }
  if (untangles) {
    self->untangling = reserve(memory, &bytes, self->points + 1);
  }
  return bytes;
}

static samebits_status make_tables(const sb_transform *self, bool untangles) {
  const bool convolves = self->padded != self->points;
  void *room = convolves ? calloc(self->padded, SB_CHIRP_ROOM) : NULL;
  if (convolves && !room) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  const sb_fp_state found = sb_fp_enter();
  for (const sb_fourier_pass *pass = self->passes; pass < self->passes + self->count; pass++) {
    for (size_t k = 0; k < pass->radix; k++) {
      sb_store_root(pass->roots, k, k, pass->radix);
      for (size_t g = 0; k > 0 && g < pass->columns; g++) {
        sb_store_root(pass->twiddles, (k - 1) * pass->columns + g, k * g,
                      pass->radix * pass->columns);
      }
    }
  }
  if (convolves) {
    sb_store_chirp(self->chirp, self->points, self->filter, self->padded, room);
  }
  /* -i exp(-pi i k / points) */
  for (size_t k = 0; untangles && k <= self->points; k++) {
    sb_store_root(self->untangling, k, 2 * k + self->points, 4 * self->points);
  }
  sb_fp_leave(found);
  free(room);
  return SAMEBITS_OK;
}

/* A call has its tables to itself, so no lock is needed. One that finds them taken makes its own.
 */
samebits_status sb_open_transform(const samebits_context *context, size_t points, bool untangles,
                                  sb_transform *self) {
  self->isa = context->kernels;
  self->points = points;
  if (!find_passes(self, points)) {
    find_passes(self, convolution_length(points));
  }
  const size_t bytes = sb_add(lay_out_tables(self, untangles, NULL), SB_CACHE_LINE);
  const size_t label = 2 * points + untangles;
  self->cache = &context->tables[label % SB_KEPT_TABLES];
  self->tables = bytes < PTRDIFF_MAX ? sb_scratch_take(self->cache, bytes) : NULL;
  if (!self->tables) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  lay_out_tables(self, untangles, sb_align(self->tables->memory));
  const samebits_status status =
      self->tables->label == label ? SAMEBITS_OK : make_tables(self, untangles);
  if (status == SAMEBITS_OK) {
    self->tables->label = label;
  } else {
    sb_close_transform(self);
  }
  return status;
}

void sb_close_transform(sb_transform *self) {
  sb_scratch_return(self->cache, self->tables, SB_KEPT_TABLE_BYTES);
}
