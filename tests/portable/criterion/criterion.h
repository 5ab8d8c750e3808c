/* Stands in for the part of Criterion that the suites use, where Criterion cannot run: under qemu,
 * Wine, WebAssembly and ThreadSanitizer. Every assertion needs a message, and a kernel test must
 * expect to share its process with the others. */
#ifndef TESTS_PORTABLE_CRITERION_H
#define TESTS_PORTABLE_CRITERION_H

typedef struct portable_test {
  const char *name; /* suite/test */
  void (*body)(void);
  struct portable_test *next;
} portable_test;

typedef enum portable_outcome {
  PORTABLE_PASSED,
  PORTABLE_FAILED,
  PORTABLE_SKIPPED
} portable_outcome;

void portable_register(portable_test *test);
void portable_log(const char *file, int line, const char *format, ...);
_Noreturn void portable_end_test(portable_outcome result);

#ifdef _MSC_VER
#pragma section(".CRT$XCU", read)
#define PORTABLE_BEFORE_MAIN(function)                                                             \
  static void function(void);                                                                      \
  __declspec(allocate(".CRT$XCU")) void (*function##_entry)(void) = function;                      \
  __pragma(comment(linker, "/include:" #function "_entry")) static void function(void)
#else
#define PORTABLE_BEFORE_MAIN(function) __attribute__((constructor)) static void function(void)
#endif

#define Test(suite, name)                                                                          \
  static void suite##_##name##_body(void);                                                         \
  PORTABLE_BEFORE_MAIN(suite##_##name##_register) {                                                \
    static portable_test test = {#suite "/" #name, suite##_##name##_body, 0};                      \
    portable_register(&test);                                                                      \
  }                                                                                                \
  static void suite##_##name##_body(void)

#define PORTABLE_LOG(...) portable_log(__FILE__, __LINE__, __VA_ARGS__)
#define cr_skip_test(...) (PORTABLE_LOG(__VA_ARGS__), portable_end_test(PORTABLE_SKIPPED))
#define cr_assert(condition, ...)                                                                  \
  ((condition) ? (void)0 : (PORTABLE_LOG(__VA_ARGS__), portable_end_test(PORTABLE_FAILED)))

#endif
