#include "ops/apply.h"

#include <string.h>

#include "cpu/kernels.h"

samebits_status samebits_apply(samebits_context *context, const samebits_apply_desc *desc) {
  bool empty = false;
  SB_TRY(sb_check_apply(desc, &empty));
  return empty ? SAMEBITS_OK : sb_families[desc->op](sb_context(context), desc);
}

samebits_status samebits_apply_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  SB_TRY(sb_check_given(outputs, "outputs"));
  samebits_tensor described[SAMEBITS_MAX_OUTPUTS];
  size_t count = 0;
  SB_TRY(sb_describe_outputs(desc, described, &count));
  memcpy(outputs, described, count * sizeof *described);
  return SAMEBITS_OK;
}
