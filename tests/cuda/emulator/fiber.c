#include "fiber.h"

#include <stddef.h>
#include <stdint.h>

enum { STACK_BYTES = 128 << 10 };

static _Alignas(16) char stacks[MOST_FIBERS][STACK_BYTES];
static void (*first_function)(void);

/* AddressSanitizer must be told which stack is in use. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#define LEAVE_FOR __sanitizer_start_switch_fiber
#define ARRIVE __sanitizer_finish_switch_fiber
#else
#define LEAVE_FOR(saved, stack, bytes) ((void)(saved), (void)(stack), (void)(bytes))
#define ARRIVE(saved, stack, bytes) ((void)(saved), (void)(stack), (void)(bytes))
#endif
static const void *host_stack;
static size_t host_stack_bytes;

static void enter(void) {
  ARRIVE(NULL, &host_stack, &host_stack_bytes);
  first_function();
}

#ifdef __x86_64__
/* swapcontext() makes a system call, and would take most of the time. */
typedef void *context; /* a stack pointer, above which the registers are saved */

void fiber_swap(context *from, context *to);
__asm__(".pushsection .text\n"
        ".globl fiber_swap\n"
        ".hidden fiber_swap\n"
        "fiber_swap:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov (%rsi), %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".popsection");

static void prepare(context *fiber, char *stack, size_t bytes) {
  enum { REGISTERS = 6 };
  uintptr_t *frame = (uintptr_t *)(void *)(stack + bytes) - 2;
  frame[0] = (uintptr_t)enter;
  *fiber = frame - REGISTERS;
}
#else
#include <ucontext.h>
typedef ucontext_t context;
#define fiber_swap swapcontext

static void prepare(context *fiber, char *stack, size_t bytes) {
  getcontext(fiber);
  fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
  makecontext(fiber, enter, 0);
}
#endif

static context host, fibers[MOST_FIBERS];

void fiber_create(unsigned index, void (*body)(void)) {
  first_function = body;
  /* Staggered, or the tops of all the stacks would fight over a few sets of the cache. */
  prepare(&fibers[index], stacks[index], STACK_BYTES - (size_t)index % 64 * 320);
}

void fiber_resume(unsigned index) {
  void *saved = NULL;
  LEAVE_FOR(&saved, stacks[index], STACK_BYTES);
  fiber_swap(&host, &fibers[index]);
  ARRIVE(saved, NULL, NULL);
}

void fiber_yield(unsigned index) {
  void *saved = NULL;
  LEAVE_FOR(&saved, host_stack, host_stack_bytes);
  fiber_swap(&fibers[index], &host);
  ARRIVE(saved, &host_stack, &host_stack_bytes);
}
