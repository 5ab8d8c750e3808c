/* Uses the library as a careless plug-in would: from its clean-up, under the loader lock. */
#include <samebits.h>
#include <stdlib.h>
#include <windows.h>

enum { N = 256, ELEMENTS = N * N, WRONG_RESULT = 3 };

static samebits_context *context;

static void multiply(samebits_context *on) {
  static float ones[ELEMENTS], out[ELEMENTS];
  for (size_t i = 0; i < ELEMENTS; i++) {
    ones[i] = 1;
    out[i] = 0;
  }
  const samebits_status status = samebits_linear(on, N, N, N, ones, ones, NULL, out);
  for (size_t i = 0; i < ELEMENTS; i++)
    if (status != SAMEBITS_OK || out[i] != N)
      TerminateProcess(GetCurrentProcess(), WRONG_RESULT);
}

static void multiply_on_a_new_context(void) {
  samebits_context_create(&(samebits_context_options){.threads = 4}, &context);
  multiply(context);
}

/* The second context's workers cannot begin while the loader lock is held. */
static void clean_up(void) {
  multiply(context);
  samebits_context_free(context);
  multiply_on_a_new_context();
  samebits_context_free(context);
}

__declspec(dllexport) void plugin_run(void) {
  multiply(NULL);
  multiply_on_a_new_context();
  atexit(clean_up);
}
