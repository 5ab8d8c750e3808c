/* Spoils one field of a valid call at a time. The GPU must give the CPU's status and message, and
 * the CPU's output, which is none if it refuses. */
#include <math.h>
#include <stdio.h>

#include "support/problems.h"

/* For each operand, whatever becomes of a sample's sizes below. */
enum { ROOM = 4096 };

static size_t refusals;

/* A sample with the same sizes, whose operands all have room to spare. */
static trial *roomy_sample(rng *random, size_t index) {
  trial *sample = sample_trial(random, index);
  if (!sample) {
    return NULL;
  }
  trial *self = new_trial(sample->call, random);
  self->cpu = sample->cpu;
  for (const field *each = self->call->fields; each->name; each++) {
    if (each->type == POINTER && pointer_in(&self->cpu, each->offset)) {
      const bool is_out = strcmp(each->name, "out") == 0;
      set_pointer(&self->cpu, each->offset,
                  is_out ? new_output(self, ROOM) : new_floats(self, ROOM, DATA_ORDINARY, 1));
    }
  }
  free_trial(sample);
  upload(self);
  return self;
}

static void compare(trial *self, const any_desc *on_cpu, const any_desc *on_gpu) {
  const any_desc valid = self->cpu;
  memcpy(self->out->host, self->unwritten, self->out->bytes);
  const samebits_status expected = self->call->on_cpu(on_cpu);
  const samebits_status status = self->call->on_gpu(NULL, on_gpu, PLANNED);
  const char *message = samebits_cuda_status_message(status);
  const bool same = status == expected && strcmp(message, samebits_status_message(expected)) == 0;
  if (!same && on_cpu) {
    print_call(self->call, on_cpu);
  }
  cr_assert(same, "\"%s\", where the CPU says \"%s\"", message, samebits_status_message(expected));
  refusals += status != SAMEBITS_OK;
  self->cpu = on_cpu ? *on_cpu : valid;
  output_matches(self, NULL, message);
  self->cpu = valid;
}

static void compare_with(trial *self, size_t offset, const void *for_cpu, const void *for_gpu,
                         size_t bytes) {
  any_desc on_cpu = self->cpu, on_gpu = self->gpu;
  memcpy((char *)&on_cpu + offset, for_cpu, bytes);
  memcpy((char *)&on_gpu + offset, for_gpu, bytes);
  compare(self, &on_cpu, &on_gpu);
}

static void spoil_sizes(trial *self, const field *which) {
  static const size_t values[] = {0, 1, 3, SIZE_MAX / 2, SIZE_MAX};
  const bool is_reserved = strcmp(which->name, "reserved") == 0;
  for (size_t at = 0; at < which->bytes; at += sizeof(size_t)) {
    for (size_t i = 0; i < COUNT_OF(values); i++) {
      /* The first places of an array, and its last, stand for the rest. */
      if (at < (is_reserved ? 1 : 2) * sizeof(size_t) || (i == 1 && at + 8 == which->bytes)) {
        compare_with(self, which->offset + at, &values[i], &values[i], sizeof(size_t));
      }
    }
  }
}

static void spoil_pointer(trial *self, const field *which) {
  const char *host = pointer_in(&self->cpu, which->offset);
  const char *device = pointer_in(&self->gpu, which->offset);
  const operand *out = self->out;
  const char *pairs[][2] = {
      {NULL, NULL},
      {host ? host + 1 : NULL, device ? device + 1 : NULL},
      {out->host + out->start + sizeof(float), out->device + out->start + sizeof(float)}};
  for (size_t i = 0; i < COUNT_OF(pairs); i++) {
    compare_with(self, which->offset, &pairs[i][0], &pairs[i][1], sizeof(void *));
  }
}

static void spoil_number(trial *self, const field *which) {
  static const float values[] = {-1, INFINITY, NAN};
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    compare_with(self, which->offset, &values[i], &values[i], sizeof(float));
  }
}

Test(refusals, are_the_cpus) {
  rng random = {51};
  for (size_t draw = 0; draw < cases(1); draw++) {
    trial *self = NULL;
    for (size_t index = 0; (self = roomy_sample(&random, index)); index++) {
      if (self->scratch) {
        assert_cuda(cudaFree(self->scratch));
        assert_cuda(cudaMalloc(&self->scratch, self->gpu.attention.scratch_bytes = 1 << 16));
        self->gpu.attention.scratch = self->scratch;
      }
      refusals = 0;
      compare(self, NULL, NULL);
      for (const field *each = self->call->fields; each->name; each++) {
        (each->type == SIZES     ? spoil_sizes
         : each->type == POINTER ? spoil_pointer
                                 : spoil_number)(self, each);
      }
      cr_assert(refusals > 10, "%s refused only %zu calls", self->call->name, refusals);
      free_trial(self);
    }
  }
  assert_all_matched();
}
