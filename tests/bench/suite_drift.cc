// The share of each library's matmul outputs whose bits change when nothing in the maths does.
// Each library keeps to its general call throughout: a BLAS is not moved from gemm to gemv.
#include "samebits_library.h"
#include "suite.h"

#include <cmath>
#include <cstring>
#include <spawn.h>
#include <stdexcept>
#include <sys/wait.h>
#include <unistd.h>

namespace bench {
namespace {

using Outputs = std::vector<float>; // of every shape, end to end

constexpr size_t batch_sizes[]{1, 8}, slice_widths[]{100}, thread_counts[]{2, 3, 4};

Shapes drift_shapes(const Run &run) {
  Shapes shapes = run.shapes(six_matmuls());
  const auto is_conv = [](const Shape &shape) { return shape.is_conv(); };
  shapes.erase(std::remove_if(shapes.begin(), shapes.end(), is_conv), shapes.end());
  return shapes;
}

std::vector<Contender> drift_contenders(const Run &run) {
  return run.contenders(
      {"samebits", "samebits-packed", "highway", "openblas", "mkl", "onednn", "onnxruntime"});
}

// Computes out in pieces of at most `rows` by `columns`.
void compute_in_pieces(const Contender &contender, const Shape &shape, const Operands &at,
                       size_t rows, size_t columns) {
  const size_t k = shape.k;
  // Pieces pass through these, so that a run of equal pieces is prepared once.
  std::vector<float> x(std::min(rows, shape.m) * k), out(shape.m * shape.n);
  for (size_t j = 0; j < shape.n; j += columns) {
    Shape piece = shape;
    piece.n = std::min(columns, shape.n - j);
    Call call;
    for (size_t i = 0; i < shape.m; i += rows) {
      if (const size_t m = std::min(rows, shape.m - i); !call || m != piece.m) {
        piece.m = m;
        call = contender.prepare(piece, {x.data(), at.w + j * k, nullptr, out.data()}).at(0);
      }
      std::copy_n(at.x + i * k, piece.m * k, x.data());
      call();
      for (size_t row = 0; row < piece.m; row++)
        std::copy_n(&out[row * piece.n], piece.n, at.out + (i + row) * shape.n + j);
    }
  }
}

constexpr size_t whole = SIZE_MAX / 2;

Outputs compute(const Contender &contender, const Shapes &shapes, size_t rows = whole,
                size_t columns = whole) {
  Outputs outputs;
  for (const Shape &shape : shapes) {
    const Workload workload(shape);
    const auto result = workload.checked_result(contender.name, [&] {
      compute_in_pieces(contender, shape, workload.operands(), rows, columns);
    });
    outputs.insert(outputs.end(), result.begin(), result.end());
  }
  return outputs;
}

// Libraries fix their ISA and their pools as they load, so each setting takes a process.
// Returns the outputs of each contender in turn; none for one that cannot be held to the ISA.
std::vector<Outputs> compute_in_child(const Run &run, const Settings &settings, size_t count) {
  Names shapes, contenders;
  for (const Shape &shape : drift_shapes(run))
    shapes.push_back(shape.name);
  for (const Contender &contender : drift_contenders(run))
    contenders.push_back(contender.name);
  Names arguments{"bench", "--shape", join(shapes, ","), "--only", join(contenders, ",")};
  arguments.insert(arguments.end(), {"--isa", settings.isa, "--emit-outputs-on-threads",
                                     std::to_string(settings.threads)});
  if (!run.options.other.empty())
    arguments.insert(arguments.end(), {"--other", run.options.other});
  std::vector<char *> argv(arguments.size() + 1);
  std::transform(arguments.begin(), arguments.end(), argv.begin(),
                 [](std::string &argument) { return argument.data(); });

  const std::unique_ptr<FILE, int (*)(FILE *)> file(std::tmpfile(), std::fclose);
  if (!file)
    throw std::runtime_error("drift: cannot create a temporary file");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(file.get()), STDOUT_FILENO);
  pid_t child = 0;
  int status = posix_spawn(&child, "/proc/self/exe", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  const auto failure = "drift: this failed: " + join(arguments, " ");
  if (status != 0 || waitpid(child, &status, 0) != child || status != 0)
    throw std::runtime_error(failure);

  std::rewind(file.get());
  std::vector<Outputs> results;
  for (size_t i = 0; i < contenders.size(); i++) {
    const bool held = std::fgetc(file.get()) == 1;
    Outputs outputs(count);
    if (std::fread(outputs.data(), sizeof(float), count, file.get()) != count)
      throw std::runtime_error(failure);
    // An ISA that the whole run asks for, and a peer cannot follow, is the same in both processes.
    results.push_back(held || settings.isa == run.options.settings.isa ? outputs : Outputs());
  }
  return results;
}

// The outputs that at least one variation has changed.
struct Changes {
  std::vector<bool> changed;

  void add(const Outputs &usual, const Outputs &varied) {
    changed.resize(std::max(changed.size(), varied.size()));
    for (size_t i = 0; i < varied.size(); i++)
      if (std::memcmp(&usual[i], &varied[i], sizeof(float)) != 0)
        changed[i] = true;
  }

  double percent() const {
    const auto count = double(std::count(changed.begin(), changed.end(), true));
    return changed.empty() ? NAN : 100 * count / double(changed.size());
  }
};

struct Drift {
  Outputs usual;
  Changes batch, slice, threads, isa;
};

// samebits' other ISAs that the peers have an equivalent of.
Names other_isas(const Run &run) {
  Names isas;
  for (const auto &isa : runnable_isas())
    if (isa != run.isa && isa != "scalar")
      isas.push_back(isa);
  return isas;
}

} // namespace

void emit_outputs(const Run &run) {
  for (const Library &library : run.libraries)
    for (const Contender &contender : contenders_named({library}, run.options.only)) {
      const Outputs outputs = compute(contender, run.options.shapes);
      std::fputc(library.held ? 1 : 0, stdout);
      std::fwrite(outputs.data(), sizeof(float), outputs.size(), stdout);
    }
}

void run_drift(Run &run) {
  const Shapes shapes = drift_shapes(run);
  const auto contenders = shapes.empty() ? std::vector<Contender>() : drift_contenders(run);
  const Names isas = other_isas(run);
  Names labels;
  std::vector<Drift> drifts(contenders.size());
  for (size_t i = 0; i < contenders.size(); i++) {
    labels.push_back(contenders[i].name);
    Drift &drift = drifts[i];
    drift.usual = compute(contenders[i], shapes);
    for (const size_t rows : batch_sizes)
      drift.batch.add(drift.usual, compute(contenders[i], shapes, rows));
    for (const size_t columns : slice_widths)
      drift.slice.add(drift.usual, compute(contenders[i], shapes, whole, columns));
  }
  const auto vary = [&](const Settings &settings, Changes Drift::*changes) {
    if (drifts.empty())
      return;
    const auto results = compute_in_child(run, settings, drifts[0].usual.size());
    for (size_t i = 0; i < drifts.size(); i++)
      (drifts[i].*changes).add(drifts[i].usual, results[i]);
  };
  for (const size_t threads : thread_counts)
    vary({run.options.settings.isa, threads}, &Drift::threads);
  for (const auto &isa : isas)
    vary({isa, 1}, &Drift::isa);

  run.report.start_table("drift",
                         "outputs that change in batches of 1 or 8 rows, in slices of 100 columns, "
                         "on 2 to 4 threads,\nand on " +
                             join(isas, " or ") + " ('-': the library cannot be switched here)",
                         labels);
  Figures samebits;
  for (size_t i = 0; i < drifts.size(); i++) {
    const std::vector<Cell> cells{{"batch", "%", drifts[i].batch.percent()},
                                  {"slice", "%", drifts[i].slice.percent()},
                                  {"threads", "%", drifts[i].threads.percent()},
                                  {"isa", "%", drifts[i].isa.percent()}};
    run.report.row(labels[i], cells);
    for (const Cell &cell : cells)
      if (is_samebits(contenders[i])) {
        if (cell.value > 0)
          throw std::runtime_error(labels[i] + " changed its bits with the " + cell.column);
        samebits.add("", cell.value);
      }
  }
  run.report.target("percentage of samebits' outputs that change", samebits.highest(),
                    Bound::at_most, 0);
}

} // namespace bench
