/* A model, its inputs, and `samebits run`. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

session open_session(const options *given) {
  session self = {.seed = given->seed};
  /* The default context follows SAMEBITS_NUM_THREADS and SAMEBITS_ISA. */
  const samebits_context_options settings = {
      .threads = given->threads ? given->threads : samebits_context_threads(NULL),
      .isa = given->isa ? given->isa : samebits_context_isa(NULL)};
  const samebits_status status = samebits_context_create(&settings, &self.context);
  if (status != SAMEBITS_OK) {
    fail("%s", samebits_status_message(status));
  }
  const samebits_onnx_load_desc desc = {.size = sizeof desc,
                                        .path = given->files[0],
                                        .context = self.context,
                                        .unoptimized = given->unoptimized || given->trace,
                                        .quantize_by_row = given->quantize_by_row};
  if (samebits_onnx_load(&desc, &self.model) != SAMEBITS_OK) {
    fail("%s", samebits_onnx_message());
  }
  return self;
}

void close_session(session *self) {
  samebits_onnx_model_free(self->model);
  samebits_context_free(self->context);
}

/* The file's name without its folder and suffix, unless the model has only one input. */
static char *name_for(const session *self, const char *path) {
  const samebits_onnx_port *first = samebits_onnx_input(self->model, 0);
  if (first && !samebits_onnx_input(self->model, 1)) {
    return copy_of(first->name, strlen(first->name));
  }
  while (strpbrk(path, "/\\")) {
    path = strpbrk(path, "/\\") + 1;
  }
  const char *suffix = strrchr(path, '.');
  return copy_of(path, suffix ? (size_t)(suffix - path) : strlen(path));
}

/* The length of NAME in NAME=FILE, or 0. Both a name and a path may have an equals sign. */
static size_t named_part(const session *self, const char *argument) {
  const samebits_onnx_port *port = NULL;
  for (size_t i = 0; (port = samebits_onnx_input(self->model, i)); i++) {
    const size_t length = strlen(port->name);
    if (strncmp(argument, port->name, length) == 0 && argument[length] == '=') {
      return length;
    }
  }
  FILE *whole = fopen(argument, "rb");
  const char *equals = strchr(argument, '=');
  return (whole && !fclose(whole)) || !equals ? 0 : (size_t)(equals - argument);
}

tensors read_inputs(const session *self, const options *given) {
  tensors inputs = {0};
  for (size_t i = 1; i < given->file_count; i++) {
    const size_t named = named_part(self, given->files[i]);
    const char *path = given->files[i] + (named ? named + 1 : 0);
    const bytes file = read_file(path);
    if (file.size < 2 || memcmp(file.data, "PK", 2) != 0) {
      char *name = named ? copy_of(given->files[i], named) : name_for(self, path);
      append_npy(&inputs, name, file, path);
      free(name);
    } else if (named) {
      fail("%s names its own arrays, so it takes no NAME=", path);
    } else {
      append_npz(&inputs, file, path);
    }
    free(file.data);
  }
  return inputs;
}

bool try_run(const session *self, const tensors *inputs, observer *observe, void *host,
             tensors *outputs) {
  samebits_onnx_run_desc desc = {.size = sizeof desc,
                                 .inputs = inputs->at,
                                 .input_count = inputs->count,
                                 .seed = self->seed,
                                 .observer = observe,
                                 .host = host};
  for (const samebits_onnx_port *port;
       (port = samebits_onnx_output(self->model, desc.output_count));) {
    desc.outputs = with_room(desc.outputs, desc.output_count, sizeof(tensor));
    desc.outputs[desc.output_count++] = (tensor){.name = port->name};
  }
  const bool ran = samebits_onnx_run(self->model, &desc) == SAMEBITS_OK;
  *outputs = (tensors){0};
  for (size_t i = 0; ran && i < desc.output_count; i++) {
    append_copy(outputs, &desc.outputs[i]);
    samebits_onnx_free(desc.outputs[i].data);
  }
  free(desc.outputs);
  return ran;
}

tensors run_model(const session *self, const tensors *inputs, observer *observe, void *host) {
  tensors outputs;
  if (!try_run(self, inputs, observe, host, &outputs)) {
    fail("%s", samebits_onnx_message());
  }
  return outputs;
}

void print_node(const samebits_onnx_step *step) {
  printf("node %zu (%s%s%s)", step->index, step->op, *step->name ? " " : "", step->name);
}

int run_command(const options *given) {
  session self = open_session(given);
  tensors inputs = read_inputs(&self, given);
  tensors outputs = given->trace ? run_traced(&self, &inputs, given->trace)
                                 : run_model(&self, &inputs, NULL, NULL);
  for (const tensor *t = outputs.at; t < outputs.at + outputs.count; t++) {
    printf("%016" PRIx64 "  %s %s", samebits_onnx_hash(t), t->name,
           samebits_onnx_type_name(t->type));
    print_shape(stdout, t);
    putchar('\n');
  }
  if (given->save) {
    save_npz(&outputs, given->save);
  }
  if (given->profile) {
    print_profile(&self, &inputs);
  }
  free_tensors(&outputs);
  free_tensors(&inputs);
  close_session(&self);
  return EXIT_SAME;
}
