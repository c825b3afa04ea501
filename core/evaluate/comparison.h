#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/evaluate/probes.h"

namespace oned {

/// How far a tensor is from the expected one, as real numbers: quantized ones are dequantized.
struct Difference {
  /// Infinite if the shapes differ, or the places of NaNs and infinities.
  double max_error = 0;
  double mean_error = 0;
  /// `max_error` as a share of the expected tensor's largest magnitude. Plain integers, such as
  /// indices, cannot be nearly right: for them it is 1 if any differs.
  double relative = 0;
  double cosine = 1;

  static Difference between(const Tensor& expected, const Tensor& actual);
  /// The largest `relative` among the pairs.
  static double worst(const std::vector<Tensor>& expected, const std::vector<Tensor>& actual);
};

/// The first elements that each input and each operator's output had in a run, in its order.
class Trace {
 public:
  struct Entry {
    const Value* value;
    Tensor tensor;
  };

  /// It refers to `model`.
  Trace(const Model& model, const Probe& probe, const Runner& runner);

  const std::vector<Entry>& entries() const { return entries_; }
  /// Null if the run never wrote it.
  const Tensor* find(const Value* value) const;

 private:
  std::vector<Entry> entries_;
};

struct Parting {
  /// In the expected run's model.
  const Value* value;
  Difference difference;
};

/// The first tensor of `expected` that is off by more than `tolerance` in `actual`. Tensors are
/// paired by name and shape, and those without one such partner are passed over.
std::optional<Parting> first_parting(const Trace& expected, const Trace& actual, double tolerance);

/// For messages: the operator that writes `value`, or the input that it is.
std::string writer_of(const Value& value);

}  // namespace oned
