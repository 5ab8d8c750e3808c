#include "support/check.h"

#include <ctype.h>
#include <stdlib.h>

static void assert_options_refused(samebits_context_options options, samebits_status expected,
                                   const char *field) {
  samebits_context *context = NULL;
  assert_refused(samebits_context_create(&options, &context), expected, field);
  cr_assert(context == NULL, "a bad %s still gave a context", field);
}

Test(contexts, report_the_isa_and_threads_asked_for_in_any_letter_case) {
  for (size_t i = 0; samebits_isa_name(i); i++) {
    const char *name = samebits_isa_name(i);
    char upper[32] = {0};
    for (size_t j = 0; name[j] && j + 1 < sizeof upper; j++)
      upper[j] = (char)toupper((unsigned char)name[j]);
    samebits_context *context = new_context(upper, 1);
    memset(upper, 0, sizeof upper);
    cr_assert(strcmp(samebits_context_isa(context), name) == 0, "asked for %s, got %s", name,
              samebits_context_isa(context));
    cr_assert(samebits_context_threads(context) == 1, "%zu threads",
              samebits_context_threads(context));
    samebits_context_free(context);
  }
}

Test(contexts, default_to_the_fastest_isa) {
  samebits_context *context = NULL;
  assert_ok(samebits_context_create(NULL, &context));
  cr_assert(strcmp(samebits_context_isa(context), samebits_isa_name(0)) == 0, "got %s",
            samebits_context_isa(context));
  cr_assert(samebits_context_threads(context) >= 1, "no threads");
  samebits_context_free(context);
  samebits_context_free(NULL);
}

Test(contexts, the_list_of_isas_ends_with_scalar) {
  size_t count = 0;
  while (isa_context(count))
    count++;
  cr_assert(strcmp(samebits_isa_name(count - 1), "scalar") == 0, "it ends with %s",
            samebits_isa_name(count - 1));
  cr_assert(samebits_isa_name(SIZE_MAX) == NULL, "there is a name far past the end");
}

/* A run on an emulator or another platform says which ISA it is there to test. */
Test(contexts, the_default_runs_the_isa_in_SAMEBITS_EXPECT_ISA) {
  const char *expected = getenv("SAMEBITS_EXPECT_ISA");
  if (!expected || !expected[0])
    cr_skip_test("SAMEBITS_EXPECT_ISA is not set");
  else
    cr_assert(strcmp(samebits_context_isa(NULL), expected) == 0, "it runs %s, not %s",
              samebits_context_isa(NULL), expected);
}

Test(contexts, unusable_options_are_refused) {
  samebits_context_options options = {.threads = SAMEBITS_MAX_THREADS + 1};
  assert_options_refused(options, SAMEBITS_INVALID_ARGUMENT, "threads");
  assert_refused(samebits_context_create(NULL, NULL), SAMEBITS_INVALID_ARGUMENT, "context");
  for (size_t i = 0; i < COUNT_OF(options.reserved); i++) {
    options = (samebits_context_options){0};
    options.reserved[i] = 1;
    assert_options_refused(options, SAMEBITS_UNSUPPORTED, "reserved");
  }
}

Test(contexts, an_isa_that_cannot_run_here_is_refused_with_those_that_can) {
  const char *names[] = {strcmp(samebits_isa_name(0), "neon") ? "neon" : "avx2", "scala",
                         "scalars"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    assert_options_refused((samebits_context_options){.isa = names[i]}, SAMEBITS_UNSUPPORTED,
                           "isa");
    assert_options_refused((samebits_context_options){.isa = names[i]}, SAMEBITS_UNSUPPORTED,
                           "scalar");
  }
}
