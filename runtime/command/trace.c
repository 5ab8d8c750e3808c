/* Writes a trace: a line of JSON that names the format, and then one for each node that runs. */
#include <inttypes.h>

#include "command.h"

static void put_string(FILE *file, const char *text) {
  (void)fputc('"', file);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
    (void)fprintf(file, *c < ' ' ? "\\u%04x" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
  }
  (void)fputc('"', file);
}

static void put_tensors(FILE *file, const tensor *all, size_t count, const uint8_t *is_weight) {
  for (size_t i = 0; i < count; i++) {
    (void)fputs(i ? "," : "", file);
    if (all[i].type == 0) {
      (void)fputs("null", file);
      continue;
    }
    (void)fprintf(file, "{\"dtype\":\"%s\",\"shape\":", samebits_onnx_type_name(all[i].type));
    print_shape(file, &all[i]);
    (void)fprintf(file, ",\"hash\":\"%016" PRIx64 "\",\"weight\":%s}", samebits_onnx_hash(&all[i]),
                  is_weight && is_weight[i] ? "true" : "false");
  }
}

static int put_step(void *file, const samebits_onnx_step *step) {
  (void)fputs("{\"name\":", file);
  put_string(file, step->name);
  (void)fputs(",\"op\":", file);
  put_string(file, step->op);
  (void)fputs(",\"inputs\":[", file);
  put_tensors(file, step->inputs, step->input_count, step->is_weight);
  (void)fputs("],\"outputs\":[", file);
  put_tensors(file, step->outputs, step->output_count, NULL);
  (void)fputs("]}\n", file);
  return 0;
}

tensors run_traced(const session *self, const tensors *inputs, const char *path) {
  FILE *file = create_file(path);
  (void)fprintf(file, "{\"format\":%d,\"order\":\"%s\"}\n", TRACE_FORMAT, samebits_order());
  const tensors outputs = run_model(self, inputs, put_step, file);
  close_file(file, path);
  return outputs;
}
