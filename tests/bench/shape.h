// The sizes of one matmul or convolution, and their spelling on the command line.
#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace bench {

using Axes = std::array<size_t, 3>; // depth, height, width

inline size_t volume(const Axes &axes) { return axes[0] * axes[1] * axes[2]; }

// Batch 1, channels first. Axes beyond the rank come first and are trivial.
struct Conv {
  size_t rank = 0, in_channels = 0, out_channels = 0, groups = 1;
  Axes input{1, 1, 1}, kernel{1, 1, 1}, stride{1, 1, 1}, dilation{1, 1, 1}, pad{0, 0, 0};
  Axes output{1, 1, 1};
};

struct Shape {
  std::string name;
  size_t m = 0, n = 0, k = 0; // for a convolution: patches, output channels and patch length
  Conv conv;
  bool kn = false;         // the weights are [k, n]
  bool misaligned = false; // every operand starts one float past a cache line

  bool is_conv() const { return conv.rank != 0; }
  bool is_depthwise() const { return conv.groups > 1 && conv.groups == conv.in_channels; }
  size_t x_count() const { return is_conv() ? conv.in_channels * volume(conv.input) : m * k; }
  double flops() const { return 2.0 * double(m) * double(n) * double(k); }
};

// "MxNxK[:kn][:misaligned]"
Shape parse_matmul(const std::string &text);
// "IN:OUT:SIZE[:kKERNEL][:sSTRIDE][:dDILATION][:pPADDING][:gGROUPS][:misaligned]"
Shape parse_conv(const std::string &text);
// A decimal number of at least `least`.
size_t parse_count(const std::string &text, size_t least = 1);

} // namespace bench
