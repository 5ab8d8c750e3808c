#include "shape.h"

#include "text.h"

#include <charconv>
#include <stdexcept>

namespace bench {
namespace {

// "3" for every axis, or one size for each, as in "3x7x7".
void parse_axes(const std::string &text, size_t rank, size_t least, Axes &axes) {
  const auto sizes = split(text, 'x');
  if (sizes.size() != 1 && sizes.size() != rank)
    throw std::invalid_argument(format("'%s' needs one size, or %zu", text.c_str(), rank));
  for (size_t axis = 0; axis < rank; axis++)
    axes[3 - rank + axis] = parse_count(sizes[axis % sizes.size()], least);
}

// Names the shape, and returns the fields that are particular to its operation.
std::vector<std::string> start(const std::string &text, Shape &shape) {
  auto fields = split(text, ':');
  shape.name = text;
  shape.misaligned = fields.size() > 1 && fields.back() == "misaligned";
  if (shape.misaligned)
    fields.pop_back();
  return fields;
}

} // namespace

size_t parse_count(const std::string &text, size_t least) {
  int value = 0; // the peers take their sizes as int
  const char *end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < int(least))
    throw std::invalid_argument(
        format("'%s' is not a whole number from %zu to 2^31 - 1", text.c_str(), least));
  return size_t(value);
}

Shape parse_matmul(const std::string &text) {
  Shape shape;
  const auto fields = start(text, shape);
  const auto sizes = split(fields[0], 'x');
  shape.kn = fields.size() == 2 && fields[1] == "kn";
  if (fields.size() != 1U + shape.kn || sizes.size() != 3)
    throw std::invalid_argument("'" + text + "' is not MxNxK[:kn][:misaligned]");
  shape.m = parse_count(sizes[0]);
  shape.n = parse_count(sizes[1]);
  shape.k = parse_count(sizes[2]);
  return shape;
}

Shape parse_conv(const std::string &text) {
  Shape shape;
  Conv &conv = shape.conv;
  const auto fields = start(text, shape);
  conv.rank = fields.size() < 3 ? 0 : split(fields[2], 'x').size();
  if (conv.rank < 1 || conv.rank > 3)
    throw std::invalid_argument("'" + text + "' is not IN:OUT:SIZE with one to three axes");
  conv.in_channels = parse_count(fields[0]);
  conv.out_channels = parse_count(fields[1]);
  parse_axes(fields[2], conv.rank, 1, conv.input);

  bool padding_given = false;
  for (size_t i = 3; i < fields.size(); i++) {
    const std::string &field = fields[i];
    const auto is = [&](char letter) { return !field.empty() && field[0] == letter; };
    padding_given |= is('p');
    if (is('k') || is('s') || is('d'))
      parse_axes(field.substr(1), conv.rank, 1,
                 is('k')   ? conv.kernel
                 : is('s') ? conv.stride
                           : conv.dilation);
    else if (is('p'))
      parse_axes(field.substr(1), conv.rank, 0, conv.pad);
    else if (is('g'))
      conv.groups = parse_count(field.substr(1));
    else
      throw std::invalid_argument(
          format("'%s' does not start with k, s, d, p or g", field.c_str()));
  }
  if (conv.in_channels % conv.groups != 0 || conv.out_channels % conv.groups != 0)
    throw std::invalid_argument("the groups of '" + text + "' do not divide its channels");

  for (size_t axis = 0; axis < 3; axis++) {
    const size_t reach = (conv.kernel[axis] - 1) * conv.dilation[axis] + 1;
    if (!padding_given)
      conv.pad[axis] = reach / 2;
    const size_t padded = conv.input[axis] + 2 * conv.pad[axis];
    if (reach > padded)
      throw std::invalid_argument("the kernel of '" + text + "' is larger than its input");
    conv.output[axis] = (padded - reach) / conv.stride[axis] + 1;
  }
  shape.m = volume(conv.output);
  shape.n = conv.out_channels;
  shape.k = conv.in_channels / conv.groups * volume(conv.kernel);
  return shape;
}

} // namespace bench
