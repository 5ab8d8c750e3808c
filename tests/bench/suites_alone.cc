// samebits against itself: on two threads, on tiny and huge calls, and without hardware FMA.
#include "allocations.h"
#include "samebits_library.h"
#include "suite.h"

#include <stdexcept>

namespace bench {
namespace {

double nanoseconds(const Shape &shape, double rate) { return shape.flops() / rate; }

bool is_one_of(const Shape &shape, const Shapes &shapes) {
  const auto same = [&](const Shape &other) { return other.name == shape.name; };
  return std::any_of(shapes.begin(), shapes.end(), same);
}

// From a new context's very first call on.
size_t allocations_of_calls(const Settings &settings, const Workload &workload) {
  const size_t at_start = allocations();
  const Contender contender = Samebits(settings).contender("samebits", false);
  const Call call = contender.prepare(workload.shape, workload.operands()).at(0);
  const size_t before = allocations();
  if (before == at_start)
    throw std::runtime_error("allocations cannot be counted: another allocator is in use");
  for (size_t i = 0; i < 100; i++)
    call();
  return allocations() - before;
}

// Ten times one of a matmul's sizes, or ten times the outermost axis of the image.
Shape tenfold(Shape shape, size_t Shape::*size) {
  if (!shape.is_conv()) {
    shape.*size *= 10;
    return shape;
  }
  Conv &conv = shape.conv;
  const size_t axis = 3 - conv.rank, added = 9 * conv.output[axis];
  conv.input[axis] += added * conv.stride[axis];
  conv.output[axis] += added;
  shape.m = volume(conv.output);
  return shape;
}

// As docs/api.md gives it.
double scratch_bound(const Shape &shape) {
  return double(((shape.is_conv() ? 4 : 16) << 20) + 8 * shape.k * sizeof(float));
}

} // namespace

void run_threads(Run &run) {
  const Samebits one({run.isa, 1}), two({run.isa, 2});
  const PeakLoop peak = peak_loop(run.isa), two_thread_peak = two_thread_peak_loop(run.isa);
  Figures six, long_calls, speed_ups;
  const char *caption = "GFLOP/s on one and two threads, and the speed-up against the FMA loop's";
  for (const Shape &shape : run.start_table("threads", caption, tiny_to_large())) {
    const Workload workload(shape);
    Race race;
    race.enter(workload, one.contender("samebits-1", false));
    race.enter(workload, two.contender("samebits-2", false));
    race.enter(workload, one.contender("samebits-packed-1", true));
    race.enter(workload, two.contender("samebits-packed-2", true));
    race.enter("peak-1", peak);
    race.enter("peak-2", two_thread_peak);
    const Rates rates = race.run(run.options.rounds);

    const double possible = rates["peak-2"] / rates["peak-1"];
    std::vector<Cell> cells{{"us on 1", "us", nanoseconds(shape, rates["samebits-1"]) / 1e3},
                            {"loop 2/1", "ratio", possible}};
    for (const bool packed : {false, true}) {
      const std::string name = packed ? "samebits-packed" : "samebits";
      const std::string column = packed ? "packed " : "", label = column + shape.name;
      const double alone = rates[name + "-1"], speed_up = rates[name + "-2"] / alone;
      cells.insert(cells.end(), {{column + "on 1", "GFLOP/s", alone},
                                 {column + "on 2", "GFLOP/s", rates[name + "-2"]},
                                 {column + "2/1", "ratio", speed_up},
                                 {column + "/loop", "ratio", speed_up / possible}});
      speed_ups.add(label, speed_up);
      if (nanoseconds(shape, alone) >= 1e6)
        long_calls.add(label, speed_up / possible);
      if (!packed && shape.m >= 63 && is_one_of(shape, six_matmuls_and_conv()))
        six.add(label, speed_up / possible);
    }
    run.report.row(shape.name, cells);
  }
  Report &report = run.report;
  report.target("lowest share of the loop's speed-up, the six suite's shapes with m >= 63",
                six.lowest(), Bound::at_least, 0.9);
  report.target("lowest share of the loop's speed-up, calls of 1 ms or more", long_calls.lowest(),
                Bound::at_least, 0.9);
  report.target("lowest speed-up: none slower than on one thread, 2% of noise aside",
                speed_ups.lowest(), Bound::at_least, tie_within_noise);
}

void run_small(Run &run) {
  Figures times, allocation_counts;
  const auto contenders =
      run.contenders({"samebits", "samebits-packed", "plain", "openblas", "mkl", "onednn"});
  for (const Shape &shape : run.start_table("small", "nanoseconds a call", tiny_matmuls())) {
    const Workload workload(shape);
    Race race;
    for (const Contender &contender : contenders)
      race.enter(workload, contender);
    const Rates rates = race.run(run.options.rounds);

    const auto allocated = double(allocations_of_calls({run.isa, 2}, workload));
    std::vector<Cell> cells{{"samebits' allocations", "count", allocated}};
    for (const Contender &contender : contenders)
      cells.push_back({contender.name, "ns", nanoseconds(shape, rates[contender.name])});
    run.report.row(shape.name, cells);
    times.add(shape.name, nanoseconds(shape, rates["samebits"]));
    allocation_counts.add(shape.name, allocated);
  }
  run.report.target("nanoseconds a call", times.highest(), Bound::under, 200);
  run.report.target("allocations in a new context's first 100 calls", allocation_counts.highest(),
                    Bound::at_most, 0);
}

void run_scale(Run &run) {
  const Samebits samebits(run.options.settings);
  Figures ratios, scratch;
  const std::pair<const char *, size_t Shape::*> sizes[]{
      {" m", &Shape::m}, {" n", &Shape::n}, {" k", &Shape::k}};
  std::vector<std::pair<Shape, Shape>> pairs;
  Names labels;
  for (const Shape &shape : run.shapes(usual_sizes()))
    for (size_t i = 0; i < (shape.is_conv() ? 1 : std::size(sizes)); i++) {
      pairs.emplace_back(shape, tenfold(shape, sizes[i].second));
      labels.push_back(pairs.back().first.name += sizes[i].first);
    }
  run.report.start_table("scale", "GFLOP/s and scratch bytes, as usual and at ten times one size",
                         labels);
  for (const auto &[shape, larger] : pairs) {
    const Workload usual(shape), large(larger);
    Race race;
    race.enter(usual, samebits.contender("usual", false));
    race.enter(large, samebits.contender("tenfold", false));
    const Rates rates = race.run(run.options.rounds);

    const double ratio = rates["tenfold"] / rates["usual"];
    const auto usual_bytes = double(samebits.scratch_bytes(shape));
    const auto large_bytes = double(samebits.scratch_bytes(large.shape));
    run.report.row(shape.name, {{"usual", "GFLOP/s", rates["usual"]},
                                {"tenfold", "GFLOP/s", rates["tenfold"]},
                                {"ratio", "ratio", ratio},
                                {"usual scratch", "bytes", usual_bytes},
                                {"tenfold scratch", "bytes", large_bytes}});
    ratios.add(shape.name, ratio);
    scratch.add(shape.name, std::max(usual_bytes, large_bytes) / scratch_bound(shape));
  }
  Report &report = run.report;
  report.target("lowest rate against the usual size's", ratios.lowest(), Bound::at_least, 0.85);
  report.target("highest rate against the usual size's", ratios.highest(), Bound::at_most, 1.15);
  report.target("most scratch, as a share of its bound", scratch.highest(), Bound::at_most, 1);
}

void run_emulation(Run &run) {
  const bool possible = contains(runnable_isas(), "sse2") && !run.options.unfused.empty();
  if (!possible)
    std::printf("\nemulation: needs an x86-64 CPU and --unfused\n");
  Shapes shapes = possible ? run.shapes(emulated_shapes()) : Shapes();
  const std::pair<Data, const char *> kinds[]{{Data::uniform, " uniform"},
                                              {Data::bf16_weights, " bf16 weights"},
                                              {Data::relu_inputs, " ReLU inputs"}};
  Names labels;
  for (const Shape &shape : shapes)
    for (const auto &kind : kinds)
      labels.push_back(shape.name + kind.second);
  run.report.start_table("emulation", "GFLOP/s on sse2, exactly fused and unfused", labels);

  Figures ratios;
  for (size_t row = 0; row < labels.size(); row++) {
    const Samebits exact({"sse2", 1}), unfused({"sse2", 1}, run.options.unfused);
    if (unfused.order().find("separate") == std::string::npos)
      throw std::invalid_argument("--unfused: its order is " + unfused.order());
    const Workload workload(shapes[row / std::size(kinds)], kinds[row % std::size(kinds)].first);
    Race race;
    race.enter(workload, exact.contender("samebits", false));
    race.enter(workload, exact.contender("samebits-packed", true));
    race.enter(workload, unfused.contender("unfused", false));
    const Rates rates = race.run(run.options.rounds);

    const double ratio = rates["samebits"] / rates["unfused"];
    run.report.row(labels[row], {{"samebits", "GFLOP/s", rates["samebits"]},
                                 {"samebits-packed", "GFLOP/s", rates["samebits-packed"]},
                                 {"unfused", "GFLOP/s", rates["unfused"]},
                                 {"/unfused", "%", 100 * ratio}});
    ratios.add(labels[row], ratio);
  }
  run.report.target("lowest share of the unfused rate", ratios.lowest(), Bound::at_least, 0.125);
}

} // namespace bench
