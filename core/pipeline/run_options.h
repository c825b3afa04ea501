#pragma once

#include <memory>

#include "core/pipeline/entry_point.h"
#include "core/pipeline/step_files.h"
#include "core/runtime/program.h"

namespace oned {

/// The step's "model", with what its options and its package's settings choose. Options go first.
struct ModelToRun {
  ModelToRun(const Step& step, const Backends& available, Reporter& reporter);

  /// It refers to this object.
  std::shared_ptr<const Program> compile() const;

  std::string name;
  LoadedModel loaded;
  EntryPoint entry;
  Backends backends;
  int threads;
};

}  // namespace oned
