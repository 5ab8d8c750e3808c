/* The kernels of resizing, grid sampling, recurrent cells and Fourier transforms. The rules at the
 * top of kernels.h hold, but only where a contract says so is a zero stored as +0. */
#ifndef SB_SIGNAL_KERNELS_H
#define SB_SIGNAL_KERNELS_H

#include <stdbool.h>

#include "samebits.h"

/* ---- Resizing. A tap is one of the pixels that an output reads along an axis, and its place is
 * its index there. The three functions on taps are the same for every ISA. */

struct sb_resize_axis;

/* How many taps each output has, and the most places that `outputs` neighbours can span. */
typedef struct {
  size_t taps, span;
} sb_tap_counts;
sb_tap_counts sb_count_taps(const samebits_apply_desc *desc, const struct sb_resize_axis *axis,
                            size_t outputs);

/* The taps of `outputs` neighbours. Tap t of output i is entry i * taps + t of both tables. */
typedef struct {
  size_t first, outputs, taps; /* given */
  size_t *places;              /* from `lowest` on */
  float *weights;              /* not written for the nearest pixel */
  size_t lowest, span;
} sb_taps;
void sb_find_taps(const samebits_apply_desc *desc, const struct sb_resize_axis *axis,
                  sb_taps *table);

/* Whether that output's position lies beyond the first pixel or the last. */
bool sb_is_cropped_out(const samebits_apply_desc *desc, const struct sb_resize_axis *axis,
                       size_t output);

/* out[i * out_step + j] is the sum over output i's taps of x[place * x_step + j] * weight. */
typedef void sb_blend_kernel(const sb_taps *table, const float *x, ptrdiff_t x_step, float *out,
                             ptrdiff_t out_step, size_t columns);

/* ---- Grid sampling. A corner is a combination of one tap from each axis. */

/* Corner c of point p is entry c * room + p of each table. `room` is a multiple of the width. */
typedef struct {
  size_t points, room, corners;
  ptrdiff_t *offsets; /* of its pixel */
  float *weights, *inside;
} sb_corners;

typedef struct {
  /* Adds an axis of the image to the table, which starts with no corners. It reads `coordinates`
   * in whole vectors. */
  void (*locate)(sb_corners *table, const samebits_apply_desc *desc, const float *coordinates,
                 size_t length, ptrdiff_t stride);
  /* Stores a canonical value of one channel for each point. */
  void (*sample)(const sb_corners *table, const float *image, float *out);
} sb_grid_kernels;

/* ---- Recurrent cells, for `count` neighbouring units. Gates are in PyTorch's order. `hidden` may
 * be `state`, which is an LSTM's cell or a GRU's hidden state. Only an LSTM writes `cell`. */
enum { SB_MOST_GATES = 4 };
typedef struct {
  size_t op, count;
  bool reset_applied;
  const float *of_x[SB_MOST_GATES], *of_hidden[SB_MOST_GATES], *state;
  float *hidden, *cell;
} sb_cell_units;
typedef void sb_cell_kernel(const sb_cell_units *units);

/* ---- Fourier transforms. They run on one signal, or on `lanes` = width signals side by side, with
 * point i of signal r at entry i * lanes + r. */

/* Complex numbers, as their real and their imaginary parts. */
typedef struct {
  float *re, *im;
} sb_planes;

/* Stores exp(-2 pi i k / n) in entry `at`, for k < n. The same for every ISA. */
void sb_store_root(sb_planes table, size_t at, uint64_t k, uint64_t n);

/* Bluestein's tables, likewise. Point k of the chirp is exp(-pi i k^2 / points). The filter is the
 * transform of its conjugate, mirrored around 0, over `padded`. That is done in float64, since its
 * errors would reach every result. `room` has SB_CHIRP_ROOM bytes for each padded point. */
enum { SB_CHIRP_ROOM = 6 * sizeof(double) };
void sb_store_chirp(sb_planes chirp, size_t points, sb_planes filter, size_t padded, void *room);

enum { SB_LARGEST_RADIX = 127 };

/* For each group g and each q below `run`, a butterfly of the entries (j * groups + g) * run + q.
 * Its output k goes to (g * radix + k) * run + q, times twiddles[(k - 1) * columns + g] if k > 0.
 * If columns is 1 there are no twiddles. If there is one group, q takes the place of g there. */
typedef struct {
  size_t radix; /* 2, 4, 8 or an odd prime */
  size_t groups, run, columns;
  sb_planes twiddles;
  sb_planes roots; /* of unity, for an odd radix */
} sb_fourier_pass;

/* What a transform's results are divided by: `count`, or its square root. */
typedef struct {
  size_t count;
  bool root;
} sb_divisor;

typedef struct {
  void (*pass)(const sb_fourier_pass *pass, sb_planes x, sb_planes out);
  /* Entry by entry. out may be x. */
  void (*multiply)(sb_planes x, sb_planes by, sb_planes out, size_t count);
  /* Between a real spectrum of half + 1 points and a complex one of `half`. It reads half + 1
   * points either way, so the complex one must repeat its first point at the end. */
  void (*untangle)(sb_planes x, sb_planes roots, sb_planes out, size_t half, size_t lanes,
                   bool inverse);
  /* Stores canonical quotients, with part c of point i at (2 * i + c) * lanes. */
  void (*finish)(sb_planes x, sb_divisor divisor, float *out, size_t points, size_t lanes);
} sb_fourier_kernels;

#endif
