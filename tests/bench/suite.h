// The suites, and what they share.
#pragma once

#include "catalogue.h"
#include "libraries.h"
#include "race.h"
#include "report.h"

namespace bench {

// Where two calls do the same work, the better can only tie.
constexpr double tie_within_noise = 0.98;

struct Run {
  explicit Run(const Options &options);

  const Options options;
  const std::vector<Library> libraries;
  const std::string isa; // samebits' own, which the peak loop follows
  Report report;

  // A suite's own shapes or contenders, as the command line changes them.
  Shapes shapes(const Shapes &own) const;
  std::vector<Contender> contenders(Names own) const;
  // Starts a table with a row for each of shapes(own), and returns them.
  Shapes start_table(const std::string &suite, const std::string &caption, const Shapes &own);
};

// samebits against other libraries.
void run_six(Run &run);
void run_sweep(Run &run);
void run_packed(Run &run);
void run_conv(Run &run);

// samebits against itself.
void run_threads(Run &run);
void run_small(Run &run);
void run_scale(Run &run);
void run_emulation(Run &run);
void run_halves(Run &run);
void run_extended(Run &run);

void run_drift(Run &run);
// The drift suite's child process: writes every contender's outputs to stdout.
void emit_outputs(const Run &run);

} // namespace bench
