#include "peak.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

namespace bench {
namespace {

#ifdef __x86_64__
constexpr size_t chains = 12; // more than latency times pipes, within sixteen registers
#else
constexpr size_t chains = 24;
#endif
constexpr size_t steps = 4096, bursts_per_call = 100;

using Floats4 = float __attribute__((vector_size(16)));

// Volatile, so that the compiler can neither work the loop out nor drop it.
volatile float factor = 0.999F, addend = 0.37F;
thread_local volatile float sink;

template <class Vector> [[gnu::always_inline]] inline void multiply_adds() {
  const Vector a = Vector{} + factor, b = Vector{} + addend;
  Vector sums[chains];
  for (Vector &sum : sums)
    sum = Vector{} + addend;
  for (size_t step = 0; step < steps; step++)
#pragma GCC unroll 24
    for (size_t chain = 0; chain < chains; chain++)
      sums[chain] = sums[chain] * a + b;
  Vector total{};
  for (const Vector &sum : sums)
    total += sum;
  for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); lane++)
    sink = total[lane];
}

void burst_128() { multiply_adds<Floats4>(); }
#ifdef __x86_64__
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));
[[gnu::target("avx2,fma")]] void burst_256() { multiply_adds<Floats8>(); }
[[gnu::target("avx512f")]] void burst_512() { multiply_adds<Floats16>(); }
#endif

struct Burst {
  void (*run)();
  size_t lanes;
  double flops_per_call() const { return 2.0 * double(lanes * chains * steps * bursts_per_call); }
};

Burst burst_for([[maybe_unused]] const std::string &isa) {
#ifdef __x86_64__
  if (isa == "avx512")
    return {burst_512, 16};
  if (isa == "avx2")
    return {burst_256, 8};
#endif
  return {burst_128, 4};
}

// Two threads that take bursts from one counter, so that neither waits for the slower core.
class Pair {
public:
  explicit Pair(Burst burst) : burst(burst), helper([this] { help(); }) {}

  ~Pair() {
    announce([&] { stopping = true; });
    helper.join();
  }

  void run() {
    finished = 0;
    announce([&] { unclaimed = bursts_per_call; });
    while (finished < bursts_per_call)
      work();
  }

private:
  template <class Change> void announce(Change change) {
    const std::lock_guard lock(mutex);
    change();
    wake.notify_one();
  }

  bool work() {
    size_t left = unclaimed;
    if (left == 0 || !unclaimed.compare_exchange_strong(left, left - 1))
      return false;
    burst.run();
    finished++;
    return true;
  }

  void help() {
    using Clock = std::chrono::steady_clock;
    const auto bridge = std::chrono::microseconds(100); // from one call to the next
    while (true) {
      for (auto last = Clock::now(); Clock::now() - last < bridge;)
        if (work())
          last = Clock::now();
      std::unique_lock lock(mutex);
      wake.wait(lock, [&] { return stopping || unclaimed != 0; });
      if (stopping)
        return;
    }
  }

  Burst burst;
  std::atomic<size_t> unclaimed{0}, finished{0};
  bool stopping = false;
  std::mutex mutex;
  std::condition_variable wake;
  std::thread helper;
};

} // namespace

PeakLoop peak_loop(const std::string &isa) {
  const Burst burst = burst_for(isa);
  const Call call = [burst] {
    for (size_t i = 0; i < bursts_per_call; i++)
      burst.run();
  };
  return {call, burst.flops_per_call()};
}

PeakLoop two_thread_peak_loop(const std::string &isa) {
  const Burst burst = burst_for(isa);
  return {[pair = std::make_shared<Pair>(burst)] { pair->run(); }, burst.flops_per_call()};
}

} // namespace bench
