#include "ops/apply.h"

sb_family_outputs sb_random_outputs;

samebits_status sb_random_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  SB_TRY(sb_check_rank_covers("rank", desc->rank, "shape", desc->shape, SAMEBITS_MAX_RANK));
  outputs->rank = desc->rank;
  for (size_t axis = 0; axis < desc->rank; axis++) {
    outputs->shape[axis] = desc->shape[axis];
  }
  const uint64_t count = sb_elements(outputs);
  SB_REFUSE_IF(count && desc->offset > UINT64_MAX - (count - 1),
               "offset and shape reach past the 2^64 numbers of a stream");
  return SAMEBITS_OK;
}
