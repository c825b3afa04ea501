#pragma once

#include <optional>

#include "core/ir/graph.h"
#include "core/quantize/scheme.h"

namespace oned {

/// Where an operator's outputs get their scale and zero point.
enum class OutputScale {
  /// It has no integer form.
  kNone,
  /// From their own calibrated range, unless fixed_output() has them.
  kRecorded,
  /// The same, with a scale that is a whole number.
  kWhole,
  /// From the first float input.
  kOfInput,
  /// From that input, which has the same elements, and so may in turn be given the output's.
  kShared,
  /// From their own range. The inputs are given it too, where nothing else reads them.
  kImposed,
  /// The same, and the other inputs get a QUANTIZE, since the kernel does not rescale.
  kUniform,
};

/// With `max_pool_keeps_scale`, ONE's max pools follow TFLite's rule.
OutputScale output_scale(const Node& node, const Scheme& scheme, bool max_pool_keeps_scale = false);

/// The parameters of an output whose range is known in advance.
std::optional<Affine> fixed_output(const Node& node, const Scheme& scheme);

/// Where a layer, whose outputs are sums of inputs times constant weights, has its operands.
struct LayerOperands {
  static constexpr int kWeights = 1;
  int input;
  int bias;
  /// The weights' axis of output channels.
  int channel_axis;
};
std::optional<LayerOperands> layer_operands(const Node& node);

/// Whether ONE gives each element of this constant input a scale of its own.
bool has_scale_per_value(const Node& node, int input, Precision precision);

/// Whether it only moves or picks elements.
bool moves_data(const Node& node);

/// Whether this is a PADV2 with the lowest float, as stands ahead of a max pool.
bool pads_with_nothing(const Node& node);

/// False for an omitted input.
inline bool holds_floats(const Value* value) { return value && value->dtype() == DType::kFloat32; }

/// Whether it reads or writes floats. The other operators stay as they are.
bool touches_floats(const Node& node);

}  // namespace oned
