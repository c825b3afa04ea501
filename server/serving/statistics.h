#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <map>

#include "server/refusal.h"

namespace oned {

struct Tally {
  uint64_t count = 0;
  std::chrono::nanoseconds time{};

  void add(std::chrono::nanoseconds taken) {
    ++count;
    time += taken;
  }
};

struct TimeHistogram : Tally {
  /// In seconds. One more bucket takes the rest.
  static constexpr std::array kBounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                         0.05,   0.1,     0.25,   0.5,   1.0,    2.5,   10.0};
  std::array<uint64_t, kBounds.size() + 1> counts{};

  void add(std::chrono::nanoseconds taken) {
    Tally::add(taken);
    const double seconds = std::chrono::duration<double>(taken).count();
    ++counts[std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()];
  }
};

/// The times of one run.
struct RunTimes {
  std::chrono::nanoseconds input{}, infer{}, output{};
};

struct Phases {
  Tally input, infer, output;

  void add(const RunTimes& times) {
    input.add(times.input);
    infer.add(times.infer);
    output.add(times.output);
  }
};

/// Of one version of a model, since the daemon has it.
struct ServingStatistics {
  /// Of the requests that succeeded: from arrival to answer, and from arrival to their run.
  TimeHistogram latency, queue;
  Phases per_request;
  Tally failures;
  std::map<Code, uint64_t> errors;
  /// Runs, by their rows.
  std::map<int64_t, Phases> per_batch;
  uint64_t rows = 0;
  std::chrono::system_clock::time_point last_success;
  /// At present.
  size_t waiting = 0;
  int runs = 0;
  int sequences = 0;
};

}  // namespace oned
