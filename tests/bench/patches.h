// Gives a matmul routine a convolution too, in the usual way: over im2col.
#pragma once

#include "library.h"

#include <algorithm>

namespace bench {

// out[i * out_stride + j] = x[i] · w[j], for dense x [m, k] and w [n, k].
using MatmulRoutine = void (*)(size_t m, size_t n, size_t k, const float *x, const float *w,
                               float *out, size_t out_stride);

// The offset of each point of a grid, last axis fastest.
inline std::vector<size_t> grid_offsets(const Axes &points, const Axes &step, const Axes &image) {
  std::vector<size_t> offsets;
  for (size_t d = 0; d < points[0]; d++)
    for (size_t h = 0; h < points[1]; h++)
      for (size_t w = 0; w < points[2]; w++)
        offsets.push_back((d * step[0] * image[1] + h * step[1]) * image[2] + w * step[2]);
  return offsets;
}

class PatchConv {
public:
  PatchConv(const Shape &shape, const Operands &operands, MatmulRoutine matmul)
      : shape(shape), operands(operands), matmul(matmul), patches(block * shape.k) {
    const Conv &conv = shape.conv;
    Axes image;
    for (size_t axis = 0; axis < 3; axis++)
      image[axis] = conv.input[axis] + 2 * conv.pad[axis];
    channel_size = volume(image);
    padded.resize(conv.in_channels * channel_size);
    margin = (conv.pad[0] * image[1] + conv.pad[1]) * image[2] + conv.pad[2];
    rows = grid_offsets({conv.input[0], conv.input[1], 1}, {1, 1, 1}, image);
    corners = grid_offsets(conv.output, conv.stride, image);
    for (size_t channel = 0; channel < conv.in_channels / conv.groups; channel++)
      for (const size_t tap : grid_offsets(conv.kernel, conv.dilation, image))
        taps.push_back(channel * channel_size + tap);
  }

  void operator()() {
    pad_input();
    for (size_t group = 0; group < shape.conv.groups; group++)
      for (size_t first = 0; first < shape.m; first += block)
        convolve(group, first, std::min(block, shape.m - first));
  }

private:
  static constexpr size_t block = 64; // patches gathered at a time, so that they stay in cache

  void pad_input() {
    const size_t width = shape.conv.input[2];
    const float *x = operands.x;
    for (size_t channel = 0; channel < shape.conv.in_channels; channel++)
      for (const size_t row : rows) {
        std::copy_n(x, width, &padded[channel * channel_size + margin + row]);
        x += width;
      }
  }

  void convolve(size_t group, size_t first, size_t count) {
    const size_t k = shape.k, filters = shape.n / shape.conv.groups, filter = group * filters;
    const float *image = &padded[group * (padded.size() / shape.conv.groups)];
    for (size_t patch = 0; patch < count; patch++) {
      const float *corner = image + corners[first + patch];
      for (size_t p = 0; p < k; p++)
        patches[patch * k + p] = corner[taps[p]];
    }
    float *out = operands.out + filter * shape.m + first;
    matmul(filters, count, k, operands.w + filter * k, patches.data(), out, shape.m);
    for (size_t i = 0; i < filters; i++)
      for (size_t patch = 0; patch < count; patch++)
        out[i * shape.m + patch] += operands.bias[filter + i];
  }

  Shape shape;
  Operands operands;
  MatmulRoutine matmul;
  std::vector<float> patches, padded;
  size_t channel_size = 0, margin = 0;
  std::vector<size_t> rows, corners, taps; // offsets into `padded`
};

inline Contender routine_contender(const std::string &name, MatmulRoutine matmul) {
  return {name, [matmul](const Shape &shape, const Operands &at) -> Calls {
            if (shape.is_conv())
              return {PatchConv(shape, at, matmul)};
            if (shape.kn)
              return {};
            return {[=] { matmul(shape.m, shape.n, shape.k, at.x, at.w, at.out, shape.n); }};
          }};
}

} // namespace bench
