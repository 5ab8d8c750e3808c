#include "samebits_library.h"

#include "module.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <type_traits>

namespace bench {
namespace {

samebits_matmul_desc matmul_desc(const Shape &shape, const Operands &at) {
  samebits_matmul_desc desc{};
  desc.m = shape.m, desc.n = shape.n, desc.k = shape.k;
  desc.w_layout = shape.kn ? SAMEBITS_W_KN : SAMEBITS_W_NK;
  desc.x = at.x, desc.w = at.w, desc.out = at.out;
  return desc;
}

samebits_conv_desc conv_desc(const Shape &shape, const Operands &at) {
  const Conv &conv = shape.conv;
  samebits_conv_desc desc{};
  desc.rank = conv.rank, desc.batch = 1, desc.groups = conv.groups;
  desc.in_channels = conv.in_channels, desc.out_channels = conv.out_channels;
  desc.x = at.x, desc.w = at.w, desc.bias = at.bias, desc.out = at.out;
  const auto set = [&](size_t *field, const Axes &axes) {
    std::copy(axes.end() - conv.rank, axes.end(), field);
  };
  set(desc.input, conv.input);
  set(desc.kernel, conv.kernel);
  set(desc.stride, conv.stride);
  set(desc.dilation, conv.dilation);
  set(desc.pad_before, conv.pad);
  set(desc.pad_after, conv.pad);
  return desc;
}

std::shared_ptr<void> aligned_memory(size_t bytes) {
  constexpr size_t line = 64;
  return {std::aligned_alloc(line, (bytes / line + 1) * line), std::free};
}

void transpose(const float *source, size_t rows, size_t columns, float *target) {
  for (size_t i = 0; i < rows * columns; i++)
    target[i % columns * rows + i / columns] = source[i];
}

} // namespace

Names runnable_isas() {
  Names isas;
  while (const char *isa = samebits_isa_name(isas.size()))
    isas.emplace_back(isa);
  return isas;
}

#define API(name) MODULE_FUNCTION(module, samebits_##name)

struct Samebits::Build {
  void *module;
  std::shared_ptr<samebits_context> context;

  void check(samebits_status status) const {
    if (status != SAMEBITS_OK)
      throw std::runtime_error(std::string("samebits: ") + API(status_message)(status));
  }

  template <class Desc, class Run, class Pack>
  Call prepare(Desc desc, Run run, Pack pack, bool packed,
               const std::shared_ptr<void> &copy = {}) const {
    samebits_weights *weights = nullptr;
    if (packed) {
      check(pack(context.get(), &desc, &weights));
      desc.packed_w = weights;
      desc.w = nullptr;
      if constexpr (std::is_same_v<Desc, samebits_matmul_desc>)
        desc.w_data = nullptr;
    }
    const std::shared_ptr<samebits_weights> owner(weights, API(weights_free));
    return
        [build = *this, owner, copy, run, desc] { build.check(run(build.context.get(), &desc)); };
  }

  Call prepare_matmul(samebits_matmul_desc desc, Product product, bool packed) const {
    desc.zero_extended = product.zero_extended;
    if (product.w_dtype == SAMEBITS_FLOAT32)
      return prepare(desc, API(matmul), API(matmul_pack), packed);
    const size_t count = desc.n * desc.k;
    const std::shared_ptr<void> halves = aligned_memory(count * sizeof(uint16_t));
    const samebits_tensor wide{const_cast<float *>(desc.w), SAMEBITS_FLOAT32, 1, {count}, {1}};
    const samebits_tensor narrow{halves.get(), product.w_dtype, 1, {count}, {1}};
    const samebits_convert_desc conversion{sizeof conversion, &wide, &narrow};
    check(API(convert)(context.get(), &conversion));
    desc.w_dtype = product.w_dtype;
    desc.w_data = halves.get();
    desc.w = nullptr;
    return prepare(desc, API(matmul), API(matmul_pack), packed, halves);
  }

  // As between the layers of a network: x is transposed beforehand, and the result only when it is
  // wanted for a check, which first fills `at.out` with NaNs.
  Call prepare_channels_last(const Shape &shape, const Operands &at) const {
    const auto x = aligned_memory(shape.x_count() * sizeof(float));
    const auto out = aligned_memory(shape.m * shape.n * sizeof(float));
    transpose(at.x, shape.conv.in_channels, volume(shape.conv.input),
              static_cast<float *>(x.get()));
    samebits_conv_desc desc = conv_desc(
        shape, {static_cast<float *>(x.get()), at.w, at.bias, static_cast<float *>(out.get())});
    desc.x_layout = desc.out_layout = SAMEBITS_CHANNELS_LAST;
    const Call call = prepare(desc, API(conv), API(conv_pack), true, x);
    return [call, out, checked = at.out, m = shape.m, n = shape.n] {
      call();
      if (std::isnan(*checked))
        transpose(static_cast<float *>(out.get()), m, n, checked);
    };
  }
};

Samebits::Samebits(const Settings &settings, const std::string &path) {
  // Deep binding keeps another build's calls to itself away from the linked one.
  void *module = path.empty() ? RTLD_DEFAULT : open_module(path, RTLD_DEEPBIND);
  samebits_context_options options{};
  options.threads = settings.threads;
  options.isa = settings.isa.empty() ? samebits_isa_name(0) : settings.isa.c_str();
  samebits_context *context = nullptr;
  Build opened{module, nullptr};
  opened.check(API(context_create)(&options, &context));
  opened.context.reset(context, API(context_free));
  build = std::make_shared<const Build>(opened);
}

std::string Samebits::isa() const {
  return MODULE_FUNCTION(build->module, samebits_context_isa)(build->context.get());
}

std::string Samebits::order() const { return MODULE_FUNCTION(build->module, samebits_order)(); }

size_t Samebits::scratch_bytes(const Shape &shape) const {
  void *module = build->module;
  size_t bytes = 0;
  const auto query = [&](auto function, auto desc) {
    build->check(function(build->context.get(), &desc, &bytes));
  };
  if (shape.is_conv())
    query(API(conv_scratch_bytes), conv_desc(shape, {}));
  else
    query(API(matmul_scratch_bytes), matmul_desc(shape, {}));
  return bytes;
}

Contender Samebits::contender(const std::string &name, bool packed, Product product) const {
  // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function's memory
  return {name, [build = build, packed, product](const Shape &shape, const Operands &at) -> Calls {
            void *module = build->module;
            if (shape.is_conv())
              return {build->prepare(conv_desc(shape, at), API(conv), API(conv_pack), packed)};
            return {build->prepare_matmul(matmul_desc(shape, at), product, packed)};
          }};
  // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
}

Contender Samebits::channels_last(const std::string &name) const {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): as above
  return {name, [build = build](const Shape &shape, const Operands &at) {
            return shape.is_conv() ? Calls{build->prepare_channels_last(shape, at)} : Calls{};
          }};
}

Library Samebits::library(const std::string &name) const {
  return {
      name,
      MODULE_FUNCTION(build->module, samebits_version)(),
      isa() + ", order " + order(),
      true,
      {contender(name, false), contender(name + "-packed", true), channels_last(name + "-last")}};
}

} // namespace bench
