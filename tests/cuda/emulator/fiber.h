/* Stacks that take turns on one host thread. */
#ifndef TESTS_CUDA_FIBER_H
#define TESTS_CUDA_FIBER_H

enum { MOST_FIBERS = 1024 };

/* Sets a fiber up to run `body`, which must not return. */
void fiber_create(unsigned index, void (*body)(void));
/* Runs a fiber until it yields. */
void fiber_resume(unsigned index);
void fiber_yield(unsigned index);

#endif
