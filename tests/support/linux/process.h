/* Watching and steering the test's own process. Each test has one to itself. */
#ifndef TESTS_PROCESS_H
#define TESTS_PROCESS_H

#include "support/problem.h"

/* Whether body(argument), run in a forked child, returns true within a minute. The body must assert
 * nothing. */
bool succeeds_in_child(bool (*body)(void *argument), void *argument);
/* Whether the library gives the problem's expected bits. Asserts nothing. */
bool solves(const problem *problem, samebits_context *context);

void capture_stderr(void);
/* Ends the capture. The text lasts until the next one. */
const char *captured_stderr(void);
void assert_one_line_with(const char *text, const char *word);

/* Confines the process to the first `count` of its CPUs. Returns how many it then has. */
size_t keep_cpus(size_t count);
size_t count_threads(void);
double cpu_seconds(void);
void sleep_milliseconds(long milliseconds);

void *open_library(const char *path);
/* Stores the symbol's address in the function pointer at `function`. */
void find_function(void *library, const char *name, void *function);

#endif
