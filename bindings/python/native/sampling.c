#include "call.h"
#include "options.h"

/* _sampling.py makes the dense int64 vectors on the logits' device, and passes their addresses. */
enum { CONTEXT, LOGITS, SEEDS, STEPS, TOKENS, TEMPERATURE, TOP_K, TOP_P, ARGUMENT_COUNT };

static bool read_vector(PyObject *address, size_t rows, samebits_tensor *vector) {
  *vector = (samebits_tensor){PyLong_AsVoidPtr(address), SAMEBITS_INT64, 1, {rows}, {1}};
  return !PyErr_Occurred();
}

static bool draw(call *self, PyObject *const *args) {
  operand *given = &self->inputs[0];
  if (given->view.ndim != 2) {
    return shape_error(given, NULL, "sample needs logits [rows, tokens]");
  }
  const size_t rows = size_along(given, 0);
  samebits_tensor logits, seeds, steps, tokens;
  samebits_sample_desc desc = {
      .size = sizeof desc, .logits = &logits, .seeds = &seeds, .steps = &steps, .out = &tokens};
  if (!(read_float("temperature", args[TEMPERATURE], &desc.temperature) &&
        read_float("top_p", args[TOP_P], &desc.top_p) &&
        read_size("top_k", args[TOP_K], 0, &desc.top_k) && read_vector(args[SEEDS], rows, &seeds) &&
        read_vector(args[STEPS], rows, &steps) && read_vector(args[TOKENS], rows, &tokens) &&
        (given->addressable || copy_distinct(given, 1)) &&
        (!given->on_gpu || enter_gpu(&self->device, given->gpu_index)))) {
    return false;
  }
  logits = (samebits_tensor){
      .data = given->view.buf,
      .dtype = SAMEBITS_FLOAT32,
      .rank = 2,
      .shape = {rows, size_along(given, 1)},
      .strides = {(ptrdiff_t)step_along(given, 0), (ptrdiff_t)step_along(given, 1)},
  };
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = RUN(&self->device, sample, &desc));
  return ran(&self->device, status);
}

PyObject *py_sample(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {.inputs = {{.name = "logits"}}};
  const bool drawn = has_arguments(count, ARGUMENT_COUNT) &&
                     begin_call(&self, args[CONTEXT], args[LOGITS], Py_None) && draw(&self, args);
  end_call(&self, false); /* there is no result to deliver */
  return drawn ? Py_NewRef(Py_None) : NULL;
}
