#include <string.h>

#include "onnx/operator.h"

samebits_tensor ox_for_core(ox_run *run, ox_tensor x) {
  OX_SUPPORT(run, ox_types[x.type].dtype >= 0, "type %s is not supported", ox_name(x.type));
  samebits_tensor tensor = {x.data, (size_t)ox_types[x.type].dtype, x.rank, {0}, {0}};
  memcpy(tensor.shape, x.shape, x.rank * sizeof *x.shape);
  memcpy(tensor.strides, x.strides, x.rank * sizeof *x.strides);
  return tensor;
}

static ox_type type_of_dtype(size_t dtype) {
  ox_type type = OX_FLOAT32;
  while (!ox_bytes(type) || ox_types[type].dtype != (int)dtype) {
    type++;
  }
  return type;
}

/* A result that has the first input's shape, or that with some sizes 1, is laid out as it is. */
static ox_tensor new_output(ox_run *run, const samebits_tensor *output, ox_tensor first) {
  bool alike = first.type && first.rank == output->rank;
  for (size_t i = 0; alike && i < first.rank; i++) {
    alike = first.shape[i] == output->shape[i] || output->shape[i] == 1;
    first.shape[i] = output->shape[i];
  }
  const ox_type type = type_of_dtype(output->dtype);
  return alike ? ox_new_like(run, type, first) : ox_new(run, type, output->rank, output->shape);
}

void ox_apply_all(ox_run *run, samebits_apply_desc desc, const ox_tensor *inputs,
                  size_t input_count, ox_tensor *outputs, size_t output_count) {
  samebits_tensor given[SAMEBITS_MAX_INPUTS];
  samebits_tensor results[SAMEBITS_MAX_OUTPUTS];
  desc.size = sizeof desc;
  for (size_t i = 0; i < input_count; i++) {
    if (inputs[i].type) {
      given[i] = ox_for_core(run, inputs[i]);
      desc.inputs[i] = &given[i];
    }
  }
  ox_check(run, samebits_apply_outputs(&desc, results));
  for (size_t i = 0; i < output_count; i++) {
    outputs[i] = new_output(run, &results[i], input_count ? inputs[0] : OX_NONE);
    results[i] = ox_for_core(run, outputs[i]);
    desc.outputs[i] = &results[i];
  }
  ox_check(run, samebits_apply(run->context, &desc));
}

ox_tensor ox_apply(ox_run *run, samebits_apply_desc desc, const ox_tensor *inputs, size_t count) {
  ox_tensor output;
  ox_apply_all(run, desc, inputs, count, &output, 1);
  return output;
}
