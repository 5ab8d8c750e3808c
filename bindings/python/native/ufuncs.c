/* Takes the place of NumPy's float32 loops. It needs none of NumPy's headers: the little that is
 * used of its C API has been the same in every release. */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "options.h"

typedef void ufunc_loop(char **operands, const Py_ssize_t *count, const Py_ssize_t *steps,
                        void *data);
typedef int loop_replacer(PyObject *ufunc, ufunc_loop *loop, const int *types, ufunc_loop **old);

enum { REPLACE_LOOP_BY_SIGNATURE = 30, NUMPY_FLOAT32 = 11 };
/* Values for one call of the library: few enough for the stack, and for one thread. */
enum { CHUNK = 1024 };

typedef struct {
  size_t op, inputs;
  ufunc_loop *numpys; /* NULL unless it is replaced */
} replacement;

static void copy_strided(char *to, Py_ssize_t to_step, const char *from, Py_ssize_t from_step,
                         Py_ssize_t count) {
  if (to_step == sizeof(float) && from_step == sizeof(float)) {
    memcpy(to, from, (size_t)count * sizeof(float));
    return;
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    memcpy(to + i * to_step, from + i * from_step, sizeof(float));
  }
}

/* NumPy's warnings come from these flags, which the library leaves as it found them. */
static void raise_flags(const float *x, const float *y, const float *out, Py_ssize_t count) {
  int unusual = 0;
  for (Py_ssize_t i = 0; i < count; i++) {
    unusual |= !isfinite(out[i]);
  }
  int flags = 0;
  for (Py_ssize_t i = 0; unusual && i < count; i++) {
    if (isnan(out[i]) && !isnan(x[i]) && !isnan(y[i])) {
      flags |= FE_INVALID;
    } else if (isinf(out[i]) && isfinite(x[i]) && isfinite(y[i])) {
      flags |= x[i] == 0 || fabsf(x[i]) == 1 ? FE_DIVBYZERO : FE_OVERFLOW; /* the poles */
    }
  }
  if (flags) {
    (void)feraiseexcept(flags);
  }
}

static void run_loop(const replacement *self, char **operands, Py_ssize_t count,
                     const Py_ssize_t *steps) {
  const size_t out = self->inputs;
  float values[3][CHUNK];
  /* In `reduce` and `accumulate`, each result is the next one's first operand. */
  const bool chained = out == 2 && operands[0] + steps[0] == operands[out];
  const Py_ssize_t chunk = chained ? 1 : CHUNK;
  for (Py_ssize_t done = 0; done < count; done += chunk) {
    const Py_ssize_t size = count - done < chunk ? count - done : chunk;
    for (size_t i = 0; i < out; i++) {
      copy_strided((char *)values[i], sizeof(float), operands[i] + done * steps[i], steps[i], size);
    }
    const samebits_elementwise_desc desc = {.op = self->op,
                                            .rows = 1,
                                            .columns = (size_t)size,
                                            .x = values[0],
                                            .y = out == 2 ? values[1] : NULL,
                                            .out = values[out]};
    (void)samebits_elementwise(NULL, &desc); /* which is valid, and needs no memory */
    raise_flags(values[0], values[out - 1], values[out], size);
    copy_strided(operands[out] + done * steps[out], steps[out], (char *)values[out], sizeof(float),
                 size);
  }
}

/* A loop is not told which ufunc it serves, so each slot needs a function of its own. */
/* clang-format off */
#define EACH_SLOT(X) \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) \
  X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23)
/* clang-format on */
#define NAME_LOOP(slot) loop_##slot,
#define DEFINE_LOOP(slot)                                                                          \
  static void loop_##slot(char **operands, const Py_ssize_t *count, const Py_ssize_t *steps,       \
                          void *Py_UNUSED(data)) {                                                 \
    run_loop(&replacements[slot], operands, *count, steps);                                        \
  }

enum { SLOTS = 24 };
static replacement replacements[SLOTS];
EACH_SLOT(DEFINE_LOOP)
static ufunc_loop *const loops[SLOTS] = {EACH_SLOT(NAME_LOOP)};

PyObject *py_replace_loop(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL, *ufunc = NULL, *name = NULL;
  Py_ssize_t slot = 0;
  if (!PyArg_ParseTuple(args, "OnOO", &capsule, &slot, &ufunc, &name)) {
    return NULL;
  }
  if (slot < 0 || slot >= SLOTS) {
    return PyErr_Format(PyExc_ValueError, "slot is %zd, but there are %d", slot, SLOTS);
  }
  replacement *self = &replacements[slot];
  const bool replaces = name != Py_None;
  loop_replacer **api = PyCapsule_GetPointer(capsule, NULL);
  if (!api || (replaces && !read_op("op", name, SB_UNARY | SB_BINARY, &self->op))) {
    return NULL;
  }
  if (replaces != (self->numpys != NULL)) {
    static const int types[] = {NUMPY_FLOAT32, NUMPY_FLOAT32, NUMPY_FLOAT32};
    ufunc_loop *old = NULL;
    self->inputs = sb_operations[self->op].kind == SB_BINARY ? 2 : 1;
    if (api[REPLACE_LOOP_BY_SIGNATURE](ufunc, replaces ? loops[slot] : self->numpys, types, &old)) {
      return PyErr_Format(PyExc_RuntimeError, "%R has no float32 loop to replace", ufunc);
    }
    self->numpys = replaces ? old : NULL;
  }
  Py_RETURN_NONE;
}
