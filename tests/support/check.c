#include "check.h"

#include "test_inputs.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

static bool has_word(const char *text, const char *word) {
  for (const char *at = strstr(text, word); at; at = strstr(at + 1, word))
    if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
      return true;
  return false;
}

void assert_refused(samebits_status status, samebits_status expected, const char *field) {
  const char *message = samebits_status_message(status);
  cr_assert(status == expected, "a bad %s gave status %d (%s), not %d", field, (int)status, message,
            (int)expected);
  cr_assert(has_word(message, field), "\"%s\" does not name %s", message, field);
}

void assert_same_bits(const float *actual, const float *expected, size_t count, const char *what) {
  if (memcmp(actual, expected, count * sizeof *actual) == 0)
    return;
  for (size_t i = 0; i < count; i++)
    cr_assert(bits_of(actual[i]) == bits_of(expected[i]),
              "%s: value %zu is %08x (%g), not %08x (%g)", what, i, (unsigned)bits_of(actual[i]),
              actual[i], (unsigned)bits_of(expected[i]), expected[i]);
}

size_t count_written(const float *values, size_t count) {
  size_t written = 0;
  for (size_t i = 0; i < count; i++)
    written += bits_of(values[i]) != UNWRITTEN;
  return written;
}

bool order_is_default(void) { return strcmp(SPEC_NAME, "v1-8-fused-halving-ascending") == 0; }

void require_default_order(void) {
  if (order_is_default())
    return;
  /* Criterion skips in silence, and its own warnings fail the run. */
  fprintf(stderr, "skipping an answer pinned for the default order, not for %s\n", SPEC_NAME);
  cr_skip_test("the order is %s", SPEC_NAME);
}

size_t scaled(size_t cases) { return (cases * TEST_EFFORT_PERCENT + 99) / 100; }

void *allocate(size_t bytes) {
  void *memory = calloc(bytes ? bytes : 1, 1);
  cr_assert(memory != NULL, "the test could not allocate %zu bytes", bytes);
  return memory;
}

samebits_context *new_context(const char *isa, size_t threads) {
  samebits_context *context = NULL;
  samebits_context_options options = {.threads = threads, .isa = isa};
  assert_ok(samebits_context_create(&options, &context));
  return context;
}

samebits_context *isa_context(size_t index) {
  static samebits_context *contexts[16];
  const char *isa = samebits_isa_name(index);
  cr_assert(isa || index > 0, "no ISA is listed, so nothing would be tested");
  cr_assert(index < COUNT_OF(contexts), "the list of ISAs does not end");
  if (isa && !contexts[index])
    contexts[index] = new_context(isa, 1);
  return contexts[index];
}

samebits_context *next_isa_context(const samebits_context *context) {
  size_t index = 0;
  while (isa_context(index) != context)
    index++;
  return isa_context(index + 1);
}
