#include "onnx/load/loader.h"

enum { INFO_NAME = 1, INFO_TYPE = 2 };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_MAP = 5, TYPE_SPARSE = 8, TYPE_OPTIONAL = 9 };
enum { TENSOR_ELEMENT = 1, TENSOR_SHAPE = 2, SHAPE_SIZE = 1, SIZE_VALUE = 1, SIZE_SYMBOL = 2 };

samebits_onnx_port ox_parse_port(ox_loader *loader, ox_span value_info, bool is_inner) {
  static const char *const others[] = {[TYPE_SEQUENCE] = "a sequence",
                                       [TYPE_MAP] = "a map",
                                       [TYPE_SPARSE] = "a sparse tensor",
                                       [TYPE_OPTIONAL] = "an optional"};
  samebits_onnx_port port = {.name = ox_get_text(loader, value_info, INFO_NAME), .rank = -1};
  const ox_span type = ox_get(loader, value_info, INFO_TYPE).span;
  for (unsigned i = 0; i < OX_COUNT(others); i++) {
    if (others[i] && !(is_inner && i == TYPE_SEQUENCE) && ox_get(loader, type, i).number) {
      ox_refuse(loader, others[i], "'%.200s' is %s", port.name, others[i]);
    }
  }

  const ox_span tensor = ox_get(loader, type, TYPE_TENSOR).span;
  const uint64_t element = ox_get(loader, tensor, TENSOR_ELEMENT).value;
  port.type = (size_t)element;
  if (element > UINT8_MAX || (element && !samebits_onnx_type_bytes(port.type))) {
    const char *name = ox_name_of_number(element);
    ox_refuse(loader, name, "'%.200s' has type %s", port.name, name);
  }

  const ox_field shape = ox_get(loader, tensor, TENSOR_SHAPE);
  port.rank = shape.number ? 0 : -1;
  OX_EACH(loader, size, shape.span, SHAPE_SIZE) {
    OX_SUPPORT(loader->run, port.rank < OX_MAX_RANK, "'%.200s' has a rank above the limit of %d",
               port.name, OX_MAX_RANK);
    const ox_field value = ox_get(loader, size.span, SIZE_VALUE);
    const char *symbol = ox_get_text(loader, size.span, SIZE_SYMBOL);
    port.shape[port.rank] = value.number && value.value <= INT64_MAX ? (int64_t)value.value : -1;
    port.symbols[port.rank++] = *symbol ? symbol : NULL;
  }
  return port;
}
