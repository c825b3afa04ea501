#pragma once

#include <filesystem>
#include <mutex>
#include <string>

#include "backends/plugin/oned_plugin.h"

namespace oned::plugin {

/// A plug-in's file. It is loaded at its first use, and stays loaded, since drivers leave threads
/// and exit handlers behind.
class Library {
 public:
  explicit Library(std::filesystem::path file) : file_(std::move(file)) {}

  /// Null if it is refused. Only its lists may be read.
  const oned_plugin* loaded() const;
  /// These two throw Error if it is refused or does not open.
  const oned_plugin& opened() const;
  const std::string& identity() const;

  /// Throws a function's message, if it gave one.
  void check(oned_error error) const;

 private:
  const oned_plugin* load() const;

  std::filesystem::path file_;
  mutable std::once_flag load_tried_;
  mutable std::once_flag open_tried_;
  mutable const oned_plugin* plugin_ = nullptr;
  mutable std::string refusal_;
  mutable std::string open_failure_;
  mutable std::string identity_;
};

}  // namespace oned::plugin
