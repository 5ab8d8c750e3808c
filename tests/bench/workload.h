// Seeded operands for one shape, and the check of a result against float64.
#pragma once

#include "library.h"

#include <cstdlib>
#include <memory>

namespace bench {

// Short mantissas and zeros make exact ties common, which FMA emulation has to treat with care.
// Short weights are exact in both 16-bit types.
enum class Data { uniform, bf16_weights, relu_inputs, short_weights };

class Workload {
public:
  explicit Workload(const Shape &shape, Data data = Data::uniform);

  const Shape shape;
  Operands operands() const;
  // Makes the call on a poisoned output, and returns the result. Throws if it is wrong.
  std::vector<float> checked_result(const std::string &name, const Call &call) const;

private:
  struct Reference {
    double sum = 0, magnitude = 0;
    void add(double term);
  };
  struct Buffer {
    Buffer(size_t count, bool misaligned);
    std::unique_ptr<float, decltype(&std::free)> storage;
    float *begin, *end;
  };

  Reference matmul_reference(size_t index) const;
  Reference conv_reference(size_t index) const;

  Buffer x, w, bias, out;
};

} // namespace bench
