// Writes a one-node ONNX model with constant weights. The numbers are onnx.proto's field numbers.
#pragma once

#include "library.h"

#include <cstdint>

namespace bench::onnx {

using Dims = std::vector<int64_t>;

// The part of Protocol Buffers' wire format that a model needs.
struct Message {
  std::string wire;

  Message &number(uint64_t field, uint64_t value) { return varint(field << 3).varint(value); }
  Message &bytes(uint64_t field, const std::string &value) {
    varint(field << 3 | 2).varint(value.size()).wire += value;
    return *this;
  }
  Message &child(uint64_t field, const Message &value) { return bytes(field, value.wire); }
  Message &numbers(uint64_t field, const Dims &values) {
    for (const int64_t value : values)
      number(field, uint64_t(value));
    return *this;
  }
  Message &varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
      wire += char(value | 0x80);
    wire += char(value);
    return *this;
  }
};

constexpr uint64_t float_tensor = 1, int_attribute = 2, ints_attribute = 7;

inline Message constant(const std::string &name, const Dims &dims, const float *data,
                        size_t count) {
  const std::string raw(reinterpret_cast<const char *>(data), count * sizeof(float));
  return Message().numbers(1, dims).number(2, float_tensor).bytes(8, name).bytes(9, raw);
}

inline Message variable(const std::string &name, const Dims &dims) {
  Message shape;
  for (const int64_t size : dims)
    shape.child(1, Message().number(1, uint64_t(size)));
  const Message tensor = Message().number(1, float_tensor).child(2, shape);
  return Message().bytes(1, name).child(2, Message().child(1, tensor));
}

inline Message attribute(const std::string &name, size_t value) {
  return Message().bytes(1, name).number(3, value).number(20, int_attribute);
}

inline Message attribute(const std::string &name, const Dims &values) {
  return Message().bytes(1, name).numbers(8, values).number(20, ints_attribute);
}

// Its input is "x" and its output "out".
struct Model {
  Dims x, out;
  std::string wire;
};

inline Model model(const Shape &shape, const Operands &at) {
  const Conv &conv = shape.conv;
  const auto with_axes = [&](Dims dims, const Axes &axes) {
    dims.insert(dims.end(), axes.end() - conv.rank, axes.end());
    return dims;
  };
  const auto m = int64_t(shape.m), n = int64_t(shape.n), k = int64_t(shape.k);
  Dims x{m, k}, w{n, k}, out{m, n};
  Message graph, node = Message().bytes(1, "x").bytes(1, "w").bytes(2, "out");
  if (shape.is_conv()) {
    x = with_axes({1, int64_t(conv.in_channels)}, conv.input);
    w = with_axes({n, int64_t(conv.in_channels / conv.groups)}, conv.kernel);
    out = with_axes({1, n}, conv.output);
    node.bytes(1, "bias")
        .bytes(4, "Conv")
        .child(5, attribute("group", conv.groups))
        .child(5, attribute("kernel_shape", with_axes({}, conv.kernel)))
        .child(5, attribute("strides", with_axes({}, conv.stride)))
        .child(5, attribute("dilations", with_axes({}, conv.dilation)))
        .child(5, attribute("pads", with_axes(with_axes({}, conv.pad), conv.pad)));
    graph.child(5, constant("bias", {n}, at.bias, shape.n));
  } else {
    node.bytes(4, "Gemm").child(5, attribute("transB", !shape.kn));
    w = shape.kn ? Dims{k, n} : w;
  }
  graph.child(1, node)
      .bytes(2, "bench")
      .child(5, constant("w", w, at.w, shape.n * shape.k))
      .child(11, variable("x", x))
      .child(12, variable("out", out));
  const uint64_t ir_version = 8, opset = 17;
  return {
      x, out,
      Message().number(1, ir_version).child(7, graph).child(8, Message().number(2, opset)).wire};
}

} // namespace bench::onnx
