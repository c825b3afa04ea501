#pragma once

#include "core/import/tensorflow/importer.h"

namespace oned::tensorflow {

struct Port {
  std::string name;
  Edge edge;
  /// What the user gave for an input.
  std::optional<Shape> shape;
};

/// What becomes one entry graph of the model.
struct Entry {
  /// The signature's, if there is one.
  std::string key;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// Reports the ports that it had to find itself.
std::vector<Entry> choose_entries(const Source& source, const ImportOptions& options,
                                  Reporter& reporter);

/// The placeholders that `outputs` need, but for training switches.
std::vector<Port> find_inputs(const SourceNodes& nodes, const std::vector<Port>& outputs);

}  // namespace oned::tensorflow
