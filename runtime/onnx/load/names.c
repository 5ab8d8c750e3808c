#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "onnx/load/loader.h"

struct ox_symbol {
  struct ox_symbol *next;
  size_t scope;
  uint64_t hash;
  const char *name;
  void *meaning;
};

void **ox_symbol(ox_loader *loader, size_t scope, const char *name, bool add) {
  const size_t length = strlen(name);
  const samebits_onnx_tensor bytes = {NULL, (void *)name, OX_UINT8, 1, {length}};
  const uint64_t hash = samebits_onnx_hash(&bytes);
  struct ox_symbol **link = &loader->symbols[(hash + scope * 7919) % OX_SYMBOL_BUCKETS];
  for (ox_spend(loader, length / 8); *link; link = &(*link)->next) {
    ox_spend(loader, 1);
    if ((*link)->scope == scope && (*link)->hash == hash && strcmp((*link)->name, name) == 0) {
      return &(*link)->meaning;
    }
  }
  if (!add) {
    return NULL;
  }
  *link = ox_own(loader, 1, sizeof **link);
  **link = (struct ox_symbol){NULL, scope, hash, name, NULL};
  return &(*link)->meaning;
}

ox_value *ox_new_value(ox_loader *loader, const ox_graph *graph, const char *name) {
  OX_SUPPORT(loader->run, loader->values < OX_MAX_VALUES,
             "the model has more than the limit of %d tensors", OX_MAX_VALUES);
  ox_value *value = ox_own(loader, 1, sizeof *value);
  *value = (ox_value){.name = name, .slot = loader->values++, .graph = graph};
  return value;
}

void ox_refuse(ox_loader *loader, const char *kind, const char *format, ...) {
  const size_t length = strlen(loader->refusals);
  const size_t room = sizeof loader->refusals - length;
  loader->refused++;
  if (room < 512 || (room < sizeof loader->refusals / 2 && strstr(loader->refusals, kind))) {
    loader->unlisted++;
    return;
  }
  va_list arguments;
  va_start(arguments, format);
  memcpy(loader->refusals + length, "\n  ", 4);
  vsnprintf(loader->refusals + length + 3, room - 3, format, arguments);
  va_end(arguments);
}
