#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/runtime/operator_key.h"

namespace oned {

/// What was measured on this machine: the content of exec_time.json and of the file beside it.
struct ExecTimes {
  /// ONE's mark for an operator that a backend cannot run.
  static constexpr int64_t kUnsupported = 2147483647;

  struct Mean {
    double microseconds = 0;
    int samples = 0;
    /// The oldest samples fade, so that the mean follows a machine that has changed.
    void add(double sample);
  };
  struct Subject {
    std::string backend;
    /// An operator's, or for copies, that of the backend that they go to.
    std::string name;
    bool is_quantized = false;
    auto operator<=>(const Subject&) const = default;
  };
  /// By size.
  using Series = std::map<uint32_t, Mean>;
  /// The plan that ran a model fastest.
  struct Verdict {
    /// For the operators that `operators` leaves out.
    std::string backend;
    /// By an operator's number in the model. Empty unless the plan is mixed.
    std::map<size_t, std::string> operators;
    /// Of each plan that was tried.
    std::map<std::string, double> milliseconds;
  };
  struct Sample {
    std::string backend;
    OperatorKey key;
    double microseconds;
  };

  /// All that ONE's layout holds.
  std::map<Subject, Series> series;
  /// By backend, then by an operator's form and the conditions of its run.
  std::map<std::string, std::map<std::string, Mean>> forms;
  /// By a digest of the model, its inputs' shapes and the conditions.
  std::map<std::string, Verdict> verdicts;
  /// Empty if unknown.
  std::string host;
  /// By backend.
  std::map<std::string, std::string> devices;

  bool knows(const std::string& backend) const;
  /// The operator's own time if it was measured under these conditions, or else ONE's
  /// interpolation by size. None if there is no record, or if it is marked as unsupported.
  std::optional<double> microseconds(const std::string& backend, const OperatorKey& key,
                                     const std::string& conditions) const;
  /// The samples of one measurement. Those of one size count as one, with their mean.
  void record(std::span<const Sample> samples, const std::string& conditions);
  /// Drops all that concerns the backend.
  void forget(const std::string& backend);
};

/// What a copy of so many bytes is filed under, with the backend that it comes from.
OperatorKey copy_key(const std::string& to, int64_t bytes);

/// The model of this machine's CPU.
std::string host_identity();

}  // namespace oned
