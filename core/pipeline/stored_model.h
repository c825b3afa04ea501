#pragma once

#include "core/ir/model.h"
#include "core/pipeline/step.h"

namespace oned {

struct LoadedModel {
  Model model;
  /// Those of a package's configuration file.
  std::map<std::string, std::string> settings;
  /// Whether a backend has opened a member of the package. No circle file can hold that.
  bool is_precompiled = false;
};

/// Reads and verifies a circle or TFLite file, or an nnpackage as a folder or a zip. A package with
/// precompiled members needs the backends that are to run it.
LoadedModel load_stored_model(const InputFile& file, Reporter& reporter, const Backends* backends);

}  // namespace oned
