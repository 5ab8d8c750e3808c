// What the benchmark needs from samebits and from each peer.
#pragma once

#include "shape.h"

#include <functional>
#include <string>
#include <vector>

namespace bench {

struct Settings {
  std::string isa; // one of samebits' names; empty for each library's best
  size_t threads = 1;
};

// A matmul is out [m, n] = x [m, k] · w [n, k]ᵀ and has no bias, as in a BLAS.
struct Operands {
  const float *x, *w, *bias;
  float *out;
};

using Call = std::function<void()>;
using Calls = std::vector<Call>;

struct Contender {
  std::string name;
  // Does what a user would do once, and returns every way that the library has to do the rest:
  // the general one first, and none if it lacks the operation. The fastest counts.
  std::function<Calls(const Shape &, const Operands &)> prepare;
};

struct Library {
  std::string name, version, code_path;
  bool held = false; // runs on Settings::isa, or on its nearest equivalent
  std::vector<Contender> contenders;
};

} // namespace bench

// A peer's module exports this.
extern "C" __attribute__((visibility("default"))) void open_peer(const bench::Settings &settings,
                                                                 bench::Library &library);
