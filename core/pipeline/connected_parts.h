#pragma once

#include "core/formats/nnpackage.h"
#include "core/ir/model.h"
#include "core/pipeline/step.h"

namespace oned {

/// The parts that a `.conn.json` or `.conn.ini` file lists, wired as a package's models are.
struct ConnectedParts {
  /// The parts lie beside `file`. Fails unless they have the ports that it lists, and those
  /// connect.
  explicit ConnectedParts(const InputFile& file);

  /// Its models have names, but no bytes.
  Package wiring;
  /// In an order in which they can run. A package's input feeds only one model, so the first part
  /// to read an input that others need too also gives it as an output.
  std::vector<Model> models;
};

}  // namespace oned
