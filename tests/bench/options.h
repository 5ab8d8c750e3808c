// The command line.
#pragma once

#include "library.h"
#include "text.h"

namespace bench {

struct Options {
  Settings settings;
  Names suites, filters, only;
  std::vector<Shape> shapes; // in place of each suite's own
  size_t rounds = 15;
  std::string csv, unfused, other;
  bool help = false;
  bool emit_outputs = false; // this process is a child of the drift suite
};

extern const char *const usage;

Options parse_options(const Names &arguments);

} // namespace bench
