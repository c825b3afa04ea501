#pragma once

#include <string>

#include "core/base/reporter.h"
#include "core/ir/model.h"

namespace oned::codegen {

/// C99 that needs only the standard library, and no heap.
struct CProgram {
  std::string model_h;
  std::string model_c;
  /// Runs the model on raw files.
  std::string main_c;
  /// Weights and tables.
  int64_t constant_bytes;
  int64_t arena_bytes;
  /// Inputs and outputs, which the caller holds.
  int64_t port_bytes;
};

/// For the subgraph `entry`. The same model always gives the same text.
/// Fails with a list of all that cannot be generated.
CProgram generate_c(const Model& model, int entry, Reporter& reporter);

}  // namespace oned::codegen
