#include "race.h"

#include "samebits_library.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>

namespace bench {
namespace {

// In seconds. Warming refills the caches, and outlasts the spin of the last entry's threads.
constexpr double warm_time = 1.5e-3, timed_time = 4e-3;
constexpr double long_call = 30e-3;      // beside which a cold start is nothing
constexpr double clock_interval = 50e-6; // beside which reading the clock is nothing

double seconds_per_call(const Call &call, size_t batch, double duration) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  for (size_t calls = batch;; calls += batch) {
    for (size_t i = 0; i < batch; i++)
      call();
    const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    if (elapsed >= duration)
      return elapsed / double(calls);
  }
}

void time_round(const Call &call, std::vector<double> &times) {
  const bool is_long = !times.empty() && times.back() > long_call;
  const double estimate = is_long ? times.back() : seconds_per_call(call, 1, warm_time);
  times.push_back(seconds_per_call(call, size_t(clock_interval / estimate) + 1, timed_time));
}

// Other tenants only ever add time, but the minimum would reward one lucky burst of the clock.
double mean_of_faster_half(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  times.resize((times.size() + 1) / 2);
  return std::accumulate(times.begin(), times.end(), 0.0) / double(times.size());
}

} // namespace

double Rates::operator[](const std::string &name) const {
  const auto found = measured.find(name);
  return found == measured.end() ? NAN : found->second;
}

double Rates::best_of(const std::vector<std::string> &names) const {
  double best = NAN;
  for (const auto &name : names)
    best = std::fmax(best, (*this)[name]);
  return best;
}

void Race::enter(const Workload &workload, const Contender &contender) {
  for (Call &call : contender.prepare(workload.shape, workload.operands())) {
    const std::vector<float> result = workload.checked_result(contender.name, call);
    if (is_samebits(contender)) {
      const auto &first = samebits_results.try_emplace(&workload, result).first->second;
      if (std::memcmp(first.data(), result.data(), result.size() * sizeof(float)) != 0)
        throw std::runtime_error(contender.name + " gives other bits than the samebits call " +
                                 "before it on " + workload.shape.name);
    }
    entries.push_back({contender.name, std::move(call), workload.shape.flops()});
  }
}

void Race::enter(const std::string &name, const PeakLoop &loop) {
  entries.push_back({name, loop.call, loop.flops});
}

Rates Race::run(size_t rounds) const {
  std::vector<std::vector<double>> times(entries.size());
  std::vector<size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(3);
  for (size_t round = 0; round < rounds; round++) {
    std::shuffle(order.begin(), order.end(), random); // so that no entry always follows another
    for (const size_t i : order)
      time_round(entries[i].call, times[i]);
  }
  Rates rates;
  for (size_t i = 0; i < entries.size(); i++) {
    double &best = rates.measured[entries[i].name];
    best = std::max(best, entries[i].flops / mean_of_faster_half(times[i]) * 1e-9);
  }
  return rates;
}

} // namespace bench
