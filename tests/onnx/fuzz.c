/* For libFuzzer: loads the bytes as a model, and runs it on inputs of the shapes that it declares.
 * Any status will do. The sanitizers look for the rest. */
#include <stdlib.h>
#include <string.h>

#include "samebits_onnx.h"

enum { MOST_PORTS = 16, MOST_INPUT_BYTES = 4096, MOST_STEPS = 200, VARIABLE_SIZE = 2 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int count_step(void *steps, const samebits_onnx_step *step) {
  (void)step;
  return ++*(size_t *)steps > MOST_STEPS;
}

/* Small values, so that those that serve as sizes, axes or indices are often valid. */
static void fill(const samebits_onnx_tensor *input, size_t bytes, size_t salt) {
  const size_t width = samebits_onnx_type_bytes(input->type);
  for (size_t i = 0; i < bytes / width; i++) {
    const int64_t integer = (int64_t)((i + salt) % (input->type == SAMEBITS_ONNX_BOOL ? 2 : 3));
    const float real = (float)integer;
    const void *value = input->type == SAMEBITS_ONNX_FLOAT32 ? (const void *)&real : &integer;
    memcpy((char *)input->data + i * width, value, width);
  }
}

static samebits_onnx_tensor input_for(const samebits_onnx_port *port, size_t salt) {
  samebits_onnx_tensor input = {.name = port->name,
                                .type = port->type ? port->type : SAMEBITS_ONNX_FLOAT32,
                                .rank = port->rank < 0 ? 0 : (size_t)port->rank};
  size_t bytes = samebits_onnx_type_bytes(input.type);
  for (size_t axis = 0; axis < input.rank; axis++) {
    const uint64_t wanted = port->shape[axis] < 0 ? VARIABLE_SIZE : (uint64_t)port->shape[axis];
    input.shape[axis] = bytes && wanted > MOST_INPUT_BYTES / bytes ? 1 : (size_t)wanted;
    bytes *= input.shape[axis];
  }
  input.data = malloc(bytes + !bytes);
  if (input.data) {
    fill(&input, bytes, salt);
  }
  return input;
}

static void run(const samebits_onnx_model *model, size_t salt) {
  samebits_onnx_tensor inputs[MOST_PORTS] = {0}, outputs[MOST_PORTS] = {0};
  size_t steps = 0;
  samebits_onnx_run_desc desc = {.size = sizeof desc,
                                 .inputs = inputs,
                                 .outputs = outputs,
                                 .observer = count_step,
                                 .host = &steps};
  for (size_t i = 0; i < MOST_PORTS; i++) {
    if (samebits_onnx_input(model, i)) {
      inputs[desc.input_count++] = input_for(samebits_onnx_input(model, i), salt + i);
    }
    if (samebits_onnx_output(model, i)) {
      outputs[desc.output_count++].name = samebits_onnx_output(model, i)->name;
    }
  }
  const samebits_status status = samebits_onnx_run(model, &desc);
  for (size_t i = 0; i < MOST_PORTS; i++) {
    free(inputs[i].data);
    samebits_onnx_free(status == SAMEBITS_OK ? outputs[i].data : NULL);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const samebits_onnx_load_desc desc = {
      .size = sizeof desc, .data = data, .bytes = size, .unoptimized = size % 2};
  samebits_onnx_model *model = NULL;
  if (samebits_onnx_load(&desc, &model) == SAMEBITS_OK) {
    run(model, size / 2);
    samebits_onnx_model_free(model);
  }
  return 0;
}
