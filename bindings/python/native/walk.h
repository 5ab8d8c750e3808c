/* Axes along which several operands move together. A descriptor takes one or two of them, and the
 * rest are walked, with a library call at each position. */
#ifndef SB_PYTHON_WALK_H
#define SB_PYTHON_WALK_H

#include "call.h"

#define MAX_WALKERS (MAX_INPUTS + 1)

typedef struct {
  size_t size;
  size_t steps[MAX_WALKERS]; /* in elements, for each operand */
} walk_axis;

/* Set `rank` to 0 to start. */
typedef struct {
  int rank;
  walk_axis axes[PyBUF_MAX_NDIM];
} walk;

/* Broadcasts the first `count` inputs as NumPy does, leaving out the last `skipped` axes of each.
 */
bool broadcast_shape(const call *self, int count, int skipped, int *rank, Py_ssize_t *shape);

/* Appends an inner axis, or merges it with the last one if every operand allows. */
void add_axis(walk *self, walk_axis axis);
/* Removes and returns the longest axis that `suits` the descriptor, or else an axis of size 1. */
walk_axis take_axis(walk *self, bool (*suits)(const walk_axis *axis, const void *desc),
                    const void *desc);

/* Gets each operand's offset, in elements. */
typedef samebits_status visitor(const device *where, const void *desc, const size_t *offsets);
/* Visits every position, with the GIL released. No axis may be empty. */
bool run_walk(const walk *self, visitor *visit, const device *where, const void *desc);

#endif
