#pragma once

#include <optional>

#include "core/ir/graph.h"
#include "core/quantize/scheme.h"

namespace oned {

/// Where an operator's output gets its scale and zero point.
enum class OutputScale {
  /// From its own calibrated range.
  kRecorded,
  /// From input 0.
  kOfInput,
  /// From input 0, which has the same elements, and so may in turn be given the output's.
  kShared,
  /// From its own range. The inputs are given it too, where nothing else reads them.
  kImposed,
  kSoftmax,
};

struct OperatorRule {
  const OpDef* op;
  OutputScale in_one = OutputScale::kRecorded;
  OutputScale in_tflite = in_one;
  /// For a layer with inputs (x, weights, bias?): the weights' axis of output channels.
  std::optional<int> channel_axis;

  OutputScale output_scale(Convention convention) const {
    return convention == Convention::kOne ? in_one : in_tflite;
  }
};

/// Null if the operator has no quantized form.
const OperatorRule* find_rule(const Node& node);

/// The nodes that read or write floats. The others stay as they are.
std::vector<Node*> float_nodes(Graph& graph);

Activation fused_activation(const Node& node);

/// Fails unless this is a float32 graph whose every operator can be quantized, and lists the
/// others.
void require_quantizable(Graph& graph);

}  // namespace oned
