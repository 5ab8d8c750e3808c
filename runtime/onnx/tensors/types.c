#include <string.h>

#include "onnx/tensors/tensor.h"

const ox_type_facts ox_types[] = {
    {"undefined", 0, 0, false, -1},
    {"float32", 4, 23, true, SAMEBITS_FLOAT32},
    {"uint8", 1, 0, false, SAMEBITS_UINT8},
    {"int8", 1, 0, true, SAMEBITS_INT8},
    {"uint16", 2, 0, false, -1},
    {"int16", 2, 0, true, -1},
    {"int32", 4, 0, true, SAMEBITS_INT32},
    {"int64", 8, 0, true, SAMEBITS_INT64},
    {.name = "string"},
    {"bool", 1, 0, false, -1},
    {"float16", 2, 10, true, SAMEBITS_FLOAT16},
    {"float64", 8, 52, true, SAMEBITS_FLOAT64},
    {"uint32", 4, 0, false, -1},
    {"uint64", 8, 0, false, -1},
    {.name = "complex64"},
    {.name = "complex128"},
    {"bfloat16", 2, 7, true, SAMEBITS_BFLOAT16},
    {.name = "float8e4m3fn"},
    {.name = "float8e4m3fnuz"},
    {.name = "float8e5m2"},
    {.name = "float8e5m2fnuz"},
    {.name = "uint4"},
    {.name = "int4"},
    {.name = "float4e2m1"},
    {.name = "float8e8m0"},
    {.name = "uint2"},
    {.name = "int2"},
    [OX_SEQUENCE] = {.name = "a sequence", .dtype = -1},
};

size_t samebits_onnx_type_bytes(size_t type) {
  return type < OX_COUNT(ox_types) ? ox_types[type].bytes : 0;
}

const char *samebits_onnx_type_name(size_t type) {
  return samebits_onnx_type_bytes(type) ? ox_types[type].name : NULL;
}

const char *ox_name_of_number(uint64_t number) {
  return number < OX_SEQUENCE && ox_types[number].name ? ox_types[number].name : "unknown";
}

ox_type ox_type_of_number(ox_run *run, uint64_t number) {
  OX_REQUIRE(run, number, "a tensor has no type");
  OX_SUPPORT(run, number < OX_COUNT(ox_types) && ox_types[number].bytes,
             "tensors of type %s are not supported", ox_name_of_number(number));
  return (ox_type)number;
}

float ox_infinite(bool negative) {
  const uint32_t bits = negative ? 0xff800000 : 0x7f800000;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

uint64_t samebits_onnx_hash(const samebits_onnx_tensor *tensor) {
  const size_t bytes = tensor ? samebits_onnx_type_bytes(tensor->type) : 0;
  size_t count = bytes && tensor->data && tensor->rank <= OX_MAX_RANK;
  for (size_t i = 0; count && i < tensor->rank; i++) {
    count *= tensor->shape[i];
  }
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < count; i++) {
    const ox_type type = (ox_type)tensor->type;
    uint64_t bits = 0;
    memcpy(&bits, (const char *)tensor->data + i * bytes, bytes);
    if (ox_is_float(type) && (bits & ~ox_sign_bit(type)) > ox_infinity(type)) {
      bits = ox_nan(type);
    }
    for (size_t byte = 0; byte < bytes; byte++) {
      hash = (hash ^ (uint8_t)(bits >> 8 * byte)) * 0x100000001b3;
    }
  }
  return hash;
}
