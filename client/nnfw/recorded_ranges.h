#pragma once

// Quantizing on the device: runs record their ranges in the workspace, for a later session.

#include <filesystem>

#include "core/base/reporter.h"
#include "core/runtime/session.h"

namespace oned::nnfw {

/// Runs the model beside the session's own runs, one operator at a time.
class RangeRecorder {
 public:
  /// It drops what the workspace has of another model.
  RangeRecorder(const Model& model, const Backends& backends,
                const std::filesystem::path& workspace);

  void record(int graph, std::span<const TensorView> inputs);

 private:
  std::filesystem::path file_;
  Session session_;
};

/// With float ports. `scheme` is a name of the quantizer's.
Model quantized(const Model& model, std::string_view scheme, const std::filesystem::path& workspace,
                const Backends& backends, Reporter& reporter);

}  // namespace oned::nnfw
