#include <mkl_cblas.h>
#include <mkl_service.h>

#include "peers/cblas_calls.h"
#include "text.h"

#include <map>

void open_peer(const bench::Settings &settings, bench::Library &library) {
  const std::map<std::string, int> isas{
      {"sse2", MKL_ENABLE_SSE4_2}, {"avx2", MKL_ENABLE_AVX2}, {"avx512", MKL_ENABLE_AVX512}};
  const auto isa = isas.find(settings.isa);
  const bool accepted = isa != isas.end() && mkl_enable_instructions(isa->second) == 1;
  // MKL's switch acts on Intel's processors only.
  library.held = accepted && __builtin_cpu_is("intel");
  mkl_set_dynamic(0);
  mkl_set_num_threads(int(settings.threads));

  MKLVersion version;
  mkl_get_version(&version);
  library.version = bench::format("%d.%d", version.MajorVersion, version.UpdateVersion);
  library.code_path = version.Processor;
  library.contenders = {{"mkl", bench::cblas_calls}};
}
