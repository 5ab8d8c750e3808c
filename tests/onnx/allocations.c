/* Runs a model several times on zeros, and prints how many allocations each run made. */
#include <samebits_onnx.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 8, MOST_INPUTS = 4, TOKENS = 20 };

static atomic_size_t allocations;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker's --wrap chooses these names. */
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t bytes);

void *__wrap_malloc(size_t bytes) {
  allocations++;
  return __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t size) {
  allocations++;
  return __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t bytes) {
  allocations++;
  return __real_realloc(old, bytes);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static samebits_onnx_tensor zeros_for(const samebits_onnx_port *port) {
  static float zeros[1 << 18] __attribute__((aligned(8)));
  samebits_onnx_tensor x = {port->name, zeros, port->type, (size_t)port->rank, {0}};
  for (size_t i = 0; i < x.rank; i++) {
    x.shape[i] = port->shape[i] >= 0 ? (size_t)port->shape[i] : i ? TOKENS : 1;
  }
  return x;
}

int main(int argc, char **argv) {
  samebits_onnx_model *model = NULL;
  const samebits_onnx_load_desc load = {.size = sizeof load, .path = argv[argc - 1]};
  if (samebits_onnx_load(&load, &model) != SAMEBITS_OK) {
    return puts(samebits_onnx_message()), 1;
  }
  samebits_onnx_tensor inputs[MOST_INPUTS];
  samebits_onnx_tensor output = {.name = samebits_onnx_output(model, 0)->name};
  samebits_onnx_run_desc run = {
      .size = sizeof run, .inputs = inputs, .outputs = &output, .output_count = 1};
  for (; run.input_count < MOST_INPUTS && samebits_onnx_input(model, run.input_count);
       run.input_count++) {
    inputs[run.input_count] = zeros_for(samebits_onnx_input(model, run.input_count));
  }
  for (int i = 0; i < RUNS; i++) {
    allocations = 0;
    if (samebits_onnx_run(model, &run) != SAMEBITS_OK) {
      return puts(samebits_onnx_message()), 1;
    }
    printf("%zu\n", allocations);
    samebits_onnx_free(output.data);
  }
  samebits_onnx_model_free(model);
  return 0;
}
