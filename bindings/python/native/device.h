/* Where a call runs: on a context's threads, or on a GPU's stream. */
#ifndef SB_PYTHON_DEVICE_H
#define SB_PYTHON_DEVICE_H

#include "module.h"
#include "samebits_cuda.h"

typedef struct {
  samebits_context *context;
  PyObject *guard; /* keeps the GPU current; NULL on the CPU */
  samebits_cuda_stream stream;
} device;

/* libsamebits_cuda, which is loaded when a call first has operands on a GPU. */
typedef struct {
  const char *(*status_message)(samebits_status);
  samebits_status (*matmul)(samebits_cuda_stream, const samebits_matmul_desc *);
  samebits_status (*conv)(samebits_cuda_stream, const samebits_conv_desc *);
  samebits_status (*elementwise)(samebits_cuda_stream, const samebits_elementwise_desc *);
  samebits_status (*rowwise)(samebits_cuda_stream, const samebits_rowwise_desc *);
  samebits_status (*batch_norm)(samebits_cuda_stream, const samebits_batch_norm_desc *);
  samebits_status (*pooling)(samebits_cuda_stream, const samebits_pooling_desc *);
  samebits_status (*attention)(samebits_cuda_stream, const samebits_attention_desc *);
  samebits_status (*attention_scratch_bytes)(const samebits_attention_desc *, size_t *);
  samebits_status (*sample)(samebits_cuda_stream, const samebits_sample_desc *);
  samebits_status (*self_test)(samebits_cuda_stream, uint64_t *);
} cuda_library;
extern cuda_library cuda;

/* Calls samebits_<name>(), or its namesake on the GPU. */
#define RUN(where, name, argument)                                                                 \
  ((where)->guard ? cuda.name((where)->stream, argument)                                           \
                  : samebits_##name((where)->context, argument))

/* Makes the GPU of this index current, and takes PyTorch's current stream there. */
bool enter_gpu(device *self, int index);
/* Does nothing on the CPU, and keeps an exception that is set. */
void leave_gpu(device *self);

/* As succeeded(), for a status from RUN(). */
bool ran(const device *self, samebits_status status);

#endif
