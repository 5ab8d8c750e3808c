/* libsamebits_cuda: the layers of samebits.h on an NVIDIA GPU (sm_80 or later), with the CPU's
 * bits.
 *
 * Each call takes its namesake's descriptor and makes the same checks. The operands, scratch
 * included, must be memory of the calling thread's current device, or managed memory. The
 * descriptor itself is ordinary memory, and is not needed after the call.
 *
 * A call only queues kernels on `stream`. It neither waits nor allocates, so a CUDA graph can
 * capture it. There are no packed weights: the kernels read `w` where it is. Only attention uses
 * scratch. Channels last, `norm_mean` and `transposed` are SAMEBITS_UNSUPPORTED. See docs/cuda.md.
 */
#ifndef SAMEBITS_CUDA_H
#define SAMEBITS_CUDA_H

#include "samebits.h"

/* Only the library's own build defines this. */
#ifndef SAMEBITS_CUDA_API
#define SAMEBITS_CUDA_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The same type as cudaStream_t and CUstream. NULL is the legacy default stream. */
typedef struct CUstream_st *samebits_cuda_stream;

/* As samebits_status_message(), for the statuses that this library returns. */
SAMEBITS_CUDA_API const char *samebits_cuda_status_message(samebits_status status);

/* As samebits_order(). */
SAMEBITS_CUDA_API const char *samebits_cuda_order(void);

/* Loads the kernels onto the current device, or says why it cannot run them. Otherwise the driver
 * loads each kernel at its first use, and may then wait for other work on that device. */
SAMEBITS_CUDA_API samebits_status samebits_cuda_prepare(void);

SAMEBITS_CUDA_API samebits_status samebits_cuda_matmul(samebits_cuda_stream stream,
                                                       const samebits_matmul_desc *desc);
SAMEBITS_CUDA_API samebits_status samebits_cuda_conv(samebits_cuda_stream stream,
                                                     const samebits_conv_desc *desc);
SAMEBITS_CUDA_API samebits_status samebits_cuda_elementwise(samebits_cuda_stream stream,
                                                            const samebits_elementwise_desc *desc);
SAMEBITS_CUDA_API samebits_status samebits_cuda_rowwise(samebits_cuda_stream stream,
                                                        const samebits_rowwise_desc *desc);
SAMEBITS_CUDA_API samebits_status samebits_cuda_batch_norm(samebits_cuda_stream stream,
                                                           const samebits_batch_norm_desc *desc);
SAMEBITS_CUDA_API samebits_status samebits_cuda_pooling(samebits_cuda_stream stream,
                                                        const samebits_pooling_desc *desc);

/* `scratch` must be given, and no other call may use it until this one's kernels have run. */
SAMEBITS_CUDA_API samebits_status samebits_cuda_attention(samebits_cuda_stream stream,
                                                          const samebits_attention_desc *desc);
/* The answer depends on the sizes and options alone, and needs no device. */
SAMEBITS_CUDA_API samebits_status
samebits_cuda_attention_scratch_bytes(const samebits_attention_desc *desc, size_t *bytes);

/* Each samebits_tensor is ordinary memory, and its `data` is the device's. The kernel reads seeds
 * and steps when it runs, so a graph that also adds 1 to the steps draws afresh at each replay. */
SAMEBITS_CUDA_API samebits_status samebits_cuda_sample(samebits_cuda_stream stream,
                                                       const samebits_sample_desc *desc);

/* As samebits_self_test(), with the same hash. This call alone allocates, and waits for the device.
 */
SAMEBITS_CUDA_API samebits_status samebits_cuda_self_test(samebits_cuda_stream stream,
                                                          uint64_t *hash);

#ifdef __cplusplus
}
#endif

#endif
