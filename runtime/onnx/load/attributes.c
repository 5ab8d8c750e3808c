#include "onnx/load/loader.h"

enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_KIND = 20 };

ox_attribute ox_parse_attribute(ox_loader *loader, ox_span message) {
  const char *name = ox_get_text(loader, message, ATTRIBUTE_NAME);
  const uint64_t kind = ox_get(loader, message, ATTRIBUTE_KIND).value;
  OX_SUPPORT(loader->run, kind >= OX_REAL && kind <= OX_TEXTS && kind != OX_GRAPH,
             "attribute %.100s has type %llu, which is not supported", name,
             (unsigned long long)kind);
  const unsigned field = (unsigned)kind + 1; /* each kind has its own */
  const bool single = kind < OX_GRAPH;
  ox_attribute attribute = {name, (ox_attribute_kind)kind, 1, NULL};
  if (kind == OX_TENSOR) {
    ox_value *value = attribute.items = ox_new_value(loader, NULL, name);
    value->stored = message;
    value->constant = value->in_attribute = true;
    value->readers = 1;
  } else if (kind == OX_TEXT || kind == OX_TEXTS) {
    attribute.count = single ? 1 : ox_count_fields(loader, message, field);
    const char **texts = attribute.items = ox_own(loader, attribute.count + 1, sizeof *texts);
    size_t i = 0;
    texts[0] = "";
    OX_EACH(loader, text, message, field) {
      texts[single ? 0 : ox_min(i++, attribute.count)] = ox_text(loader, text.span);
    }
  } else {
    const size_t wire_bytes = kind == OX_REAL || kind == OX_REALS ? sizeof(float) : 0;
    const size_t bytes = wire_bytes ? wire_bytes : sizeof(int64_t);
    attribute.count = single ? 1 : ox_get_numbers(loader, message, field, wire_bytes, NULL, 0, 0);
    attribute.items = ox_own(loader, attribute.count, bytes);
    ox_get_numbers(loader, message, field, wire_bytes, attribute.items, bytes, attribute.count);
  }
  return attribute;
}
