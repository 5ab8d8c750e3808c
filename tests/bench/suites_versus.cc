// samebits against other libraries, on one thread.
#include "suite.h"

namespace bench {
namespace {

const Names blas{"openblas", "mkl", "onednn"};

// Races the contenders and the peak loop on one shape, and starts its row with their rates.
Rates measure(const Run &run, const Shape &shape, const Names &own, std::vector<Cell> &cells) {
  const Workload workload(shape);
  const auto contenders = run.contenders(own);
  Race race;
  for (const Contender &contender : contenders)
    race.enter(workload, contender);
  race.enter("peak", peak_loop(run.isa));
  Rates rates = race.run(run.options.rounds);
  for (const Contender &contender : contenders)
    cells.push_back({contender.name, "GFLOP/s", rates[contender.name]});
  cells.push_back({"peak", "GFLOP/s", rates["peak"]});
  return rates;
}

double add_ratio(std::vector<Cell> &cells, const std::string &column, double ratio) {
  cells.push_back({column, "ratio", ratio});
  return ratio;
}

// The order's seven additions for each output put the peak itself out of reach. A shape that comes
// this near to what is left has met any target.
bool nears_peak(std::vector<Cell> &cells, const Shape &shape, double rate, const Rates &rates) {
  const double reachable = rates["peak"] * double(shape.k) / double(shape.k + 7);
  return add_ratio(cells, "/reachable", rate / reachable) >= 0.92;
}

const char *const lowest_unmet = "lowest, of those below 92% of the reachable rate";

} // namespace

void run_six(Run &run) {
  Names own{"samebits", "samebits-packed", "highway", "openblas", "mkl", "onednn", "onnxruntime"};
  if (run.options.shapes.empty()) // on a large shape, the plain loop would take minutes
    own.emplace_back("plain");
  Figures plain, plain_one_row, highway, versus_blas, unmet;
  const char *caption = "GFLOP/s, and samebits with unpacked weights against the best of each";
  for (const Shape &shape : run.start_table("six", caption, six_matmuls_and_conv())) {
    std::vector<Cell> cells;
    const Rates rates = measure(run, shape, own, cells);
    const auto compare = [&](Figures &figures, const std::string &column, const Names &rivals) {
      figures.add(shape.name, add_ratio(cells, column, rates["samebits"] / rates.best_of(rivals)));
    };
    compare(shape.m == 1 ? plain_one_row : plain, "/plain", {"plain"});
    compare(highway, "/highway", {"highway-dot", "highway-tile"});
    compare(versus_blas, "/blas", blas);
    if (!nears_peak(cells, shape, rates["samebits"], rates))
      unmet.add(shape.name, rates["samebits"] / rates.best_of(blas));
    run.report.row(shape.name, cells);
  }
  Report &report = run.report;
  report.target("lowest against the plain loop, m > 1", plain.lowest(), Bound::at_least, 6.3);
  report.target("against the plain loop, m = 1", plain_one_row.lowest(), Bound::at_least, 2.5);
  report.target("lowest against Highway", highway.lowest(), Bound::at_least, 1);
  report.target("geomean against the fastest BLAS", versus_blas.geomean(), Bound::at_least, 1.15);
  report.target(lowest_unmet, unmet.lowest(), Bound::at_least, 0.97);
}

void run_sweep(Run &run) {
  Figures all, unmet;
  const char *caption = "GFLOP/s with unpacked weights, and samebits against the fastest BLAS";
  for (const Shape &shape : run.start_table("sweep", caption, sweep_matmuls())) {
    std::vector<Cell> cells;
    const Rates rates = measure(run, shape, {"samebits", "openblas", "mkl", "onednn"}, cells);
    const double ratio = add_ratio(cells, "/blas", rates["samebits"] / rates.best_of(blas));
    all.add(shape.name, ratio);
    if (!nears_peak(cells, shape, rates["samebits"], rates))
      unmet.add(shape.name, ratio);
    run.report.row(shape.name, cells);
  }
  Report &report = run.report;
  report.target("geomean against the fastest BLAS", all.geomean(), Bound::at_least, 1.05);
  report.target(lowest_unmet, unmet.lowest(), Bound::at_least, 0.9);
}

void run_packed(Run &run) {
  Figures versus, of_peak, wide_of_peak;
  const char *caption = "GFLOP/s with constant weights, and samebits against the other two";
  for (const Shape &shape : run.start_table("packed", caption, six_matmuls() + sweep_matmuls())) {
    std::vector<Cell> cells;
    const Rates rates = measure(run, shape, {"samebits-packed", "onnxruntime"}, cells);
    const double packed = rates["samebits-packed"];
    versus.add(shape.name, add_ratio(cells, "/onnxruntime", packed / rates["onnxruntime"]));
    const double share = add_ratio(cells, "/peak", packed / rates["peak"]);
    if (shape.m >= 63 && shape.k >= 512) {
      of_peak.add(shape.name, share);
      if (shape.n >= 64) // with few columns, reading x sets the pace
        wide_of_peak.add(shape.name, share);
    }
    run.report.row(shape.name, cells);
  }
  Report &report = run.report;
  report.summary("share of peak, m >= 63 and k >= 512", of_peak);
  report.summary("the same with n >= 64", wide_of_peak);
  report.target("geomean against ONNX Runtime", versus.geomean(), Bound::at_least, 1.15);
  report.target("lowest share of peak, m >= 63 and k >= 512", of_peak.lowest(), Bound::at_least,
                0.9);
}

void run_conv(Run &run) {
  struct {
    Figures unpacked, packed, last;
  } dense, depthwise;
  Figures packed, last, unmet, usual;
  const Names own{"samebits", "samebits-packed", "samebits-last", "onnxruntime"};
  const char *caption = "GFLOP/s, batch 1 with bias, and samebits against ONNX Runtime";
  for (const Shape &shape : run.start_table("conv", caption, network_layers())) {
    std::vector<Cell> cells;
    const Rates rates = measure(run, shape, own, cells);
    const auto compare = [&](Figures &figures, const std::string &column, const std::string &name) {
      const double ratio = add_ratio(cells, column, rates[name] / rates["onnxruntime"]);
      figures.add(shape.name, ratio);
      return ratio;
    };
    auto &kind = shape.is_depthwise() ? depthwise : dense;
    compare(kind.unpacked, "unpacked/", "samebits");
    const double ratio = compare(kind.packed, "packed/", "samebits-packed");
    packed.add(shape.name, ratio);
    last.add(shape.name, compare(kind.last, "last/", "samebits-last"));
    if (!nears_peak(cells, shape, rates["samebits-packed"], rates))
      unmet.add(shape.name, ratio);
    if (shape.name == "resnet18 64:64:56x56:k3")
      usual.add(shape.name, ratio);
    run.report.row(shape.name, cells);
  }
  Report &report = run.report;
  for (const auto &[name, kind] : {std::pair{"dense", &dense}, {"depthwise", &depthwise}}) {
    report.summary(format("%s, unpacked", name), kind->unpacked);
    report.summary(format("%s, packed", name), kind->packed);
    report.summary(format("%s, packed and channels last", name), kind->last);
  }
  report.target("median against ONNX Runtime", packed.median(), Bound::at_least, 1.05);
  report.target("the same, channels last", last.median(), Bound::at_least, 1.05);
  report.target(lowest_unmet, unmet.lowest(), Bound::at_least, 0.85);
  report.target("64 to 64 channels, 3x3 on 56x56", usual.lowest(), Bound::at_least, 1);
  report.target("depthwise geomean against ONNX Runtime", depthwise.packed.geomean(),
                Bound::at_least, 1.2);
}

} // namespace bench
