#include "process.h"

#include <dlfcn.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

bool succeeds_in_child(bool (*body)(void *argument), void *argument) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body(argument) ? 0 : 1);
  }
  int status = 0;
  cr_assert(child > 0 && waitpid(child, &status, 0) == child, "the test could not fork");
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool solves(const problem *p, samebits_context *context) {
  return solve(p, context, NO_EXTRAS) == SAMEBITS_OK &&
         memcmp(p->out.values, p->expected, p->out.count * sizeof(float)) == 0;
}

static int real_stderr, capture;

void capture_stderr(void) {
  real_stderr = dup(STDERR_FILENO);
  capture = memfd_create("stderr", 0);
  cr_assert(dup2(capture, STDERR_FILENO) >= 0, "the test could not capture stderr");
}

const char *captured_stderr(void) {
  static char text[4096];
  dup2(real_stderr, STDERR_FILENO);
  close(real_stderr);
  ssize_t length = pread(capture, text, sizeof text - 1, 0);
  close(capture);
  cr_assert(length >= 0, "the test could not read stderr back");
  text[length] = '\0';
  return text;
}

void assert_one_line_with(const char *text, const char *word) {
  const char *newline = strchr(text, '\n');
  cr_assert(newline && !newline[1] && strstr(text, word),
            "expected one line that names %s, got \"%s\"", word, text);
}

size_t keep_cpus(size_t count) {
  cpu_set_t cpus;
  cr_assert(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "the test could not read its affinity");
  for (int cpu = CPU_SETSIZE - 1; (size_t)CPU_COUNT(&cpus) > count; cpu--)
    CPU_CLR(cpu, &cpus);
  cr_assert(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "the test could not set its affinity");
  return (size_t)CPU_COUNT(&cpus);
}

size_t count_threads(void) {
  glob_t tasks;
  cr_assert(glob("/proc/self/task/*", 0, NULL, &tasks) == 0, "the test could not list its threads");
  size_t count = tasks.gl_pathc;
  globfree(&tasks);
  return count;
}

double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_milliseconds(long milliseconds) {
  nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

void *open_library(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  cr_assert(library != NULL, "%s", dlerror());
  return library;
}

void find_function(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  cr_assert(address != NULL, "%s is not exported", name);
  memcpy(function, &address, sizeof address);
}
