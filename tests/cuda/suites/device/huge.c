/* Operands of over 2^32 elements, or 2^31 on a smaller GPU. Each repeats a small one, whose odd
 * length shows up an index that wraps round. */
#include "support/problems.h"

static size_t data_bytes(const trial *self, const operand *each) {
  return each->bytes - each->start * (each == self->out ? 2 : 1);
}

static size_t count_repeats(const trial *self, size_t shared) {
  size_t total = 0, longest = 1, free_bytes = 0, all_bytes = 0;
  for (size_t i = shared; i < self->operand_count; i++) {
    const size_t bytes = data_bytes(self, &self->operands[i]);
    total += bytes;
    longest = bytes > longest ? bytes : longest;
  }
  assert_cuda(cudaMemGetInfo(&free_bytes, &all_bytes));
  for (size_t log = 32; log >= 31; log--) {
    const size_t repeats = (sizeof(float) << log) / longest + 2;
    if (repeats * total < free_bytes / 4 * 3) {
      return repeats;
    }
  }
  cr_skip_test("the device has only %zu MiB free", free_bytes >> 20);
}

static char *repeated(const char *source, size_t bytes, size_t repeats) {
  char *all = NULL;
  assert_cuda(cudaMalloc((void **)&all, bytes * repeats));
  assert_cuda(cudaMemcpy(all, source, bytes, cudaMemcpyDefault));
  for (size_t done = 1; done < repeats; done *= 2) {
    const size_t more = done < repeats - done ? done : repeats - done;
    assert_cuda(cudaMemcpy(all + done * bytes, all, more * bytes, cudaMemcpyDefault));
  }
  return all;
}

/* Repeats all operands but the first `shared`, and multiplies `*size`, a field of self->gpu. */
static void run_repeated(trial *self, size_t shared, size_t *size) {
  upload(self);
  compute_expected(self);
  const size_t repeats = count_repeats(self, shared);
  char *huge[COUNT_OF(self->operands)] = {0};
  for (size_t i = shared; i < self->operand_count; i++) {
    const operand *small = &self->operands[i];
    huge[i] = repeated(small->device + small->start, data_bytes(self, small), repeats);
    for (const field *each = self->call->fields; each->name; each++) {
      if (each->type == POINTER &&
          pointer_in(&self->cpu, each->offset) == small->host + small->start) {
        set_pointer(&self->gpu, each->offset, huge[i]);
      }
    }
  }
  *size *= repeats;
  if (self->scratch) {
    samebits_attention_desc *desc = &self->gpu.attention;
    assert_ok(samebits_cuda_attention_scratch_bytes(desc, &desc->scratch_bytes));
    assert_cuda(cudaFree(self->scratch));
    assert_cuda(cudaMalloc(&self->scratch, desc->scratch_bytes));
    desc->scratch = self->scratch;
  }
  assert_ok(self->call->on_gpu(NULL, &self->gpu, PLANNED));
  const size_t bytes = data_bytes(self, self->out);
  for (size_t eighths = 0; eighths <= 8; eighths++) {
    const char *copy = huge[self->out - self->operands] + (repeats - 1) * eighths / 8 * bytes;
    assert_cuda(cudaMemcpy(self->out->device + self->out->start, copy, bytes, cudaMemcpyDefault));
    output_matches(self, NULL, eighths > 4 ? "late in a huge call" : "early in a huge call");
  }
  for (size_t i = shared; i < self->operand_count; i++) {
    assert_cuda(cudaFree(huge[i]));
  }
  free_trial(self);
}

static trial *dense_trial(const call *which) {
  trial *self = new_trial(which, &(rng){71});
  self->aligned = true;
  return self;
}

static float *floats(trial *self, size_t count) {
  return new_floats(self, count, DATA_ORDINARY, 1);
}

Test(huge, products) {
  enum { MANY = 33, FEW = 19, K = 19, PIXELS = 7 * 7 };
  trial *self = dense_trial(&matmul_call);
  self->cpu.matmul = (samebits_matmul_desc){MANY, FEW, K, .w = floats(self, (size_t)FEW * K)};
  self->cpu.matmul.x = floats(self, (size_t)MANY * K);
  self->cpu.matmul.out = new_output(self, (size_t)MANY * FEW);
  run_repeated(self, 1, &self->gpu.matmul.m);

  self = dense_trial(&matmul_call);
  self->cpu.matmul = (samebits_matmul_desc){1, MANY, K, .x = floats(self, K)};
  self->cpu.matmul.w = floats(self, (size_t)MANY * K);
  self->cpu.matmul.out = new_output(self, MANY);
  run_repeated(self, 1, &self->gpu.matmul.n);

  for (size_t form = 0; form < 3; form++) {
    const size_t kernel = form ? 3 : 1, groups = form == 2 ? FEW : 1;
    self = dense_trial(&conv_call);
    self->cpu.conv = square_conv(1, FEW, FEW, groups, 7, kernel, 1);
    self->cpu.conv.w = floats(self, FEW / groups * FEW * kernel * kernel);
    self->cpu.conv.x = floats(self, (size_t)FEW * PIXELS);
    self->cpu.conv.out = new_output(self, (size_t)FEW * PIXELS);
    run_repeated(self, 1, &self->gpu.conv.batch);
  }
  assert_all_matched();
}

Test(huge, layers) {
  enum { ROWS = 3, COLUMNS = 1001, FLOATS = ROWS * COLUMNS };
  trial *self = dense_trial(&elementwise_call);
  self->cpu.elementwise =
      (samebits_elementwise_desc){SAMEBITS_EXP, ROWS, COLUMNS, .x = floats(self, FLOATS)};
  self->cpu.elementwise.out = new_output(self, FLOATS);
  run_repeated(self, 0, &self->gpu.elementwise.rows);

  self = dense_trial(&rowwise_call);
  self->cpu.rowwise =
      (samebits_rowwise_desc){SAMEBITS_SOFTMAX, ROWS, COLUMNS, .x = floats(self, FLOATS)};
  self->cpu.rowwise.out = new_output(self, FLOATS);
  run_repeated(self, 0, &self->gpu.rowwise.rows);

  self = dense_trial(&batch_norm_call);
  const float *statistics = floats(self, ROWS);
  self->cpu.batch_norm = (samebits_batch_norm_desc){
      1, ROWS, COLUMNS, floats(self, FLOATS), statistics, statistics, .epsilon = 2};
  self->cpu.batch_norm.out = new_output(self, FLOATS);
  run_repeated(self, 1, &self->gpu.batch_norm.batch);

  self = dense_trial(&pooling_call);
  self->cpu.pooling = (samebits_pooling_desc){
      SAMEBITS_MAX_POOL, 1, ROWS, {COLUMNS}, {3}, floats(self, FLOATS), .stride = {1}};
  self->cpu.pooling.out = new_output(self, (size_t)ROWS * (COLUMNS - 2));
  run_repeated(self, 0, &self->gpu.pooling.planes);
  assert_all_matched();
}

Test(huge, attention) {
  enum { QUERIES = 33, KEYS = 5, SIZE = 61 };
  trial *self = dense_trial(&attention_call);
  samebits_attention_desc *d = &self->cpu.attention;
  *d = (samebits_attention_desc){1, 1, QUERIES, KEYS, SIZE};
  d->q = floats(self, (size_t)QUERIES * SIZE);
  d->k = floats(self, (size_t)KEYS * SIZE);
  d->v = floats(self, (size_t)KEYS * SIZE);
  d->out = new_output(self, (size_t)QUERIES * SIZE);
  run_repeated(self, 0, &self->gpu.attention.batch);
  assert_all_matched();
}
