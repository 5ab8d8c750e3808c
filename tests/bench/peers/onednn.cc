#include "library.h"
#include "text.h"

#include <dnnl.hpp>
#include <dnnl_debug.h>
#include <map>

namespace {

using namespace bench;
using dnnl::memory;

Calls prepare(const Shape &shape, const Operands &at) {
  if (shape.is_conv())
    return {};
  const auto m = memory::dim(shape.m), n = memory::dim(shape.n), k = memory::dim(shape.k);
  const bool kn = shape.kn;
  const Call sgemm = [=] {
    dnnl::error::wrap_c_api(
        dnnl_sgemm('N', kn ? 'N' : 'T', m, n, k, 1, at.x, k, at.w, kn ? n : k, 0, at.out, n),
        "dnnl_sgemm failed");
  };

  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const auto view = [&](const memory::dims &sizes, memory::format_tag layout, const float *data) {
    return memory({sizes, memory::data_type::f32, layout}, engine, const_cast<float *>(data));
  };
  const memory x = view({m, k}, memory::format_tag::ab, at.x);
  const memory w = view({k, n}, kn ? memory::format_tag::ab : memory::format_tag::ba, at.w);
  const memory out = view({m, n}, memory::format_tag::ab, at.out);
  const dnnl::matmul matmul(
      dnnl::matmul::primitive_desc(engine, x.get_desc(), w.get_desc(), out.get_desc()));
  const std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, out}};
  const Call primitive = [engine, matmul, arguments, stream = dnnl::stream(engine)]() mutable {
    matmul.execute(stream, arguments);
    stream.wait();
  };
  return {sgemm, primitive};
}

} // namespace

// The thread count comes from OMP_NUM_THREADS.
void open_peer(const Settings &settings, Library &library) {
  const std::map<std::string, dnnl_cpu_isa_t> isas{{"sse2", dnnl_cpu_isa_sse41},
                                                   {"avx2", dnnl_cpu_isa_avx2},
                                                   {"avx512", dnnl_cpu_isa_avx512_core}};
  const auto isa = isas.find(settings.isa);
  library.held = isa != isas.end() && dnnl_set_max_cpu_isa(isa->second) == dnnl_success;
  const dnnl_version_t *version = dnnl_version();
  library.version = format("%d.%d.%d", version->major, version->minor, version->patch);
  library.code_path = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
  library.contenders = {{"onednn", prepare}};
}
