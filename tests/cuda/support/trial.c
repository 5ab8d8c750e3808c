#define _POSIX_C_SOURCE 200809L /* NOLINT: posix_memalign */

#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

enum { GUARD_BYTES = 256, MOST_REPORTS = 12 };

static _Thread_local size_t compared, mismatched;

size_t cases(size_t count) {
  const char *effort = getenv("SAMEBITS_CUDA_EFFORT");
  return (count * (effort ? strtoul(effort, NULL, 10) : 100) + 99) / 100;
}

static void *allocate(size_t bytes) {
  void *memory = NULL;
  cr_assert(posix_memalign(&memory, 64, bytes ? bytes : 1) == 0, "no room for %zu bytes", bytes);
  return memory;
}

trial *new_trial(const call *which, rng *random) {
  int devices = 0;
  const cudaError_t error = cudaGetDeviceCount(&devices);
  cr_assert(error == cudaSuccess, "this test needs a CUDA device: %s", cudaGetErrorString(error));
  trial *self = memset(allocate(sizeof *self), 0, sizeof *self);
  self->call = which;
  self->random.state = random_bits(random);
  self->aligned = one_in(random, 2);
  return self;
}

/* An input ends with its block, so that a sanitizer sees any read past it. */
static void *new_operand(trial *self, size_t count, size_t element_bytes, size_t guard) {
  cr_assert(self->operand_count < COUNT_OF(self->operands), "too many operands");
  const size_t shift = self->aligned ? 0 : random_in(&self->random, 0, 3) * element_bytes;
  operand *fresh = &self->operands[self->operand_count++];
  fresh->start = guard + shift;
  fresh->bytes = fresh->start + count * element_bytes + guard;
  fresh->host = memset(allocate(fresh->bytes), 0xff, fresh->bytes);
  return fresh->host + fresh->start;
}

void *new_bytes(trial *self, size_t count, size_t element_bytes) {
  return new_operand(self, count, element_bytes, 0);
}

float *new_floats(trial *self, size_t count, data_kind kind, size_t k) {
  float *values = new_bytes(self, count, sizeof(float));
  fill_random(values, count, &self->random, kind, k);
  return values;
}

float *new_output(trial *self, size_t count) {
  new_operand(self, count, sizeof(float), GUARD_BYTES);
  return in_place(self);
}

float *in_place(trial *self) {
  self->out = &self->operands[self->operand_count - 1];
  return (float *)(void *)(self->out->host + self->out->start);
}

size_t padded_stride(trial *self, size_t dense) {
  if (self->aligned && (dense % 8 || one_in(&self->random, 3))) {
    return dense / 8 * 8 + 8;
  }
  return self->aligned || one_in(&self->random, 2) ? 0 : dense + random_in(&self->random, 0, 5);
}

static void copy(void *target, const void *source, size_t bytes, cudaStream_t stream) {
  assert_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream));
}

static const void *on_device(const trial *self, const void *pointer) {
  for (const operand *each = self->operands; each < self->operands + self->operand_count; each++) {
    if ((uintptr_t)pointer - (uintptr_t)each->host <= each->bytes) {
      return each->device + ((const char *)pointer - each->host);
    }
  }
  return pointer;
}

static void give_scratch(trial *self) {
  samebits_attention_desc *desc = &self->gpu.attention;
  if (samebits_cuda_attention_scratch_bytes(desc, &desc->scratch_bytes) != SAMEBITS_OK) {
    return;
  }
  const size_t shift = self->aligned ? 0 : random_in(&self->random, 0, 63);
  assert_cuda(cudaMalloc(&self->scratch, shift + desc->scratch_bytes + !desc->scratch_bytes));
  desc->scratch = (char *)self->scratch + shift;
  /* A huge number: the kernels would take a NaN for their own, and mend it. */
  assert_cuda(cudaMemsetAsync(desc->scratch, 0x7b, desc->scratch_bytes, NULL));
}

void upload(trial *self) {
  for (operand *each = self->operands; each < self->operands + self->operand_count; each++) {
    assert_cuda(cudaMalloc((void **)&each->device, each->bytes ? each->bytes : 1));
    copy(each->device, each->host, each->bytes, NULL);
  }
  self->unwritten = memcpy(allocate(self->out->bytes), self->out->host, self->out->bytes);
  self->gpu = self->cpu;
  for (const field *each = self->call->fields; each->name; each++) {
    if (each->type == POINTER) {
      set_pointer(&self->gpu, each->offset, on_device(self, pointer_in(&self->cpu, each->offset)));
    }
  }
  if (self->call == &attention_call) {
    give_scratch(self);
  }
  assert_cuda(cudaStreamSynchronize(NULL));
}

static void introduce(const trial *self, const char *how) {
  printf("\n  [%s] ", how);
  print_call(self->call, &self->cpu);
}

void compute_expected(trial *self) {
  const samebits_status status = self->call->on_cpu(&self->cpu);
  if (status != SAMEBITS_OK) {
    introduce(self, "CPU");
  }
  cr_assert(status == SAMEBITS_OK, "%s", samebits_status_message(status));
}

/* Positions count from the output's first element. */
static void report(const trial *self, const uint32_t *actual, const char *how) {
  const uint32_t *expected = (const void *)self->out->host;
  const size_t count = self->out->bytes / sizeof(float);
  const ptrdiff_t origin = (ptrdiff_t)(self->out->start / sizeof(float));
  size_t wrong = 0, unwritten = 0, last = 0;
  introduce(self, how);
  printf("\n   ");
  for (size_t i = 0; i < count; i++) {
    if (actual[i] != expected[i]) {
      unwritten += actual[i] == UNWRITTEN;
      last = i;
      if (wrong++ < 3) {
        printf(" out[%td] is %08x (%g), not %08x (%g);", (ptrdiff_t)i - origin, actual[i],
               float_of(actual[i]), expected[i], float_of(expected[i]));
      }
    }
  }
  printf(" %zu wrong, %zu of them unwritten, up to out[%td]", wrong, unwritten,
         (ptrdiff_t)last - origin);
  fflush(stdout);
}

bool output_matches(trial *self, cudaStream_t stream, const char *how) {
  const operand *out = self->out;
  const cudaError_t error = cudaStreamSynchronize(stream);
  if (error != cudaSuccess) {
    introduce(self, how);
  }
  assert_cuda(error);
  uint32_t *actual = allocate(out->bytes);
  copy(actual, out->device, out->bytes, stream);
  copy(out->device, self->unwritten, out->bytes, stream);
  assert_cuda(cudaStreamSynchronize(stream));
  const bool same = memcmp(actual, out->host, out->bytes) == 0;
  compared++;
  if (!same && mismatched++ < MOST_REPORTS) {
    report(self, actual, how);
  }
  free(actual);
  return same;
}

void free_trial(trial *self) {
  for (operand *each = self->operands; each < self->operands + self->operand_count; each++) {
    assert_cuda(cudaFree(each->device));
    free(each->host);
  }
  assert_cuda(cudaFree(self->scratch));
  free(self->unwritten);
  free(self);
}

static samebits_status launch(const trial *self, size_t tile) {
  if (getenv("SAMEBITS_CUDA_TRACE")) {
    introduce(self, tile_name(tile));
    fflush(stdout);
  }
  return self->call->on_gpu(NULL, &self->gpu, tile);
}

#ifdef EMULATED
/* The second order costs as much again, so only some trials get both. */
static samebits_status launch_and_compare(trial *self, size_t tile) {
  samebits_status status = SAMEBITS_OK;
  for (size_t turns = one_in(&self->random, 4) ? 2 : 1; turns && status == SAMEBITS_OK; turns--) {
    emulator.backwards = !emulator.backwards;
    const size_t before = emulator.allocations + emulator.frees + emulator.waits;
    status = launch(self, tile);
    cr_assert(emulator.allocations + emulator.frees + emulator.waits == before,
              "%s allocates or waits", self->call->name);
    if (status == SAMEBITS_OK && !output_matches(self, NULL, tile_name(tile))) {
      break;
    }
  }
  return status;
}
#else
static samebits_status launch_and_compare(trial *self, size_t tile) {
  const samebits_status status = launch(self, tile);
  if (status == SAMEBITS_OK) {
    output_matches(self, NULL, tile_name(tile));
  }
  return status;
}
#endif

static bool device_has_room_for(size_t tile) {
  int device = 0, bytes = 0;
  assert_cuda(cudaGetDevice(&device));
  assert_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  return tile == PLANNED || facts_of_tile(tile).shared_bytes <= (size_t)bytes;
}

void run_on_tile(trial *self, size_t tile) {
  upload(self);
  compute_expected(self);
  const samebits_status status = launch_and_compare(self, tile);
  if (status != (device_has_room_for(tile) ? SAMEBITS_OK : SAMEBITS_UNSUPPORTED)) {
    introduce(self, tile_name(tile));
    cr_assert(false, "status %d: %s", (int)status, samebits_cuda_status_message(status));
  }
  free_trial(self);
}

void run(trial *self) { run_on_tile(self, PLANNED); }

void assert_all_matched(void) {
  const size_t all = compared, wrong = mismatched;
  compared = mismatched = 0;
  cr_assert(all > 0, "nothing was compared");
  cr_assert(wrong == 0, "%zu of %zu results differ from the CPU's", wrong, all);
  printf("%zu results ... ", all);
}
