/* The Fourier transform of docs/operations.md, written recursively, with no code from the library.
 */
#ifndef TESTS_SPECTRA_H
#define TESTS_SPECTRA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct point {
  float re, im;
} point;

/* In place, and not divided by anything. A real signal is in the real parts of n points, and its
 * spectrum in the first n / 2 + 1. */
void evaluate_transform(point *x, size_t n, bool real, bool inverse);

#endif
