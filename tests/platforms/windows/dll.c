/* The DLLs, loaded and unloaded as a host program does it. */
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include <tlhelp32.h>

enum { THREADS = 4, N = 256, ELEMENTS = N * N, PATIENCE_MILLISECONDS = 30000 };

typedef void any_function(void);

static HMODULE load(const char *name) {
  _putenv("SAMEBITS_NUM_THREADS=4");
  const HMODULE dll = LoadLibraryA(name);
  cr_assert(dll, "%s did not load: error %lu", name, GetLastError());
  return dll;
}

static any_function *find(HMODULE dll, const char *name) {
  const FARPROC function = GetProcAddress(dll, name);
  cr_assert(function, "%s is not exported", name);
  return (any_function *)function;
}

static void unload(HMODULE dll, const char *name) {
  cr_assert(FreeLibrary(dll) && !GetModuleHandleA(name), "%s is still loaded", name);
}

static size_t count_threads(void) {
  size_t count = 0;
  const HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 entry = {.dwSize = sizeof entry};
  for (BOOL more = Thread32First(snapshot, &entry); more; more = Thread32Next(snapshot, &entry))
    count += entry.th32OwnerProcessID == GetCurrentProcessId();
  CloseHandle(snapshot);
  return count;
}

/* Windows ends a worker's thread a little after the library has let go of it. */
static void assert_threads_fall_to(size_t count) {
  const ULONGLONG deadline = GetTickCount64() + PATIENCE_MILLISECONDS;
  while (count_threads() > count && GetTickCount64() < deadline)
    Sleep(10);
  cr_assert(count_threads() <= count, "%zu threads remain, not %zu", count_threads(), count);
}

static float x[ELEMENTS], expected[ELEMENTS], out[ELEMENTS];

static void prepare_product(void) {
  for (size_t i = 0; i < ELEMENTS; i++)
    x[i] = (float)(i % 1009) / 1009;
  assert_ok(samebits_linear(isa_context(0), N, N, N, x, x, NULL, expected));
}

static void multiply_in(HMODULE dll) {
  typedef samebits_status linear(samebits_context *, size_t, size_t, size_t, const float *,
                                 const float *, const float *, float *);
  memset(out, 0, sizeof out);
  assert_ok(((linear *)find(dll, "samebits_linear"))(NULL, N, N, N, x, x, NULL, out));
  assert_same_bits(out, expected, ELEMENTS, "the DLL's product");
}

Test(dll, a_call_starts_workers_and_unloading_ends_them) {
  prepare_product();
  const size_t before = count_threads();
  const HMODULE dll = load(SAMEBITS_DLL);
  multiply_in(dll);
  cr_assert(count_threads() >= before + THREADS - 1, "the call started too few workers");
  Sleep(100); /* so that they are asleep */
  multiply_in(dll);
  unload(dll, SAMEBITS_DLL);
  assert_threads_fall_to(before);
}

Test(dll, a_hundred_loads_calls_and_unloads_leave_no_thread) {
  prepare_product();
  const size_t before = count_threads();
  for (int i = 0; i < 100; i++) {
    const HMODULE dll = load(SAMEBITS_DLL);
    multiply_in(dll);
    unload(dll, SAMEBITS_DLL);
  }
  assert_threads_fall_to(before);
}

Test(dll, an_error_message_gives_its_sizes) {
  typedef samebits_status create(const samebits_context_options *, samebits_context **);
  typedef const char *explain(samebits_status);
  const HMODULE dll = load(SAMEBITS_DLL);
  samebits_context *context = NULL;
  const samebits_status status = ((create *)find(dll, "samebits_context_create"))(
      &(samebits_context_options){.threads = 5000000000}, &context);
  const char *message = ((explain *)find(dll, "samebits_status_message"))(status);
  cr_assert(strstr(message, "threads is 5000000000"), "the message is: %s", message);
  unload(dll, SAMEBITS_DLL);
}

Test(dll, the_skainet_dll_gives_the_same_bits) {
  typedef void matmul(const float *, int32_t, const float *, int32_t, float *, int32_t, int32_t,
                      int32_t, int32_t);
  prepare_product();
  memset(out, 0, sizeof out);
  const HMODULE dll = load(SKAINET_DLL);
  ((matmul *)find(dll, "skainet_fp32_matmul_wt"))(x, 0, x, 0, out, 0, N, N, N);
  assert_same_bits(out, expected, ELEMENTS, "SKaiNET's product");
  unload(dll, SKAINET_DLL);
}

Test(dll, a_plugin_may_compute_and_free_contexts_while_it_is_unloaded) {
  const size_t before = count_threads();
  for (int i = 0; i < 10; i++) {
    const HMODULE dll = load(PLUGIN_DLL);
    find(dll, "plugin_run")();
    unload(dll, PLUGIN_DLL);
  }
  assert_threads_fall_to(before);
}

static void assert_host_exits(int after_milliseconds) {
  char command[MAX_PATH];
  snprintf(command, sizeof command, "exiting_host %s %d", PLUGIN_DLL, after_milliseconds);
  _putenv("SAMEBITS_NUM_THREADS=4");
  STARTUPINFOA startup = {.cb = sizeof startup};
  PROCESS_INFORMATION host;
  cr_assert(CreateProcessA(NULL, command, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &host),
            "the host did not start: error %lu", GetLastError());
  const bool ended = WaitForSingleObject(host.hProcess, PATIENCE_MILLISECONDS) == WAIT_OBJECT_0;
  DWORD code = 0;
  GetExitCodeProcess(host.hProcess, &code);
  TerminateProcess(host.hProcess, 1);
  CloseHandle(host.hThread);
  CloseHandle(host.hProcess);
  cr_assert(ended, "the host hung");
  cr_assert(code == 0, "the host exited with %#lx", code);
}

Test(dll, a_process_exits_while_its_workers_spin) { assert_host_exits(0); }
Test(dll, a_process_exits_while_its_workers_sleep) { assert_host_exits(200); }
