/* Router: the PyTorch mode's __torch_function__. Every call of PyTorch from Python comes here, and
 * a handler in Python would cost more than most of them do. samebits/torch/_routes.py has its
 * tables.
 *
 * A function's route is a rule, and what to call if the arguments meet it: None for the function
 * itself. That runs with the mode off the dispatch stack, and may decline by giving NotImplemented.
 * A call that its route does not serve goes to the subclass's `in_general`. */
#include "converted.h"
#include "shared.h"
#include "tensor.h"

/* The parts of a rule. Every one asks for arguments of the plain types, and no `out`. */
enum {
  AS_WRITTEN = 1,
  UNQUANTISED = 1 << 1,
  KEEPS_FLOATS = 1 << 2, /* the result is dropped if it is of integers and the input is not */
  ROUNDED_ONCE = 1 << 3, /* two operands, on which PyTorch computes as the mode does */
  ON_CPU = 1 << 4,
  FLOAT32 = 1 << 5,        /* CPU tensors of that or bool, whose operation nothing else must see */
  WIDENED = 1 << 6,        /* or small ones of one 16-bit dtype, and the result is rounded */
  BUT_THE_SECOND = 1 << 7, /* which is passed as it is */
  ADDS = 1 << 8, /* these three say what it computes, so that threads can share a large call */
  MULTIPLIES = 1 << 9,
  IN_PLACE = 1 << 10
};

/* clang-format off */
#define EACH_PART(X) \
  X(AS_WRITTEN) X(UNQUANTISED) X(KEEPS_FLOATS) X(ROUNDED_ONCE) X(ON_CPU) X(FLOAT32) X(WIDENED) \
  X(BUT_THE_SECOND) X(ADDS) X(MULTIPLIES) X(IN_PLACE)
#define EACH_NAME(X) \
  X(mode) X(unsettled) X(settle) X(pad_invariant) X(in_general) X(out) X(context) X(handle) \
  X(MOST) X(_current_level)
/* clang-format on */

/* The arguments, a list among them, and one more level, as in an index. */
enum { MOST_NESTING = 3 };

enum {
  TABLES, /* of routes, indexed by the mode's pad_invariant */
  PLAIN_TYPES,
  DTYPE_TYPE,
  WATCHERS,   /* functions that say whether something must see each operation */
  REFUSALS,   /* the exceptions by which a kernel may decline; `in_general` will meet them again */
  FORWARD_AD, /* three modules */
  PIECES,
  SETTINGS,
  DEPTH, /* of the dispatch stack */
  POP,
  PUSH,
  GIVEN_COUNT
};
static PyObject *given[GIVEN_COUNT];

#define DECLARE(name) PyObject *name;
static struct { EACH_NAME(DECLARE) } names;

typedef struct {
  PyObject base;
  int running;
} router;

/* ---- What a call's arguments are */

typedef struct {
  bool looks;      /* at the tensors, which a rule may not need */
  bool for_kernel; /* so gradients matter */
  bool has_dtype;  /* among the arguments */
  bool on_cpu, on_cpu_or_gpu, has_axes;
  unsigned dtypes; /* a bit for each */
  size_t tensors, first_dtype, largest;
  PyObject *unwidened;
} survey;

static bool look_at_tensor(survey *found, PyObject *tensor) {
  glance seen;
  if (!glance_at_tensor(tensor, &seen) || (found->for_kernel && !tracks_no_gradient(tensor))) {
    return false;
  }
  found->first_dtype = found->tensors++ ? found->first_dtype : seen.dtype;
  found->dtypes |= 1U << seen.dtype;
  found->on_cpu &= seen.on_cpu;
  found->on_cpu_or_gpu &= seen.on_cpu || seen.on_gpu;
  found->has_axes &= seen.rank > 0; /* one without may stand for a number */
  if (tensor != found->unwidened && seen.count > found->largest) {
    found->largest = seen.count;
  }
  return true;
}

/* Whether it has only the plain types. */
/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it. */
static bool look_at(survey *found, PyObject *value, int levels) {
  if (is_plain_tensor(value)) {
    return !found->looks || look_at_tensor(found, value);
  }
  const bool is_tuple = PyTuple_CheckExact(value);
  bool plain = levels > 0;
  if (is_tuple || PyList_CheckExact(value)) {
    const Py_ssize_t count = is_tuple ? PyTuple_Size(value) : PyList_Size(value);
    for (Py_ssize_t i = 0; plain && i < count; i++) {
      plain = look_at(found, (is_tuple ? PyTuple_GetItem : PyList_GetItem)(value, i), levels - 1);
    }
    return plain;
  }
  if (PyDict_CheckExact(value)) {
    PyObject *item = NULL;
    for (Py_ssize_t position = 0; plain && PyDict_Next(value, &position, NULL, &item);) {
      plain = look_at(found, item, levels - 1);
    }
    return plain;
  }
  PyObject *type = (PyObject *)Py_TYPE(value);
  found->has_dtype |= type == given[DTYPE_TYPE];
  return PySet_Contains(given[PLAIN_TYPES], type) == 1;
}

/* ---- Rules */

typedef struct {
  PyObject *function, *args, *kwargs; /* kwargs may be NULL */
  long rule;
  survey found;
  bool widens, shares;
  PyObject *context; /* for those two */
} call;

static const unsigned short_types = 1U << SAMEBITS_BFLOAT16 | 1U << SAMEBITS_FLOAT16;

/* Takes over the reference to `number`, which is NULL after an error. That gives -1. */
static Py_ssize_t as_integer(PyObject *number) {
  const Py_ssize_t value = number ? PyLong_AsSsize_t(number) : -1;
  Py_XDECREF(number);
  return value;
}

/* PyTorch's arithmetic on two 16-bit tensors is in float32 too, but not that with a number. */
static bool is_rounded_once(const call *self) {
  const survey *found = &self->found;
  const bool alike = found->tensors == 2 && found->dtypes == 1U << found->first_dtype;
  return PyTuple_Size(self->args) == 2 && !self->kwargs && found->tensors > 0 &&
         found->on_cpu_or_gpu && !(found->dtypes >> OTHER_DTYPE) &&
         (alike || !(found->dtypes & short_types));
}

static bool is_unwatched(void) {
  bool unwatched = as_integer(PyObject_GetAttr(given[FORWARD_AD], names._current_level)) < 0;
  for (Py_ssize_t i = 0; unwatched && i < PyTuple_Size(given[WATCHERS]); i++) {
    unwatched = is_false(PyObject_CallNoArgs(PyTuple_GetItem(given[WATCHERS], i)));
  }
  return unwatched;
}

static bool find_context(call *self) {
  PyObject *context = PyObject_GetAttr(given[SETTINGS], names.context);
  self->context = context ? PyObject_GetAttr(context, names.handle) : NULL;
  Py_XDECREF(context);
  return self->context != NULL;
}

static bool suits_kernel(call *self) {
  const survey *found = &self->found;
  const unsigned floats = found->dtypes & ~(1U << BOOL_DTYPE);
  if (floats != 1U << found->first_dtype || !found->on_cpu || !found->has_axes || !is_unwatched()) {
    return false;
  }
  if (!(floats & short_types)) {
    return found->first_dtype == SAMEBITS_FLOAT32;
  }
  self->widens =
      self->rule & WIDENED && !found->has_dtype &&
      (Py_ssize_t)found->largest <= as_integer(PyObject_GetAttr(given[PIECES], names.MOST)) &&
      find_context(self);
  return self->widens;
}

static bool meets_rule(call *self, Py_ssize_t dispatch_modes) {
  const long rule = self->rule;
  const bool keeps_second = rule & BUT_THE_SECOND && PyTuple_Size(self->args) > 1;
  self->found = (survey){.looks = rule != AS_WRITTEN,
                         .for_kernel = !(rule & ROUNDED_ONCE) && rule & FLOAT32,
                         .on_cpu = true,
                         .on_cpu_or_gpu = true,
                         .has_axes = true,
                         .unwidened = keeps_second ? PyTuple_GetItem(self->args, 1) : NULL};
  if (!rule || (self->kwargs && PyDict_Contains(self->kwargs, names.out)) ||
      !look_at(&self->found, self->args, MOST_NESTING) ||
      (self->kwargs && !look_at(&self->found, self->kwargs, MOST_NESTING)) ||
      (rule & ON_CPU && !self->found.on_cpu)) {
    return false;
  }
  if (rule & ROUNDED_ONCE) { /* otherwise only a 16-bit tensor and a number are served */
    if (is_rounded_once(self)) {
      self->shares = rule & (ADDS | MULTIPLIES) && self->found.largest >= LEAST_SHARED_ELEMENTS &&
                     dispatch_modes == 1 && is_unwatched() && find_context(self);
      return true;
    }
    if (self->kwargs || PyTuple_Size(self->args) != 2 || self->found.tensors != 1) {
      return false;
    }
  }
  return rule & FLOAT32 ? dispatch_modes == 1 && suits_kernel(self) : !(rule & ROUNDED_ONCE);
}

/* ---- Running a route. Each of these gives NotImplemented to decline. */

/* NULL, with no exception, if it cannot be. */
static PyObject *widened(const call *self, PyObject *value) {
  glance seen;
  const bool is_short = is_plain_tensor(value) && glance_at_tensor(value, &seen) &&
                        seen.dtype == self->found.first_dtype;
  return is_short ? converted(context_of(self->context), value, SAMEBITS_FLOAT32)
                  : Py_NewRef(value);
}

static bool widen_arguments(const call *self, PyObject *args, PyObject *kwargs) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(args); i++) {
    PyObject *value = PyTuple_GetItem(self->args, i);
    value = i == 1 && self->found.unwidened ? Py_NewRef(value) : widened(self, value);
    if (!value || PyTuple_SetItem(args, i, value) != 0) {
      return false;
    }
  }
  PyObject *name = NULL, *value = NULL;
  bool done = true;
  for (Py_ssize_t at = 0; done && kwargs && PyDict_Next(self->kwargs, &at, &name, &value);) {
    PyObject *wide = widened(self, value);
    done = wide && PyDict_SetItem(kwargs, name, wide) == 0;
    Py_XDECREF(wide);
  }
  return done;
}

/* A kernel that works in place gives back its first argument. */
static PyObject *rounded(const call *self, PyObject *result, PyObject *wide_first) {
  samebits_context *context = context_of(self->context);
  if (result != wide_first) {
    return converted(context, result, self->found.first_dtype);
  }
  PyObject *first = PyTuple_GetItem(self->args, 0);
  return announce_write(first) && convert_into(context, result, first) ? Py_NewRef(first) : NULL;
}

static PyObject *call_widened(const call *self) {
  PyObject *args = PyTuple_New(PyTuple_Size(self->args));
  PyObject *kwargs = args && self->kwargs ? PyDict_New() : NULL;
  const bool ready =
      !PyErr_Occurred() && PyTuple_Size(args) > 0 && widen_arguments(self, args, kwargs);
  PyObject *wide = ready ? PyObject_Call(self->function, args, kwargs) : NULL;
  PyObject *result = wide ? rounded(self, wide, PyTuple_GetItem(args, 0)) : NULL;
  Py_XDECREF(wide);
  Py_XDECREF(args);
  Py_XDECREF(kwargs);
  return result || PyErr_Occurred() ? result : Py_NewRef(Py_NotImplemented);
}

static bool holds_integers(size_t dtype) {
  return !((short_types | 1U << SAMEBITS_FLOAT32 | 1U << SAMEBITS_FLOAT64) >> dtype & 1);
}

static bool loses_floats(const call *self, PyObject *result) {
  const size_t before = self->found.first_dtype;
  glance after;
  return (!holds_integers(before) || before == OTHER_DTYPE) &&
         !(is_plain_tensor(result) && glance_at_tensor(result, &after) &&
           (!holds_integers(after.dtype) || after.dtype == BOOL_DTYPE));
}

static PyObject *run(const call *self) {
  PyObject *result =
      self->shares
          ? combined(context_of(self->context), PyTuple_GetItem(self->args, 0),
                     PyTuple_GetItem(self->args, 1), self->rule & MULTIPLIES, self->rule & IN_PLACE)
          : NULL;
  if (result || PyErr_Occurred()) {
    return result;
  }
  result =
      self->widens ? call_widened(self) : PyObject_Call(self->function, self->args, self->kwargs);
  if (result ? self->rule & KEEPS_FLOATS && loses_floats(self, result)
             : self->found.for_kernel && PyErr_ExceptionMatches(given[REFUSALS])) {
    PyErr_Clear();
    Py_XDECREF(result);
    return Py_NewRef(Py_NotImplemented);
  }
  return result;
}

/* If the mode is the innermost. Nothing can come between the pop and its push. */
static PyObject *run_without(PyObject *mode, const call *self) {
  PyObject *innermost = PyObject_CallNoArgs(given[POP]);
  if (!innermost) {
    return NULL;
  }
  PyObject *result = innermost == mode ? run(self) : Py_NewRef(Py_NotImplemented);
  PyObject *type = NULL, *error = NULL, *traceback = NULL;
  PyErr_Fetch(&type, &error, &traceback);
  PyObject *pushed = PyObject_CallFunctionObjArgs(given[PUSH], innermost, NULL);
  Py_DECREF(innermost);
  if (!pushed) { /* the mode is now off, which matters more than how the call went */
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    Py_XDECREF(result);
    return NULL;
  }
  Py_DECREF(pushed);
  PyErr_Restore(type, error, traceback);
  return result;
}

static PyObject *run_route(PyObject *mode, PyObject *route, call *self) {
  PyObject *instead = PyTuple_GetItem(route, 1);
  self->function = instead == Py_None ? self->function : instead;
  self->rule = PyLong_AsLong(PyTuple_GetItem(route, 0));
  const Py_ssize_t dispatch_modes = as_integer(PyObject_CallNoArgs(given[DEPTH]));
  const bool serves = dispatch_modes > 0 && meets_rule(self, dispatch_modes);
  PyObject *result = PyErr_Occurred() ? NULL
                     : serves         ? run_without(mode, self)
                                      : Py_NewRef(Py_NotImplemented);
  Py_XDECREF(self->context);
  return result;
}

static bool flushes_subnormals(void) {
  const volatile double tiny = 0x1p-1074, one = 1;
  return tiny * one == 0;
}

static PyObject *handle(PyObject *self, PyObject *mode, PyObject *types, call *asked) {
  PyObject *function = asked->function, *route = NULL;
  const bool is_on = is_false(PyObject_GetAttr(mode, names.unsettled)) ||
                     !is_false(PyObject_CallMethodObjArgs(mode, names.settle, NULL));
  if (is_on && !PyErr_Occurred()) {
    const bool pad_invariant = !is_false(PyObject_GetAttr(mode, names.pad_invariant));
    route = PyDict_GetItemWithError(PyTuple_GetItem(given[TABLES], pad_invariant), function);
  }
  if (!route) {
    return PyErr_Occurred() ? NULL : PyObject_Call(function, asked->args, asked->kwargs);
  }
  PyObject *result =
      flushes_subnormals() ? Py_NewRef(Py_NotImplemented) : run_route(mode, route, asked);
  if (result != Py_NotImplemented) {
    return result;
  }
  Py_DECREF(result);
  return PyObject_CallMethodObjArgs(self, names.in_general, function, types, asked->args,
                                    asked->kwargs ? asked->kwargs : Py_None, NULL);
}

static PyObject *torch_function(PyObject *self, PyObject *const *args, Py_ssize_t count) {
  if (count < 2 || count > 4 || !given[TABLES]) {
    PyErr_SetString(PyExc_TypeError, "expected a function, types, args and kwargs");
    return NULL;
  }
  const bool has_kwargs = count > 3 && PyDict_Check(args[3]) && PyDict_Size(args[3]) > 0;
  call asked = {.function = args[0],
                .args = count > 2 ? PySequence_Tuple(args[2]) : PyTuple_New(0),
                .kwargs = has_kwargs ? args[3] : NULL};
  PyObject *mode = asked.args ? PyObject_GetAttr(self, names.mode) : NULL;
  ((router *)self)->running++;
  PyObject *result = mode ? handle(self, mode, args[1], &asked) : NULL;
  ((router *)self)->running--;
  Py_XDECREF(mode);
  Py_XDECREF(asked.args);
  return result;
}

static PyObject *is_running(PyObject *self, PyObject *Py_UNUSED(args)) {
  return PyBool_FromLong(((router *)self)->running);
}

/* The references are kept for good. */
PyObject *py_set_routes(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  if (!has_arguments(count, GIVEN_COUNT)) {
    return NULL;
  }
  for (int i = 0; i < GIVEN_COUNT; i++) {
    given[i] = Py_NewRef(args[i]);
  }
  return Py_NewRef(Py_None);
}

bool add_router_type(PyObject *module) {
  static PyMethodDef methods[] = {{"__torch_function__", FAST(torch_function), NULL},
                                  {"is_running", is_running, METH_NOARGS, NULL},
                                  {NULL, NULL, 0, NULL}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {0, NULL}};
  static PyType_Spec spec = {"samebits._native.Router", sizeof(router), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
#define INTERN(name) names.name = PyUnicode_InternFromString(#name);
  EACH_NAME(INTERN)
  bool added = !PyErr_Occurred() && add_type(module, &spec);
#define EXPORT(name) added = added && PyModule_AddIntConstant(module, #name, name) == 0;
  EACH_PART(EXPORT)
  return added;
}
