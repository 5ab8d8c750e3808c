// samebits as a contender.
#pragma once

#include "library.h"
#include "text.h"

#include <memory>
#include <samebits.h>

namespace bench {

// The ISAs that this machine can run, fastest first.
Names runnable_isas();

// Whether its bits must equal those of every other such contender.
inline bool is_samebits(const Contender &contender) {
  return contender.name.rfind("samebits", 0) == 0;
}

// A matmul's options. 16-bit weights are converted beforehand.
struct Product {
  samebits_dtype w_dtype = SAMEBITS_FLOAT32;
  bool zero_extended = false;
};

// A context on the build that the program is linked with, or on another build, given by path.
class Samebits {
public:
  explicit Samebits(const Settings &settings, const std::string &path = "");

  std::string isa() const;
  std::string order() const;
  size_t scratch_bytes(const Shape &shape) const;
  // Weights unpacked, or packed beforehand.
  Contender contender(const std::string &name, bool packed, Product product = {}) const;
  // Convolutions with packed weights, whose input and output are channels last.
  Contender channels_last(const std::string &name) const;
  // With the contenders `name`, `name`-packed and `name`-last.
  Library library(const std::string &name) const;

private:
  struct Build;
  std::shared_ptr<const Build> build;
};

} // namespace bench
