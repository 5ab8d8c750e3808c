#include "workload.h"

#include "text.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>

namespace bench {
namespace {

constexpr size_t cache_line = 64;
constexpr size_t sampled_outputs = 256;
// Of the terms' summed magnitudes: above any order's rounding, far below one lost term.
constexpr double tolerance = 2e-6;

float round_to_bf16(float value) {
  uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

Axes coordinates(size_t index, const Axes &sizes) {
  return {index / sizes[2] / sizes[1], index / sizes[2] % sizes[1], index % sizes[2]};
}

} // namespace

Workload::Buffer::Buffer(size_t count, bool misaligned) : storage(nullptr, std::free) {
  const size_t lines = count * sizeof(float) / cache_line + 2;
  storage.reset(static_cast<float *>(std::aligned_alloc(cache_line, lines * cache_line)));
  if (!storage)
    throw std::runtime_error(format("no memory for an operand of %zu floats", count));
  begin = storage.get() + (misaligned ? 1 : 0);
  end = begin + count;
}

Workload::Workload(const Shape &shape, Data data)
    : shape(shape), x(shape.x_count(), shape.misaligned), w(shape.n * shape.k, shape.misaligned),
      bias(shape.n, shape.misaligned), out(shape.m * shape.n, shape.misaligned) {
  std::mt19937 random(1);
  // In (-1, 1) with full mantissas. The odd scale keeps the values off a common binary grid.
  const auto draw = [&] { return float(double(int32_t(random())) * 4.6e-10); };
  for (const Buffer *buffer : {&x, &w, &bias})
    std::generate(buffer->begin, buffer->end, draw);
  if (data == Data::bf16_weights)
    std::transform(w.begin, w.end, w.begin, round_to_bf16);
  if (data == Data::short_weights)
    std::transform(w.begin, w.end, w.begin,
                   [](float value) { return float(int(value * 256)) / 256; });
  if (data == Data::relu_inputs)
    std::transform(x.begin, x.end, x.begin, [](float value) { return std::max(0.0F, value); });
}

Operands Workload::operands() const {
  return {x.begin, w.begin, shape.is_conv() ? bias.begin : nullptr, out.begin};
}

void Workload::Reference::add(double term) {
  sum += term;
  magnitude += std::abs(term);
}

Workload::Reference Workload::matmul_reference(size_t index) const {
  const float *x_row = x.begin + index / shape.n * shape.k;
  const float *w_row = w.begin + index % shape.n * (shape.kn ? 1 : shape.k);
  const size_t step = shape.kn ? shape.n : 1;
  Reference reference;
  for (size_t p = 0; p < shape.k; p++)
    reference.add(double(x_row[p]) * w_row[p * step]);
  return reference;
}

Workload::Reference Workload::conv_reference(size_t index) const {
  const Conv &conv = shape.conv;
  const size_t filter = index / shape.m, taps = volume(conv.kernel);
  const size_t group = filter / (conv.out_channels / conv.groups);
  const Axes position = coordinates(index % shape.m, conv.output);
  Reference reference;
  reference.add(bias.begin[filter]);
  for (size_t p = 0; p < shape.k; p++) {
    const Axes tap = coordinates(p % taps, conv.kernel);
    size_t offset = group * (conv.in_channels / conv.groups) + p / taps;
    bool inside = true;
    for (size_t axis = 0; axis < 3; axis++) {
      // Wraps round in the padding before the input.
      const size_t at =
          position[axis] * conv.stride[axis] + tap[axis] * conv.dilation[axis] - conv.pad[axis];
      inside &= at < conv.input[axis];
      offset = offset * conv.input[axis] + at;
    }
    if (inside)
      reference.add(double(x.begin[offset]) * w.begin[filter * shape.k + p]);
  }
  return reference;
}

std::vector<float> Workload::checked_result(const std::string &name, const Call &call) const {
  std::fill(out.begin, out.end, NAN);
  call();
  std::vector<float> result(out.begin, out.end);

  const auto check = [&](size_t index) {
    const Reference exact = shape.is_conv() ? conv_reference(index) : matmul_reference(index);
    if (!(std::abs(result[index] - exact.sum) <= tolerance * exact.magnitude))
      throw std::runtime_error(format("%s is wrong on %s: output %zu is %.9g, not %.9g",
                                      name.c_str(), shape.name.c_str(), index, result[index],
                                      exact.sum));
  };
  for (size_t index = 0; index < result.size(); index++)
    if (index == 0 || index + 1 == result.size() || std::isnan(result[index]))
      check(index);
  std::mt19937_64 random(2);
  for (size_t sample = 0; sample < sampled_outputs; sample++)
    check(random() % result.size());
  return result;
}

} // namespace bench
