/* The 16-bit types by their definitions, in doubles. It shares no code with the library. */
#ifndef TESTS_HALVES_H
#define TESTS_HALVES_H

#include <samebits.h>

float value_of_half(size_t dtype, uint16_t half);
/* Ties go to even, and a NaN becomes the canonical one. */
uint16_t nearest_half(size_t dtype, float value);

#endif
