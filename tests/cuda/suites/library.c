#include <stdio.h>
#include <stdlib.h>

#include "support/problems.h"

Test(library, the_self_test_gives_the_cpus_hash) {
  uint64_t on_cpu = 0, on_gpu = 1;
  cr_assert(samebits_self_test(NULL, &on_cpu) == SAMEBITS_OK, "the CPU fails its self-test");
  assert_ok(samebits_cuda_self_test(NULL, &on_gpu));
  cr_assert(on_gpu == on_cpu, "%016llx is not %016llx", (unsigned long long)on_gpu,
            (unsigned long long)on_cpu);
  cr_assert(strcmp(samebits_cuda_order(), samebits_order()) == 0, "the order is %s",
            samebits_cuda_order());
}

static void assert_names(samebits_status status, const char *name) {
  const char *message = samebits_cuda_status_message(status);
  cr_assert(status == SAMEBITS_INVALID_ARGUMENT && strncmp(message, name, strlen(name)) == 0 &&
                message[strlen(name)] == ' ',
            "a bad %s gave status %d: %s", name, (int)status, message);
}

/* What the CPU would have left alone, the GPU must have left alone. */
static void assert_nothing_written(trial *self) {
  output_matches(self, NULL, "refused");
  free_trial(self);
}

Test(library, a_host_pointer_is_refused_by_name) {
  enum { DRAWS = 12 }; /* enough for every optional operand to turn up */
  rng random = {41};
  for (size_t draw = 0; draw < DRAWS; draw++) {
    trial *self = NULL;
    for (size_t index = 0; (self = sample_trial(&random, index)); index++) {
      upload(self);
      for (const field *each = self->call->fields; each->name; each++) {
        if (each->type == POINTER && pointer_in(&self->cpu, each->offset)) {
          any_desc desc = self->gpu;
          set_pointer(&desc, each->offset, pointer_in(&self->cpu, each->offset));
          assert_names(self->call->on_gpu(NULL, &desc, PLANNED), each->name);
        }
      }
      assert_nothing_written(self);
    }
  }
  assert_all_matched();
}

Test(library, packed_weights_are_refused) {
  rng random = {42};
  samebits_weights *packed = NULL;
  trial *self = matmul_trial(&random, (samebits_matmul_desc){2, 3, 4});
  cr_assert(samebits_matmul_pack(NULL, &self->cpu.matmul, &packed) == SAMEBITS_OK, "cannot pack");
  upload(self);
  self->gpu.matmul.w = NULL;
  self->gpu.matmul.packed_w = packed;
  assert_names(samebits_cuda_matmul(NULL, &self->gpu.matmul), "packed_w");
  assert_nothing_written(self);

  self = conv_trial(&random, square_conv(1, 4, 3, 1, 2, 1, 1));
  upload(self);
  self->gpu.conv.w = NULL;
  self->gpu.conv.packed_w = packed;
  assert_names(samebits_cuda_conv(NULL, &self->gpu.conv), "packed_w");
  assert_nothing_written(self);
  samebits_weights_free(packed);
  assert_all_matched();
}

static void assert_unsupported(samebits_status status, const char *field) {
  const char *message = samebits_cuda_status_message(status);
  cr_assert(status == SAMEBITS_UNSUPPORTED && strstr(message, field), "%s: %s", field, message);
}

Test(library, options_that_only_the_cpu_has_are_refused_by_name) {
  rng random = {46};
  trial *self = conv_trial(&random, square_conv(1, 2, 2, 1, 2, 1, 1));
  upload(self);
  const char *const fields[] = {"x_layout", "out_layout", "norm_mean", "transposed"};
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    samebits_conv_desc conv = self->gpu.conv;
    conv.x_layout = i == 0;
    conv.out_layout = i == 1;
    conv.norm_mean = conv.norm_variance = i == 2 ? conv.x : NULL;
    conv.transposed = i == 3;
    assert_unsupported(samebits_cuda_conv(NULL, &conv), fields[i]);
  }
  const samebits_pooling_desc pooling = {.op = SAMEBITS_MAX_POOL,
                                         .rank = 1,
                                         .planes = 2,
                                         .input = {1},
                                         .kernel = {1},
                                         .x = self->gpu.conv.x,
                                         .out = self->gpu.conv.out,
                                         .x_layout = SAMEBITS_CHANNELS_LAST,
                                         .channels = 2};
  assert_unsupported(samebits_cuda_pooling(NULL, &pooling), "x_layout");
  assert_nothing_written(self);
  assert_all_matched();
}

Test(library, attention_needs_all_its_scratch_on_the_device) {
  rng random = {43};
  trial *self = attention_trial(&random, (samebits_attention_desc){1, 2, 3, 5, 4});
  upload(self);
  samebits_attention_desc desc = self->gpu.attention;
  desc.scratch_bytes--;
  assert_names(samebits_cuda_attention(NULL, &desc), "scratch_bytes");
  desc.scratch = malloc(++desc.scratch_bytes);
  const samebits_status status = samebits_cuda_attention(NULL, &desc);
  free(desc.scratch);
  assert_names(status, "scratch");
  desc.scratch = NULL;
  cr_assert(samebits_cuda_attention(NULL, &desc) == SAMEBITS_INVALID_ARGUMENT, "NULL was taken");
  assert_nothing_written(self);
  assert_all_matched();
}

Test(library, managed_memory_is_accepted) {
  float *values = NULL;
  assert_cuda(cudaMallocManaged((void **)&values, sizeof *values, cudaMemAttachGlobal));
  *values = 9;
  assert_ok(samebits_cuda_elementwise(
      NULL, &(samebits_elementwise_desc){SAMEBITS_SQRT, 1, 1, .x = values, .out = values}));
  assert_cuda(cudaStreamSynchronize(NULL));
  cr_assert(*values == 3, "the root of 9 is %g", *values);
  assert_cuda(cudaFree(values));
}
