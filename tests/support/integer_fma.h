#ifndef TESTS_INTEGER_FMA_H
#define TESTS_INTEGER_FMA_H

/* a * b + c, rounded once to nearest even. It works in integers, so it shares no weakness with the
 * kernels' emulation or with a libm that rounds twice. */
float integer_fma(float a, float b, float c);

#endif
