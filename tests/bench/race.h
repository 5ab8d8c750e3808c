// Checks calls, then times them against one another in interleaved rounds.
#pragma once

#include "peak.h"
#include "workload.h"

#include <map>

namespace bench {

// GFLOP/s by name. What was not measured is NaN, and so is any figure worked out from it.
struct Rates {
  std::map<std::string, double> measured;

  double operator[](const std::string &name) const;
  double best_of(const std::vector<std::string> &names) const;
};

class Race {
public:
  // Checks each call against float64, and those of contenders named samebits... against one
  // another, bit for bit. The workload must outlive the race.
  void enter(const Workload &workload, const Contender &contender);
  void enter(const std::string &name, const PeakLoop &loop);
  Rates run(size_t rounds) const;

private:
  struct Entry {
    std::string name;
    Call call;
    double flops;
  };
  std::vector<Entry> entries;
  std::map<const Workload *, std::vector<float>> samebits_results;
};

} // namespace bench
