/* SAMEBITS_NUM_THREADS and SAMEBITS_ISA. They are read once, so each value gets a new process. */
#include "support/linux/process.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS "SAMEBITS_NUM_THREADS"
#define ISA "SAMEBITS_ISA"

typedef struct settings {
  size_t threads;
  const char *isa;
} settings;

static bool default_context_has(void *argument) {
  const settings *expected = argument;
  float one = 1, out = 0;
  return samebits_linear(NULL, 1, 1, 1, &one, &one, NULL, &out) == SAMEBITS_OK && out == 1 &&
         samebits_context_threads(NULL) == expected->threads &&
         strcmp(samebits_context_isa(NULL), expected->isa) == 0;
}

/* What a context has when nothing steers it. Leaves the default context unused. */
static settings unsteered(void) {
  unsetenv(THREADS);
  unsetenv(ISA);
  samebits_context *context = new_context(NULL, 0);
  settings result = {samebits_context_threads(context), samebits_isa_name(0)};
  samebits_context_free(context);
  return result;
}

/* Returns what the library wrote to stderr. */
static const char *check_setting(const char *variable, const char *value, settings expected) {
  setenv(variable, value, 1);
  capture_stderr();
  bool as_expected = succeeds_in_child(default_context_has, &expected);
  const char *text = captured_stderr();
  cr_assert(as_expected, "%s=\"%s\" did not give %zu threads on %s", variable, value,
            expected.threads, expected.isa);
  return text;
}

static void check_accepted(const char *variable, const char *value, settings expected) {
  const char *text = check_setting(variable, value, expected);
  cr_assert(text[0] == '\0', "%s=\"%s\" drew: %s", variable, value, text);
}

Test(environment, the_thread_count_is_taken_with_or_without_blanks) {
  const char *isa = unsteered().isa;
  check_accepted(THREADS, "1", (settings){1, isa});
  check_accepted(THREADS, " 13\t", (settings){13, isa});
  check_accepted(THREADS, "010\r\n", (settings){10, isa});
  check_accepted(THREADS, "1024", (settings){SAMEBITS_MAX_THREADS, isa});
}

Test(environment, the_isa_is_taken_in_any_letter_case_with_or_without_blanks) {
  size_t threads = unsteered().threads;
  for (size_t i = 0; samebits_isa_name(i); i++) {
    const char *isa = samebits_isa_name(i);
    check_accepted(ISA, isa, (settings){threads, isa});
    char value[64];
    snprintf(value, sizeof value, " \t%s \r\n", isa);
    for (char *c = value; *c; c++)
      *c = (char)toupper((unsigned char)*c);
    check_accepted(ISA, value, (settings){threads, isa});
  }
  check_accepted(ISA, "ScaLar", (settings){threads, "scalar"});
}

Test(environment, an_empty_value_is_no_value) {
  const char *values[] = {"", " \t"};
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    check_accepted(THREADS, values[i], unsteered());
    check_accepted(ISA, values[i], unsteered());
  }
}

Test(environment, an_unusable_thread_count_gets_one_line_and_is_ignored) {
  const char *values[] = {"0",
                          "-1",
                          "1025",
                          "many",
                          "3x",
                          "1.5",
                          "3 4",
                          "3\n4",
                          "18446744073709551619",
                          "-18446744073709551613"};
  for (size_t i = 0; i < COUNT_OF(values); i++)
    assert_one_line_with(check_setting(THREADS, values[i], unsteered()), THREADS);
}

Test(environment, an_unusable_isa_gets_one_line_and_is_ignored) {
  char long_name[600] = "scalar";
  memset(long_name + 6, ' ', sizeof long_name - 8);
  long_name[sizeof long_name - 2] = 'x';
  const char *values[] = {strcmp(samebits_isa_name(0), "neon") ? "neon" : "avx2",
                          "scala",
                          "scalar2",
                          "sca\nlar",
                          "%s%s",
                          long_name};
  for (size_t i = 0; i < COUNT_OF(values); i++)
    assert_one_line_with(check_setting(ISA, values[i], unsteered()), ISA);
}

Test(environment, one_unusable_variable_does_not_spoil_the_other) {
  settings plain = unsteered();
  setenv(ISA, "scalar", 1);
  assert_one_line_with(check_setting(THREADS, "many", (settings){plain.threads, "scalar"}),
                       THREADS);
  setenv(THREADS, "13", 1);
  assert_one_line_with(check_setting(ISA, "abacus", (settings){13, plain.isa}), ISA);
}

Test(environment, is_read_once_and_steers_the_default_context_alone) {
  settings plain = unsteered();
  setenv(THREADS, "13", 1);
  setenv(ISA, "scalar", 1);
  samebits_context *context = new_context(NULL, 0);
  cr_assert(samebits_context_threads(context) == plain.threads &&
                strcmp(samebits_context_isa(context), plain.isa) == 0,
            "a new context was steered");
  samebits_context_free(context);
  cr_assert(default_context_has(&(settings){13, "scalar"}), "the default context was not steered");
  setenv(THREADS, "14", 1);
  unsetenv(ISA);
  cr_assert(default_context_has(&(settings){13, "scalar"}), "the variables were read again");
}
