// Highway's own dot product, and samebits' 4x2 dot tile written with Highway. foreach_target.h
// compiles this file once for each of Highway's targets.
#include "patches.h"
#include "text.h"

#include <map>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peers/highway.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/dot/dot-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

const char *target_name() { return hwy::TargetName(HWY_TARGET); }

void dot_matmul(size_t m, size_t n, size_t k, const float *x, const float *w, float *out,
                size_t out_stride) {
  for (size_t j = 0; j < n; j++)
    for (size_t i = 0; i < m; i++)
      out[i * out_stride + j] = hn::Dot::Compute<0>(Floats(), x + i * k, w + j * k, k);
}

// Four weight rows by one or two activation rows. Scalable vectors cannot live in an array.
template <bool two_rows>
HWY_INLINE void tile(size_t k, const float *x, const float *w, float *out, size_t out_stride) {
  const Floats d;
  const size_t lanes = hn::Lanes(d), whole = k - k % lanes;
  Vector a0 = hn::Zero(d), a1 = a0, a2 = a0, a3 = a0, b0 = a0, b1 = a0, b2 = a0, b3 = a0;
  for (size_t p = 0; p < whole; p += lanes) {
    const Vector w0 = hn::LoadU(d, w + p), w1 = hn::LoadU(d, w + k + p);
    const Vector w2 = hn::LoadU(d, w + 2 * k + p), w3 = hn::LoadU(d, w + 3 * k + p);
    const Vector xa = hn::LoadU(d, x + p);
    a0 = hn::MulAdd(xa, w0, a0), a1 = hn::MulAdd(xa, w1, a1);
    a2 = hn::MulAdd(xa, w2, a2), a3 = hn::MulAdd(xa, w3, a3);
    if constexpr (two_rows) {
      const Vector xb = hn::LoadU(d, x + k + p);
      b0 = hn::MulAdd(xb, w0, b0), b1 = hn::MulAdd(xb, w1, b1);
      b2 = hn::MulAdd(xb, w2, b2), b3 = hn::MulAdd(xb, w3, b3);
    }
  }
  const auto finish = [&](size_t i, size_t j, Vector chains) HWY_ATTR {
    float sum = hn::GetLane(hn::SumOfLanes(d, chains));
    for (size_t p = whole; p < k; p++)
      sum += x[i * k + p] * w[j * k + p];
    out[i * out_stride + j] = sum;
  };
  finish(0, 0, a0), finish(0, 1, a1), finish(0, 2, a2), finish(0, 3, a3);
  if constexpr (two_rows)
    finish(1, 0, b0), finish(1, 1, b1), finish(1, 2, b2), finish(1, 3, b3);
}

void tile_matmul(size_t m, size_t n, size_t k, const float *x, const float *w, float *out,
                 size_t out_stride) {
  size_t j = 0;
  for (; j + 4 <= n; j += 4) {
    size_t i = 0;
    for (; i + 2 <= m; i += 2)
      tile<true>(k, x + i * k, w + j * k, out + i * out_stride + j, out_stride);
    if (i < m)
      tile<false>(k, x + i * k, w + j * k, out + i * out_stride + j, out_stride);
  }
  dot_matmul(m, n - j, k, x, w + j * k, out + j, out_stride);
}

} // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {

HWY_EXPORT(target_name);
HWY_EXPORT(dot_matmul);
HWY_EXPORT(tile_matmul);

static void open_highway(const Settings &settings, Library &library) {
  const std::map<std::string, int64_t> targets{
      {"sse2", HWY_SSSE3}, {"avx2", HWY_AVX2}, {"avx512", HWY_AVX3}};
  const auto target = targets.find(settings.isa);
  if (target != targets.end())
    hwy::DisableTargets(target->second - 1); // a better target has a lower bit

  library.version = format("%d.%d.%d", HWY_MAJOR, HWY_MINOR, HWY_PATCH);
  // The first dispatch makes the choice, so the routines below are the target's own.
  library.code_path = HWY_DYNAMIC_DISPATCH(target_name)();
  library.held = target != targets.end() && library.code_path == hwy::TargetName(target->second);
  library.contenders = {routine_contender("highway-dot", HWY_DYNAMIC_DISPATCH(dot_matmul)),
                        routine_contender("highway-tile", HWY_DYNAMIC_DISPATCH(tile_matmul))};
}

} // namespace bench

void open_peer(const bench::Settings &settings, bench::Library &library) {
  bench::open_highway(settings, library);
}
#endif
