#include "libraries.h"

#include "module.h"
#include "patches.h"
#include "samebits_library.h"

#include <cstdlib>
#include <filesystem>
#include <map>

namespace bench {
namespace {

// With one accumulator, the compiler may not vectorise the sum.
void plain_matmul(size_t m, size_t n, size_t k, const float *x, const float *w, float *out,
                  size_t out_stride) {
  for (size_t j = 0; j < n; j++)
    for (size_t i = 0; i < m; i++) {
      float sum = 0;
      for (size_t p = 0; p < k; p++)
        sum += x[i * k + p] * w[j * k + p];
      out[i * out_stride + j] = sum;
    }
}

// What the peers read as they load. With one thread they start no others that could spin.
void set_environment(const Settings &settings) {
  for (const char *override : {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "MKL_ENABLE_INSTRUCTIONS",
                               "MKL_CBWR", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"})
    unsetenv(override);
  for (const char *count : {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"})
    setenv(count, std::to_string(settings.threads).c_str(), 1);
  setenv("OMP_WAIT_POLICY", "passive", 1);

  const std::map<std::string, const char *> openblas_cores{
      {"sse2", "Nehalem"}, {"avx2", "Haswell"}, {"avx512", "SkylakeX"}};
  if (const auto core = openblas_cores.find(settings.isa); core != openblas_cores.end())
    setenv("OPENBLAS_CORETYPE", core->second, 1);
}

Library open_peer_module(const std::string &name, const Settings &settings) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(name + ".so");
  Library library;
  library.name = name;
  if (std::filesystem::exists(path))
    MODULE_FUNCTION(open_module(path), open_peer)(settings, library);
  return library;
}

} // namespace

std::vector<Library> open_libraries(const Options &options) {
  const Settings &settings = options.settings;
  set_environment(settings);
  std::vector<Library> libraries{Samebits(settings).library("samebits")};
  if (!options.other.empty())
    libraries.push_back(Samebits(settings, options.other).library("other"));
  libraries.push_back(
      {"plain", "-", "one scalar accumulator", true, {routine_contender("plain", plain_matmul)}});
  for (const char *name : {"highway", "openblas", "mkl", "onednn", "onnxruntime"})
    libraries.push_back(open_peer_module(name, settings));
  return libraries;
}

std::vector<Contender> contenders_named(const std::vector<Library> &libraries, const Names &names) {
  std::vector<Contender> chosen;
  for (const Library &library : libraries) {
    // "samebits" is both a library and one of its contenders. It means the contender.
    const bool whole = contains(names, library.name) && !library.contenders.empty() &&
                       library.contenders[0].name != library.name;
    for (const Contender &contender : library.contenders)
      if (whole || contains(names, contender.name))
        chosen.push_back(contender);
  }
  return chosen;
}

} // namespace bench
