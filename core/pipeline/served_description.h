#pragma once

// What the step "model-load" leaves in its output folder for the daemon to serve.

#include <filesystem>
#include <optional>

#include "core/formats/annotations.h"
#include "core/ir/tensor.h"
#include "core/options/options.h"

namespace oned {

struct ServedPort {
  /// UTF-8, and unique among the inputs or the outputs.
  std::string name;
  /// Its names in signatures, and ONE's spelling.
  std::vector<std::string> aliases;
  TensorType type;
  /// For an input: the output that gives a sequence its next value.
  std::optional<size_t> fed_by;
};

/// All that the daemon needs to know of a model that it has not opened.
struct ServedDescription {
  static ServedDescription read(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;

  std::vector<ServedPort> inputs;
  std::vector<ServedPort> outputs;
  /// Those of its `model load`.
  Options options;
  Annotations annotations;
  /// Whether it needs a device's driver or a plug-in.
  bool needs_driver = false;
  /// Whether every run does the same work: static shapes, and no loops.
  bool is_steady = false;
  /// Whether the folder has inputs that it is known to run on.
  bool has_warm_up = false;
};

/// A package, as a folder or a zip.
std::filesystem::path served_package(const std::filesystem::path& folder);
std::filesystem::path warm_up_file(const std::filesystem::path& folder, size_t input);

}  // namespace oned
