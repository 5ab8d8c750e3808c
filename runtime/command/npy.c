/* NumPy's format for one array: a magic string, a Python dictionary as text, and the elements. */
#include <stdlib.h>
#include <string.h>

#include "command.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, LENGTH_AT = 8 };

/* NumPy has no bfloat16 of its own, and saves that of ml_dtypes as two bytes of no type. */
static const char codes[][3] = {
    [SAMEBITS_ONNX_FLOAT16] = "f2", [SAMEBITS_ONNX_FLOAT32] = "f4", [SAMEBITS_ONNX_FLOAT64] = "f8",
    [SAMEBITS_ONNX_INT8] = "i1",    [SAMEBITS_ONNX_INT16] = "i2",   [SAMEBITS_ONNX_INT32] = "i4",
    [SAMEBITS_ONNX_INT64] = "i8",   [SAMEBITS_ONNX_UINT8] = "u1",   [SAMEBITS_ONNX_UINT16] = "u2",
    [SAMEBITS_ONNX_UINT32] = "u4",  [SAMEBITS_ONNX_UINT64] = "u8",  [SAMEBITS_ONNX_BOOL] = "b1",
    [SAMEBITS_ONNX_BFLOAT16] = "V2"};

static const char *entry(const char *header, const char *key, const char *path) {
  const char *at = strstr(header, key);
  if (!at) {
    fail("%s has no %s in its header", path, key);
  }
  at += strlen(key);
  return at + strspn(at, ": ");
}

static size_t type_of(const char *description, const char *path) {
  char code[4] = "";
  if (sscanf(description, "'%*1[<>|]%3[^']", code) == 1) {
    for (size_t type = 0; type < sizeof codes / sizeof *codes; type++) {
      if (strcmp(code, codes[type]) == 0) {
        return type;
      }
    }
  }
  fail("%s has the dtype %.*s, which is not supported", path, (int)strcspn(description, ","),
       description);
}

/* Returns the bytes of the elements, or SIZE_MAX if they are more than that. */
static size_t read_shape(const char *text, tensor *t, const char *path) {
  size_t size = samebits_onnx_type_bytes(t->type);
  for (text += *text == '('; *text != ')'; t->rank++) {
    if (*text < '0' || *text > '9' || t->rank == SAMEBITS_MAX_RANK) {
      fail("the shape in %s is damaged, or has more than %d axes", path, SAMEBITS_MAX_RANK);
    }
    char *end = NULL;
    const unsigned long long length = strtoull(text, &end, 10);
    t->shape[t->rank] = length < SIZE_MAX ? (size_t)length : SIZE_MAX;
    size = length && size > SIZE_MAX / length ? SIZE_MAX : size * (size_t)length;
    text = end + strspn(end, ", ");
  }
  return size;
}

static size_t column_major_place(const tensor *t, size_t row_major) {
  size_t place = 0;
  for (size_t axis = t->rank; axis--; row_major /= t->shape[axis]) {
    place = place * t->shape[axis] + row_major % t->shape[axis];
  }
  return place;
}

static void read_elements(const tensor *t, const uint8_t *from, bool swapped, bool column_major) {
  const size_t width = samebits_onnx_type_bytes(t->type), count = element_count(t);
  uint8_t *to = t->data;
  for (size_t i = 0; i < count; i++) {
    const uint8_t *element = from + width * (column_major ? column_major_place(t, i) : i);
    for (size_t byte = 0; byte < width; byte++) {
      *to++ = element[swapped ? width - 1 - byte : byte];
    }
  }
}

void append_npy(tensors *list, const char *name, bytes file, const char *path) {
  if (file.size < LENGTH_AT + 4 || memcmp(file.data, MAGIC, MAGIC_BYTES) != 0) {
    fail("%s is not a .npy or .npz file", path);
  }
  const size_t start = LENGTH_AT + (file.data[MAGIC_BYTES] == 1 ? 2 : 4);
  const size_t length = (size_t)little_endian(file.data + LENGTH_AT, start - LENGTH_AT);
  if (length > file.size - start) {
    fail("%s is cut short", path);
  }
  char *header = copy_of(file.data + start, length);
  const char *description = entry(header, "'descr'", path);
  tensor t = {.name = name, .type = type_of(description, path)};
  if (read_shape(entry(header, "'shape'", path), &t, path) != file.size - start - length) {
    fail("%s has %zu bytes of elements, which does not suit its shape", path,
         file.size - start - length);
  }
  read_elements(append_copy(list, &t), file.data + start + length, description[1] == '>',
                *entry(header, "'fortran_order'", path) == 'T');
  free(header);
}

bytes as_npy(const tensor *t) {
  enum { START = LENGTH_AT + 2, HEADER_BYTES = 256 }; /* room for eight sizes of 20 digits */
  const bytes file = {copy_of(NULL, HEADER_BYTES + byte_count(t)), HEADER_BYTES + byte_count(t)};
  char *text = (char *)file.data;
  int used = snprintf(text, HEADER_BYTES, MAGIC "%c%c%c%c{'descr': '<%s', 'shape': (", 1, 0,
                      HEADER_BYTES - START, 0, codes[t->type]);
  for (size_t axis = 0; axis < t->rank; axis++) {
    used += snprintf(text + used, (size_t)(HEADER_BYTES - used), "%zu,", t->shape[axis]);
  }
  (void)snprintf(text + used, (size_t)(HEADER_BYTES - used) + 1, "%-*s\n", HEADER_BYTES - used - 1,
                 "), 'fortran_order': False}");
  memcpy(file.data + HEADER_BYTES, t->data, byte_count(t));
  return file;
}
