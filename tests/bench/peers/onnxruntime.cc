#include "module.h"
#include "peers/onnx_model.h"

#include <cstdlib>
#include <memory>

#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

namespace {

using namespace bench;

struct BoundSession {
  Ort::Session session;
  Ort::IoBinding binding{session};
  Ort::RunOptions run_options;

  BoundSession(const Ort::Env &env, const std::string &model, const Ort::SessionOptions &options)
      : session(env, model.data(), model.size(), options) {}
};

Call prepare(const Ort::Env &env, size_t threads, const Shape &shape, const Operands &at) {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_ENABLE_ALL).SetIntraOpNumThreads(int(threads));
  options.AddConfigEntry("session.intra_op.allow_spinning", "0");
  const onnx::Model model = onnx::model(shape, at);
  const auto bound = std::make_shared<BoundSession>(env, model.wire, options);

  const auto cpu = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto view = [&](const float *data, size_t count, const onnx::Dims &dims) {
    return Ort::Value::CreateTensor(cpu, const_cast<float *>(data), count, dims.data(),
                                    dims.size());
  };
  bound->binding.BindInput("x", view(at.x, shape.x_count(), model.x));
  bound->binding.BindOutput("out", view(at.out, shape.m * shape.n, model.out));
  return [bound] { bound->session.Run(bound->run_options, bound->binding); };
}

} // namespace

void open_peer(const Settings &settings, Library &library) {
  // Microsoft's build would otherwise report its use over the network.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const OrtApiBase *base = MODULE_FUNCTION(open_module(ONNXRUNTIME_LIBRARY), OrtGetApiBase)();
  const OrtApi *api = base->GetApi(ORT_API_VERSION);
  if (!api)
    throw std::runtime_error("ONNX Runtime is older than the headers that came with the peers");
  Ort::InitApi(api);
  const auto env = std::make_shared<Ort::Env>(ORT_LOGGING_LEVEL_ERROR, "bench");

  library.version = base->GetVersionString();
  library.code_path = "the CPU's widest (it has no query and no switch)";
  library.contenders = {
      {"onnxruntime", [env, threads = settings.threads](const Shape &shape, const Operands &at) {
         return Calls{prepare(*env, threads, shape, at)};
       }}};
}
