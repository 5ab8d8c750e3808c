#include "options.h"

#include <cctype>
#include <filesystem>
#include <functional>
#include <map>
#include <stdexcept>

namespace bench {

const char *const usage = R"(usage: bench [FLAG VALUE]...

  --suite NAMES   six        six projections and a 3x3 convolution, against every library
                  sweep      unpacked weights, against OpenBLAS, MKL and oneDNN
                  packed     packed weights, against ONNX Runtime and the FMA peak
                  conv       the layers of ten networks, against ONNX Runtime
                  threads    the speed-up on two threads, against a pure FMA loop's
                  small      the time and the allocations of a tiny call
                  scale      ten times the rows, columns, terms or pixels
                  emulation  sse2's exact multiply-add, against its unfused rate
                  halves     bfloat16 and float16 weights, against float32
                  extended   zero-extended products, against the default order
                  drift      the share of each library's outputs that change
                  The default is all of them, or `six` alone after --shape or --conv.
  --filter TEXTS  Only the shapes whose name holds one of these.
  --only NAMES    These contenders in place of a suite's own: samebits, samebits-packed,
                  samebits-last (packed, and channels last), other, other-packed, other-last, plain,
                  highway, highway-dot, highway-tile, openblas, mkl, onednn, onnxruntime. threads,
                  scale, emulation, halves and extended measure samebits alone.
  --shape MxNxK   This matmul in place of a suite's own shapes. Add :kn for [k, n] weights.
  --conv IN:OUT:SIZE[:kKERNEL][:sSTRIDE][:dDILATION][:pPADDING][:gGROUPS]
                  This convolution, as in 64:64:56x56:k3 or 3:64:16x112x112:k3x7x7:s1x2x2.
                  Padding is half the kernel unless given. Any shape may end in :misaligned.
  --isa NAME      Hold samebits, and each peer that has a switch, to this ISA.
  --rounds N      Timed rounds for each shape; 15 by default.
  --other LIB     Another libsamebits.so, to time in the same rounds as `other`.
  --unfused LIB   A libsamebits.so generated with multiply_add = "separate", for `emulation`.
  --csv FILE      Write every figure here.

The first five flags may be repeated, and take lists with commas. A wrong result stops the run
with status 1. A missed target does not.
)";

Options parse_options(const Names &arguments) {
  Options options;
  using Reader = std::function<void(const std::string &)>;
  const auto each = [](const Reader &read) -> Reader {
    return [read](const std::string &list) {
      for (const auto &item : split(list, ','))
        read(item);
    };
  };
  const auto names = [&](Names &list) { return each([&](auto &item) { list.push_back(item); }); };
  const auto shapes = [&](Shape (*parse)(const std::string &)) {
    return each([&options, parse](auto &item) { options.shapes.push_back(parse(item)); });
  };
  // dlopen would look for a bare file name on the library path.
  const auto path = [](std::string &field) -> Reader {
    return [&field](auto &value) { field = std::filesystem::absolute(value); };
  };
  const std::map<std::string, Reader> readers{
      {"--suite", names(options.suites)},
      {"--filter", names(options.filters)},
      {"--only", names(options.only)},
      {"--shape", shapes(parse_matmul)},
      {"--conv", shapes(parse_conv)},
      {"--isa", [&](auto &value) { options.settings.isa = value; }},
      {"--rounds", [&](auto &value) { options.rounds = parse_count(value); }},
      {"--other", path(options.other)},
      {"--unfused", path(options.unfused)},
      {"--csv", path(options.csv)},
      {"--emit-outputs-on-threads",
       [&](auto &value) {
         options.emit_outputs = true;
         options.settings.threads = parse_count(value);
       }},
  };

  options.help = contains(arguments, "--help");
  for (size_t i = 0; i < arguments.size() && !options.help; i += 2) {
    const std::string &flag = arguments[i];
    const auto reader = readers.find(flag);
    if (reader == readers.end())
      throw std::invalid_argument("unknown flag '" + flag + "'; --help lists them");
    if (i + 1 == arguments.size())
      throw std::invalid_argument(flag + " needs a value");
    try {
      reader->second(arguments[i + 1]);
    } catch (const std::invalid_argument &error) {
      throw std::invalid_argument(flag + ": " + error.what());
    }
  }
  for (char &letter : options.settings.isa)
    letter = char(std::tolower(static_cast<unsigned char>(letter)));
  return options;
}

} // namespace bench
