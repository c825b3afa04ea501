#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/model.h"
#include "core/options/options.h"

namespace oned {

/// What a command runs: the main subgraph, or the signature that the option "signature" names.
struct EntryPoint {
  /// Fails if there is no such signature.
  EntryPoint(const Model& model, const Options& options);

  int index = 0;
  const Graph* graph;
  /// The signatures that name its ports.
  std::vector<const Signature*> signatures;

  /// A port's place, by its tensor's name, its name in a signature, or ONE's spelling of the first.
  std::optional<size_t> find_input(const std::string& name) const;
  std::optional<size_t> find_output(const std::string& name) const;
};

/// ONE's importer rewrites names so, and its users' scripts have them that way.
std::string as_one_spells(const Value* value);

/// For messages: `'x' (float32[1, 3])`.
std::string describe(const Value& port);
std::string describe(std::span<Value* const> ports);

}  // namespace oned
