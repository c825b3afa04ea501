#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/runtime/backend.h"

namespace oned {

enum class TaskKind {
  kOperators,
  /// A reshape, whose output lies where its input does.
  kAlias,
  /// From the host to a device.
  kUpload,
  kDownload,
};

/// Why a task is not on the backend that it should have gone to.
struct Fallback {
  std::string wanted;
  std::string why;
  /// Whether that backend failed, and did not merely decline.
  bool is_fault = false;
};

/// A claim that the plan took, or a copy. Each value that it reads or writes lies in one memory:
/// the graph's own in the host's, and their twins (see DeviceValues) in a device's.
struct Task {
  std::string backend;
  /// A copy's has no nodes.
  Claim claim;
  std::vector<const Value*> results;
  /// None for a task that has nothing to do: its outputs are empty, or lie where its inputs do.
  Variants variants;
  TaskKind kind = TaskKind::kOperators;
  /// The one on whose queue it runs, or null.
  const Device* device = nullptr;
  /// The placer's.
  std::string reason;
  std::optional<Fallback> fallback;
  /// The variant that sessions start with.
  size_t best_variant = 0;

  bool is_copy() const { return kind == TaskKind::kUpload || kind == TaskKind::kDownload; }
  bool reads_host() const { return device == nullptr || kind == TaskKind::kUpload; }
  bool writes_host() const { return device == nullptr || kind == TaskKind::kDownload; }
  /// The graph's value that a copy is of.
  const Value& copied() const { return kind == TaskKind::kUpload ? *claim.inputs[0] : *results[0]; }
  /// Not for a copy.
  const Node& last_node() const { return *claim.nodes.back(); }
  std::span<const Value* const> outputs() const { return results; }
};

}  // namespace oned
