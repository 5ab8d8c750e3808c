#include "calls.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
#define TYPE_OF(member) _Generic((member), size_t: SIZES, size_t *: SIZES, float: NUMBER, default: POINTER)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are members' names */
#define FIELD(kind, name) {#name, TYPE_OF(((any_desc *)0)->kind.name), offsetof(any_desc, kind.name), sizeof((any_desc *)0)->kind.name}

#define F(name) FIELD(matmul, name)
static const field matmul_fields[] = {
    F(m), F(n), F(k), F(x), F(w), F(w_data), F(bias), F(out), F(w_layout), F(w_dtype), F(x_stride),
    F(w_stride), F(out_stride), F(batch_rank), F(x_batch), F(w_batch), F(x_batch_stride),
    F(w_batch_stride), F(out_batch_stride), F(activation), F(residual), F(zero_extended),
    F(reserved), {0}};
#undef F
#define F(name) FIELD(conv, name)
static const field conv_fields[] = {
    F(rank), F(batch), F(in_channels), F(out_channels), F(input), F(kernel), F(x), F(w), F(bias),
    F(out), F(groups), F(stride), F(dilation), F(pad_before), F(pad_after), F(output),
    F(activation), F(residual), F(reserved), {0}};
#undef F
#define F(name) FIELD(elementwise, name)
static const field elementwise_fields[] = {
    F(op), F(rows), F(columns), F(x), F(y), F(out), F(y_shape), F(x_stride), F(y_stride),
    F(out_stride), F(reserved), {0}};
#undef F
#define F(name) FIELD(rowwise, name)
static const field rowwise_fields[] = {
    F(op), F(rows), F(columns), F(x), F(out), F(x_stride), F(out_stride), F(weight), F(bias),
    F(epsilon), F(reserved), {0}};
#undef F
#define F(name) FIELD(batch_norm, name)
static const field batch_norm_fields[] = {
    F(batch), F(channels), F(pixels), F(x), F(mean), F(variance), F(weight), F(bias), F(out),
    F(epsilon), F(reserved), {0}};
#undef F
#define F(name) FIELD(pooling, name)
static const field pooling_fields[] = {
    F(op), F(rank), F(planes), F(input), F(kernel), F(x), F(out), F(stride), F(dilation),
    F(pad_before), F(pad_after), F(ceil_mode), F(reserved), {0}};
#undef F
#define F(name) FIELD(attention, name)
static const field attention_fields[] = {
    F(batch), F(heads), F(queries), F(keys), F(head_size), F(kv_heads), F(value_size), F(q), F(k),
    F(v), F(out), F(q_stride), F(k_stride), F(v_stride), F(out_stride), F(scale), F(causal),
    F(window), F(mask), F(bias), F(mask_shape), F(bias_shape), F(reserved), {0}};
/* clang-format on */

#define CALL(kind, on_gpu)                                                                         \
  static samebits_status kind##_on_cpu(const any_desc *desc) {                                     \
    return samebits_##kind(NULL, (const void *)desc);                                              \
  }                                                                                                \
  static samebits_status kind##_on_gpu(samebits_cuda_stream stream, const any_desc *any,           \
                                       size_t tile) {                                              \
    const samebits_##kind##_desc *desc = (const void *)any;                                        \
    (void)tile;                                                                                    \
    return on_gpu;                                                                                 \
  }                                                                                                \
  const call kind##_call = {#kind, kind##_fields, kind##_on_cpu, kind##_on_gpu};

CALL(matmul, matmul_by(stream, desc, tile))
CALL(conv, conv_by(stream, desc, tile))
CALL(elementwise, samebits_cuda_elementwise(stream, desc))
CALL(rowwise, samebits_cuda_rowwise(stream, desc))
CALL(batch_norm, samebits_cuda_batch_norm(stream, desc))
CALL(pooling, samebits_cuda_pooling(stream, desc))
CALL(attention, samebits_cuda_attention(stream, desc))

const void *pointer_in(const any_desc *desc, size_t offset) {
  const void *pointer = NULL;
  memcpy(&pointer, (const char *)desc + offset, sizeof pointer);
  return pointer;
}

void set_pointer(any_desc *desc, size_t offset, const void *pointer) {
  memcpy((char *)desc + offset, &pointer, sizeof pointer);
}

static void print_sizes(const char *name, const size_t *sizes, size_t count) {
  while (count && sizes[count - 1] == 0) {
    count--;
  }
  if (count) {
    printf(" %s=%zu", name, sizes[0]);
  }
  for (size_t i = 1; i < count; i++) {
    printf(",%zu", sizes[i]);
  }
}

void print_call(const call *which, const any_desc *desc) {
  printf("%s", which->name);
  for (const field *each = which->fields; each->name; each++) {
    const void *value = (const char *)desc + each->offset;
    if (each->type == SIZES) {
      print_sizes(each->name, value, each->bytes / sizeof(size_t));
    } else if (each->type == NUMBER) {
      printf(" %s=%g", each->name, *(const float *)value);
    } else if (pointer_in(desc, each->offset)) {
      printf(" %s@%zu", each->name, (size_t)((uintptr_t)pointer_in(desc, each->offset) % 16));
    }
  }
}
