#include <stdlib.h>
#include <string.h>

#include "command.h"

size_t element_count(const tensor *t) {
  size_t count = 1;
  for (size_t axis = 0; axis < t->rank; axis++) {
    count *= t->shape[axis];
  }
  return count;
}

size_t byte_count(const tensor *t) { return element_count(t) * samebits_onnx_type_bytes(t->type); }

bool same_shape(const tensor *a, const tensor *b) {
  return a->type == b->type && a->rank == b->rank &&
         memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

tensor *append_copy(tensors *list, const tensor *t) {
  tensor copy = *t;
  copy.name = copy_of(t->name, t->name ? strlen(t->name) : 0);
  copy.data = copy_of(t->data, byte_count(t));
  list->at = with_room(list->at, list->count, sizeof copy);
  list->at[list->count] = copy;
  return &list->at[list->count++];
}

void free_tensors(tensors *list) {
  for (size_t i = 0; i < list->count; i++) {
    free((char *)list->at[i].name);
    free(list->at[i].data);
  }
  free(list->at);
  *list = (tensors){0};
}

void print_shape(FILE *file, const tensor *t) {
  (void)fputc('[', file);
  for (size_t axis = 0; axis < t->rank; axis++) {
    (void)fprintf(file, "%s%zu", axis ? "," : "", t->shape[axis]);
  }
  (void)fputc(']', file);
}
