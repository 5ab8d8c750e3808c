/* Reads a TensorProto's data: from the model, from the caller's files or from the model's folder.
 */
#include <stdlib.h>
#include <string.h>

#include "onnx/load/loader.h"

enum { SIZES = 1, TYPE = 2, FLOATS = 4, INT32S = 5, INT64S = 7, RAW = 9, DOUBLES = 10 };
enum { UINT64S = 11, EXTERNAL = 13, IS_EXTERNAL = 14, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { ATTRIBUTE_TENSOR = 5, ATTRIBUTE_KIND = 20 };

/* Of the path's folder, with its last separator. */
static size_t folder_length(const char *path) {
  size_t length = strlen(path);
  while (length && !ox_is_separator(path[length - 1])) {
    length--;
  }
  return length;
}

static const char *beside_model(ox_run *run, const char *name) {
  const char *model = run->loader->desc->path;
  const size_t length = folder_length(model);
  char *path = ox_temporary(run, length + strlen(name) + 1, 1);
  memcpy(path + length, name, strlen(name) + 1);
  return memcpy(path, model, length);
}

static bool is_under(const char *path, const char *folder, size_t length) {
  return length && strncmp(path, folder, length) == 0 &&
         (ox_is_separator(path[length]) || ox_is_separator(folder[length - 1]));
}

/* A download cache makes the model and its data symbolic links into one other folder. So with links
 * resolved, the data may be under the folder of the path as given, or under the model's real one.
 */
static uint64_t open_external(ox_loader *loader, const char *location) {
  ox_run *run = loader->run;
  OX_REQUIRE(run, loader->desc->path,
             "the model is loaded from bytes, and its external data "
             "'%.200s' was not given with it",
             location);
  bool inside = !ox_is_separator(*location) && !strchr(location, ':');
  for (const char *c = location; *c; c++) {
    inside &= !((c == location || ox_is_separator(c[-1])) && c[0] == '.' && c[1] == '.' &&
                (!c[2] || ox_is_separator(c[2])));
  }
  const char *path = beside_model(run, location);
  const char *here = beside_model(run, ".");
  char *target = inside ? ox_real_path(path) : NULL;
  uint64_t bytes = 0;
  if (target) {
    char *folder = ox_real_path(here);
    char *model = ox_real_path(loader->desc->path);
    inside = (folder && is_under(target, folder, strlen(folder))) ||
             (model && is_under(target, model, folder_length(model)));
    loader->external_file = inside ? ox_open_file(target, &bytes) : NULL;
    free(folder);
    free(model);
    free(target);
  }
  OX_REQUIRE(run, inside, "external data '%.200s' is outside the model's folder", location);
  OX_REQUIRE(run, loader->external_file, "cannot open external data '%.500s'", path);
  return bytes;
}

static const char *get_entry(ox_loader *loader, ox_span tensor, const char *key) {
  OX_EACH(loader, entry, tensor, EXTERNAL) {
    if (strcmp(ox_get_text(loader, entry.span, ENTRY_KEY), key) == 0) {
      return ox_get_text(loader, entry.span, ENTRY_VALUE);
    }
  }
  return "";
}

static uint64_t get_number(ox_loader *loader, ox_span tensor, const char *key) {
  const char *text = get_entry(loader, tensor, key);
  uint64_t number = 0;
  for (const char *c = text; *c; c++) {
    OX_REQUIRE(loader->run, *c >= '0' && *c <= '9' && c - text < 18,
               "external data has %s '%.100s', which is not a size", key, text);
    number = number * 10 + (uint64_t)(*c - '0');
  }
  return number;
}

static ox_tensor read_external(ox_loader *loader, ox_span tensor, ox_tensor x, const char *name) {
  ox_run *run = loader->run;
  const char *location = get_entry(loader, tensor, "location");
  const uint64_t offset = get_number(loader, tensor, "offset");
  const uint64_t length = get_number(loader, tensor, "length");
  const uint64_t bytes = (uint64_t)ox_count(x) * ox_bytes(x.type);
  OX_REQUIRE(run, !length || length == bytes,
             "'%.200s' is %s, but its external data has %llu bytes", name, ox_describe(run, x),
             (unsigned long long)length);
  const samebits_onnx_file *given = NULL;
  for (size_t i = 0; i < loader->desc->file_count; i++) {
    const samebits_onnx_file *file = &loader->desc->files[i];
    OX_REQUIRE(run, file->name && (file->data || !file->bytes), "files[%zu] has a NULL", i);
    given = strcmp(file->name, location) == 0 ? file : given;
  }
  const uint64_t available = given ? given->bytes : open_external(loader, location);
  OX_REQUIRE(run, offset + bytes <= available,
             "external data '%.200s' has %llu bytes, too few for '%.200s': it may be truncated, or "
             "a Git LFS pointer",
             location, (unsigned long long)available, name);
  x = ox_new(run, x.type, x.rank, x.shape);
  if (given && bytes) {
    memcpy(x.data, (const char *)given->data + offset, (size_t)bytes);
  }
  OX_REQUIRE(run, given || ox_read_file(loader->external_file, offset, x.data, (size_t)bytes),
             "cannot read external data '%.200s'", location);
  ox_close_file(loader->external_file);
  loader->external_file = NULL;
  return x;
}

static ox_tensor read_internal(ox_loader *loader, ox_span tensor, ox_tensor x, const char *name) {
  const size_t bytes = ox_bytes(x.type);
  const size_t wire_bytes = x.type == OX_FLOAT32 || x.type == OX_FLOAT64 ? bytes : 0;
  const unsigned field = x.type == OX_FLOAT32                         ? FLOATS
                         : x.type == OX_FLOAT64                       ? DOUBLES
                         : x.type == OX_INT64                         ? INT64S
                         : x.type == OX_UINT32 || x.type == OX_UINT64 ? UINT64S
                                                                      : INT32S;
  const ox_span raw = ox_get(loader, tensor, RAW).span;
  const uint64_t held = raw.at < raw.end ? raw.end - raw.at
                                         : (uint64_t)bytes * ox_get_numbers(loader, tensor, field,
                                                                            wire_bytes, NULL, 0, 0);
  OX_REQUIRE(loader->run, held == (uint64_t)ox_count(x) * bytes,
             "'%.200s' is %s, but holds %llu bytes", name, ox_describe(loader->run, x),
             (unsigned long long)held);
  ox_spend(loader, raw.end - raw.at);
  x = ox_new(loader->run, x.type, x.rank, x.shape);
  if (raw.at < raw.end) {
    ox_read_span(loader, raw, x.data);
  } else {
    ox_get_numbers(loader, tensor, field, wire_bytes, x.data, bytes, ox_count(x));
  }
  return x;
}

static ox_tensor read_tensor(ox_loader *loader, ox_span tensor, const char *name) {
  ox_run *run = loader->run;
  int64_t sizes[OX_MAX_RANK];
  size_t shape[OX_MAX_RANK];
  const size_t count = ox_get_numbers(loader, tensor, SIZES, 0, sizes, sizeof *sizes, OX_MAX_RANK);
  const size_t rank = ox_shape_of_list(run, (ox_list){sizes, count}, shape);
  const ox_type type = ox_type_of_number(run, ox_get(loader, tensor, TYPE).value);
  ox_tensor x = ox_view(run, NULL, type, rank, shape);
  x = (ox_get(loader, tensor, IS_EXTERNAL).value ? read_external : read_internal)(loader, tensor, x,
                                                                                  name);
  return ox_from_outside(run, x);
}

static ox_tensor read_attribute(ox_loader *loader, ox_span message, const char *name) {
  if (ox_get(loader, message, ATTRIBUTE_KIND).value == OX_TENSOR) {
    return read_tensor(loader, ox_get(loader, message, ATTRIBUTE_TENSOR).span, name);
  }
  const ox_attribute numbers = ox_parse_attribute(loader, message);
  const bool real = numbers.kind == OX_REAL || numbers.kind == OX_REALS;
  OX_SUPPORT(loader->run, real || numbers.kind == OX_INT || numbers.kind == OX_INTS,
             "Constant '%.200s' has type string, which is not supported", name);
  return ox_view(loader->run, numbers.items, real ? OX_FLOAT32 : OX_INT64, numbers.kind > OX_GRAPH,
                 &numbers.count);
}

void ox_fetch(ox_loader *loader, ox_value *value) {
  if (value && value->stored.end) {
    const ox_block *mark = ox_mark(loader->run);
    const ox_tensor x =
        (value->in_attribute ? read_attribute : read_tensor)(loader, value->stored, value->name);
    value->stored.end = 0;
    loader->weight_bytes += (uint64_t)ox_count(x) * ox_bytes(x.type);
    ox_assign(loader->run->arena, value->slot, x);
    ox_release(loader->run, mark);
  }
}
