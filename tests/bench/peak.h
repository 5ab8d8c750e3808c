// A loop of nothing but multiply-adds: the most that the cores can do just now.
#pragma once

#include "library.h"

namespace bench {

struct PeakLoop {
  Call call;
  double flops; // in one call
};

// On the vectors of one of samebits' ISAs. Without hardware FMA, it multiplies and then adds.
PeakLoop peak_loop(const std::string &isa);
// The same, shared with a second thread that sleeps when the calls stop.
PeakLoop two_thread_peak_loop(const std::string &isa);

} // namespace bench
