/* The calls along rows, each as a layout for cpu/rows/. */
#include "ops/reductions.h"

#include "cpu/rows/layout.h"

/* The axis may be one that the tensor lacks. */
static ptrdiff_t step_of(const samebits_tensor *tensor, size_t axis) {
  return tensor && axis < tensor->rank && tensor->shape[axis] > 1 ? tensor->strides[axis] : 0;
}

static void lay_out(const samebits_apply_desc *desc, sb_row_layout *layout) {
  const samebits_tensor *tensors[] = {desc->inputs[0], desc->outputs[0], desc->outputs[1],
                                      desc->inputs[1], desc->inputs[2]};
  for (size_t i = 0; i < SB_ROW_OPERANDS; i++) {
    tensors[i] = tensors[i] && sb_elements(tensors[i]) ? tensors[i] : NULL;
    layout->data[i] = tensors[i] ? tensors[i]->data : NULL;
  }
  sb_clear_axes(&layout->rows);
  sb_clear_axes(&layout->terms);
  const samebits_tensor *x = desc->inputs[0];
  const size_t in_rows = sb_row_axis_bits(desc);
  const bool drops_axes = sb_operations[desc->op].reduces && !desc->keepdims;
  for (size_t index = x->rank, out_rank = desc->outputs[0]->rank; index-- > 0;) {
    const bool is_term = in_rows >> index & 1;
    const size_t out_index = is_term && drops_axes ? SB_NOTHING : --out_rank;
    sb_row_axis axis = {x->shape[index], {step_of(tensors[SB_ROW_X], index)}};
    for (size_t i = SB_ROW_OUT; i <= SB_ROW_SECOND_OUT; i++) {
      axis.steps[i] = step_of(tensors[i], out_index);
    }
    for (size_t i = SB_ROW_WEIGHT; i <= SB_ROW_BIAS; i++) {
      const size_t lacks =
          sb_is_channel_norm(desc->op) ? 1 : x->rank - (tensors[i] ? tensors[i]->rank : 0);
      axis.steps[i] = step_of(tensors[i], index - lacks);
    }
    if (desc->op == SAMEBITS_GROUP_NORM && index == 1) {
      const size_t channels = axis.size /= desc->groups;
      sb_add_axis(&layout->terms, &axis);
      axis.size = desc->groups;
      for (size_t i = 0; i < SB_ROW_OPERANDS; i++) {
        axis.steps[i] *= axis.size > 1 ? (ptrdiff_t)channels : 0;
      }
    }
    sb_add_axis(is_term ? &layout->terms : &layout->rows, &axis);
  }
}

sb_family_apply sb_apply_reductions;

samebits_status sb_apply_reductions(const samebits_context *context,
                                    const samebits_apply_desc *desc) {
  sb_row_layout layout;
  lay_out(desc, &layout);
  switch (desc->op) {
  case SAMEBITS_PRODUCT:
  case SAMEBITS_CUMULATIVE_SUM:
    return sb_run_running(context, desc->op, (samebits_dtype)desc->inputs[0]->dtype, &layout);
  case SAMEBITS_TOP_K:
    return sb_run_sort(context, desc->k, !desc->smallest, &layout);
  case SAMEBITS_SORT:
    return sb_run_sort(context, layout.terms.count, desc->descending, &layout);
  default:
    return sb_run_row_program(context, &(sb_row_recipe){desc->op, desc->epsilon, desc->correction},
                              &layout);
  }
}

samebits_status samebits_rowwise(samebits_context *context, const samebits_rowwise_desc *desc) {
  sb_rowwise_shape shape;
  SB_TRY(sb_describe_rowwise(desc, &shape));
  SB_TRY(sb_check_rowwise_memory(desc, &shape));
  if (shape.rows == 0 || shape.results == 0) {
    return SAMEBITS_OK;
  }
  sb_row_layout layout;
  const float *operands[] = {shape.columns ? desc->x : NULL, desc->out, NULL, desc->weight,
                             desc->bias};
  for (size_t i = 0; i < SB_ROW_OPERANDS; i++) {
    layout.data[i] = (void *)operands[i];
  }
  sb_clear_axes(&layout.rows);
  sb_clear_axes(&layout.terms);
  sb_add_axis(&layout.rows,
              &(sb_row_axis){shape.rows, {(ptrdiff_t)shape.x_stride, (ptrdiff_t)shape.out_stride}});
  sb_add_axis(&layout.terms,
              &(sb_row_axis){shape.columns,
                             {1, shape.results > 1, 0, desc->weight != NULL, desc->bias != NULL}});
  return sb_run_row_program(sb_context(context), &(sb_row_recipe){desc->op, desc->epsilon, 0},
                            &layout);
}
