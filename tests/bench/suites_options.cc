// A matmul's options against its default: 16-bit weights, and zero extension.
#include "samebits_library.h"
#include "suite.h"

namespace bench {
namespace {

// From this many rows on, a product is bound by arithmetic and not by its weights' memory.
constexpr size_t many_rows = 63;

struct Variant {
  std::string name;
  Product product;
};

// Adds a row of the default's rate and each variant's ratio to it, unpacked and packed.
void compare(Run &run, const Shape &shape, const std::vector<Variant> &variants, Figures &ratios) {
  const Samebits samebits(run.options.settings);
  const Workload workload(shape, Data::short_weights);
  std::vector<Cell> cells;
  for (const bool packed : {false, true}) {
    Race race;
    race.enter(workload, samebits.contender("samebits", packed));
    for (const Variant &variant : variants)
      race.enter(workload, samebits.contender(variant.name, packed, variant.product));
    const Rates rates = race.run(run.options.rounds);

    const std::string column = packed ? "packed " : "";
    cells.push_back({column + "default", "GFLOP/s", rates["samebits"]});
    for (const Variant &variant : variants) {
      const std::string name = column + variant.name.substr(variant.name.find('-') + 1);
      cells.push_back({name, "ratio", rates[variant.name] / rates["samebits"]});
      ratios.add(name + " " + shape.name, cells.back().value);
    }
  }
  run.report.row(shape.name, cells);
}

Shapes start_matmuls(Run &run, const std::string &suite, const char *caption, const Shapes &own) {
  Shapes shapes = run.start_table(suite, caption, own);
  const auto is_conv = [](const Shape &shape) { return shape.is_conv(); };
  shapes.erase(std::remove_if(shapes.begin(), shapes.end(), is_conv), shapes.end());
  return shapes;
}

} // namespace

void run_halves(Run &run) {
  // By their names, the race also requires float32's bits of them.
  const std::vector<Variant> variants{{"samebits-bfloat16", {SAMEBITS_BFLOAT16, false}},
                                      {"samebits-float16", {SAMEBITS_FLOAT16, false}}};
  Figures one, few, many;
  const char *caption = "GFLOP/s with float32 weights, and the ratio to it with 16-bit ones";
  for (const Shape &shape : start_matmuls(run, "halves", caption, half_weight_shapes()))
    compare(run, shape, variants, shape.m == 1 ? one : shape.m < many_rows ? few : many);
  run.report.summary("a few rows", few);
  run.report.target("lowest ratio, one row against weights beyond the cache", one.lowest(),
                    Bound::at_least, 1.7);
  run.report.target("lowest ratio, many rows: no slower, 2% of noise aside", many.lowest(),
                    Bound::at_least, tie_within_noise);
}

void run_extended(Run &run) {
  Figures ratios;
  const char *caption = "GFLOP/s in the default order, and the ratio to it when zero-extended";
  for (const Shape &shape : start_matmuls(run, "extended", caption, shapes_with_tails()))
    compare(run, shape, {{"zero-extended", {SAMEBITS_FLOAT32, true}}}, ratios);
  run.report.summary("zero-extended", ratios);
  run.report.target("lowest ratio: no slower, 2% of noise aside", ratios.lowest(), Bound::at_least,
                    tie_within_noise);
}

} // namespace bench
