/* Where the fields of the public structs lie, so that JavaScript need not repeat their layout. */
#include <emscripten/em_macros.h>
#include <samebits.h>

typedef struct {
  const char *name; /* "struct.field", or "struct" for its size */
  size_t bytes;
} entry;

#define SIZE(type)                                                                                 \
  { #type, sizeof(samebits_##type) }
#define FIELD(type, field)                                                                         \
  { #type "." #field, offsetof(samebits_##type, field) }

static const entry entries[] = {
    SIZE(context_options),
    FIELD(context_options, threads),
    FIELD(context_options, isa),
    FIELD(context_options, parallel_for),

    SIZE(matmul_desc),
    FIELD(matmul_desc, m),
    FIELD(matmul_desc, n),
    FIELD(matmul_desc, k),
    FIELD(matmul_desc, x),
    FIELD(matmul_desc, w),
    FIELD(matmul_desc, packed_w),
    FIELD(matmul_desc, bias),
    FIELD(matmul_desc, out),
    FIELD(matmul_desc, w_layout),
    FIELD(matmul_desc, batch_rank),
    FIELD(matmul_desc, x_batch),
    FIELD(matmul_desc, w_batch),

    SIZE(conv_desc),
    FIELD(conv_desc, rank),
    FIELD(conv_desc, batch),
    FIELD(conv_desc, in_channels),
    FIELD(conv_desc, out_channels),
    FIELD(conv_desc, input),
    FIELD(conv_desc, kernel),
    FIELD(conv_desc, x),
    FIELD(conv_desc, w),
    FIELD(conv_desc, packed_w),
    FIELD(conv_desc, bias),
    FIELD(conv_desc, out),
    FIELD(conv_desc, groups),
    FIELD(conv_desc, stride),
    FIELD(conv_desc, dilation),
    FIELD(conv_desc, pad_before),
    FIELD(conv_desc, pad_after),

    {NULL, 0},
};

EMSCRIPTEN_KEEPALIVE const entry *sb_layout(void) { return entries; }
