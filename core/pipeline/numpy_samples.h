#pragma once

#include "core/pipeline/entry_point.h"
#include "core/quantize/samples.h"

namespace oned {

/// Binds NumPy's arrays to a model's inputs. Messages do not name the file.
class NumpyInputs {
 public:
  /// `entry`, unless null, adds the other names that it knows the inputs by.
  NumpyInputs(const Graph& graph, const EntryPoint* entry);

  const std::vector<ValueInfo>& inputs() const { return inputs_; }

  /// The arrays of a .npy or .npz file, in the order of the inputs.
  std::vector<Tensor> arrays(const Bytes& file) const;
  /// Cuts a file's arrays into samples along their first axis. `name` is the file's.
  Samples stacked(const Bytes& file, const std::string& name) const;

 private:
  std::optional<size_t> place_of(const std::string& key) const;

  std::vector<ValueInfo> inputs_;
  std::optional<EntryPoint> entry_;
};

/// An array that lacks only the input's batch axis gets one of size 1.
Tensor with_batch_axis(Tensor array, const ValueInfo& input);

}  // namespace oned
