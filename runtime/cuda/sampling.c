/* The public sampling call. */
#include "cuda/sampling.h"

#include "core/sizes.h"
#include "cuda/device.h"

enum { LOGITS_PER_THREAD = 8 };

samebits_status samebits_cuda_sample(samebits_cuda_stream stream,
                                     const samebits_sample_desc *desc) {
  sb_sampling call;
  SB_TRY(sb_describe_sampling(desc, &call));
  if (call.rows == 0) {
    return SAMEBITS_OK;
  }
  const sb_gpu_operand operands[] = {
      {"logits", call.logits}, {"seeds", call.seeds}, {"steps", call.steps}, {"out", call.out}};
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(stream, operands, SB_COUNT(operands), &gpu));
  const size_t warps = sb_max(call.columns / LOGITS_PER_THREAD / SB_WARP, 2);
  return sb_launch(&gpu, &sb_cuda_draw, call.rows, sb_min(warps * SB_WARP, sb_cuda_draw.threads),
                   sizeof(sb_sampling_memory), &call);
}
