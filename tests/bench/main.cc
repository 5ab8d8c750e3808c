// samebits' benchmark. options.cc holds its manual.
#include "suite.h"

#include <stdexcept>

namespace {

using namespace bench;

const std::pair<const char *, void (*)(Run &)> suites[]{
    {"six", run_six},           {"sweep", run_sweep},         {"packed", run_packed},
    {"conv", run_conv},         {"threads", run_threads},     {"small", run_small},
    {"scale", run_scale},       {"emulation", run_emulation}, {"halves", run_halves},
    {"extended", run_extended}, {"drift", run_drift}};

Names chosen_suites(const Options &options) {
  Names known;
  for (const auto &suite : suites)
    known.emplace_back(suite.first);
  for (const auto &name : options.suites)
    if (!contains(known, name))
      throw std::invalid_argument("--suite: '" + name + "' is not one of " + join(known, ", "));
  if (!options.suites.empty())
    return options.suites;
  return options.shapes.empty() ? known : Names{"six"};
}

void print_libraries(const Run &run) {
  const std::string &isa = run.options.settings.isa;
  for (const Library &library : run.libraries) {
    const std::string note = isa.empty() || library.held ? "" : "; NOT HELD to " + isa;
    if (library.contenders.empty())
      std::printf("%-12s missing: `make bench-peers` installs it\n", library.name.c_str());
    else
      std::printf("%-12s %-8s %s%s\n", library.name.c_str(), library.version.c_str(),
                  library.code_path.c_str(), note.c_str());
  }
  std::printf("Times: the mean of the faster half of %zu interleaved rounds. peak: %s FMA loop.\n",
              run.options.rounds, run.isa.c_str());
}

void benchmark(const Options &options) {
  const Names chosen = chosen_suites(options);
  Run run(options);
  if (options.emit_outputs)
    return emit_outputs(run);
  print_libraries(run);
  for (const auto &[name, run_suite] : suites)
    if (contains(chosen, name))
      run_suite(run);
  if (!run.report.has_figures())
    throw std::invalid_argument("nothing was measured: check --suite, --filter and --only");
  run.report.print_targets();
  if (!options.csv.empty())
    run.report.write_csv(options.csv);
}

} // namespace

int main(int argc, char **argv) {
  try {
    const Options options = parse_options(Names(argv + 1, argv + argc));
    if (options.help)
      std::fputs(usage, stdout);
    else
      benchmark(options);
    return 0;
  } catch (const std::exception &error) {
    std::fflush(stdout);
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
