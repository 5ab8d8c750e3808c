/* Runs the registered tests in turn. Usage: [--filter 'suite/pattern'], where * matches any text.
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT: fork */

#include <criterion/criterion.h>
#include <samebits.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static portable_test *tests;
static jmp_buf end_of_test;
static portable_outcome outcome;

/* Sorted by name, because the order of constructors differs between linkers. */
void portable_register(portable_test *test) {
  portable_test **link = &tests;
  while (*link && strcmp((*link)->name, test->name) < 0)
    link = &(*link)->next;
  test->next = *link;
  *link = test;
}

void portable_log(const char *file, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  printf("\n  %s:%d: ", file, line);
  vprintf(format, arguments);
  printf("\n  ");
  fflush(stdout); /* a sanitizer may end the process without doing so */
  va_end(arguments);
}

_Noreturn void portable_end_test(portable_outcome result) {
  outcome = result;
  longjmp(end_of_test, 1);
}

static bool matches(const char *pattern, const char *name) {
  const char *after_star = NULL, *retry = NULL;
  while (*name) {
    if (*pattern == '*') {
      after_star = ++pattern;
      retry = name;
    } else if (*pattern == *name) {
      pattern++;
      name++;
    } else if (after_star) {
      pattern = after_star;
      name = ++retry;
    } else {
      return false;
    }
  }
  return pattern[strspn(pattern, "*")] == '\0';
}

static portable_outcome run_here(const portable_test *test) {
  outcome = PORTABLE_PASSED;
  if (setjmp(end_of_test) == 0)
    test->body();
  return outcome;
}

#ifdef PORTABLE_FORK_EACH_TEST
#include <sys/wait.h>
#include <unistd.h>

/* As in Criterion, each test meets a library that has never been called. */
static portable_outcome run_isolated(const portable_test *test) {
  pid_t child = fork();
  if (child == 0)
    exit((int)run_here(test));
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
      WEXITSTATUS(status) > PORTABLE_SKIPPED)
    return PORTABLE_FAILED;
  return (portable_outcome)WEXITSTATUS(status);
}
#else
#define run_isolated run_here
#endif

static portable_outcome run(const portable_test *test) {
  static const char *const words[] = {"ok", "FAILED", "skipped"};
  printf("%s ... ", test->name);
  fflush(stdout); /* so that a crash names its test */
  portable_outcome result = run_isolated(test);
  puts(words[result]);
  return result;
}

int main(int argc, char **argv) {
  const char *filter = "*";
  if (argc == 3 && strcmp(argv[1], "--filter") == 0) {
    filter = argv[2];
  } else if (argc != 1) {
    fprintf(stderr, "usage: %s [--filter 'suite/*']\n", argv[0]);
    return 2;
  }

  int counts[3] = {0};
  for (const portable_test *test = tests; test; test = test->next)
    if (matches(filter, test->name))
      counts[run(test)]++;
  if (counts[PORTABLE_PASSED] + counts[PORTABLE_FAILED] + counts[PORTABLE_SKIPPED] == 0) {
    fprintf(stderr, "no test matches '%s'\n", filter);
    return 2;
  }

  printf("order: %s\nISAs:", samebits_order());
  for (size_t i = 0; samebits_isa_name(i); i++)
    printf(" %s", samebits_isa_name(i));
  printf("\ndefault ISA: %s\n", samebits_context_isa(NULL));
  if (counts[PORTABLE_SKIPPED])
    printf("%d skipped\n", counts[PORTABLE_SKIPPED]);
  printf("%d passed, %d failed\n", counts[PORTABLE_PASSED], counts[PORTABLE_FAILED]);
  return counts[PORTABLE_FAILED] != 0;
}
