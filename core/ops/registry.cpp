#include "core/ops/registry.h"

#include <algorithm>

#include "core/ir/text_form.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"
#include "core/ops/pooling.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"

namespace oned {

std::span<const OpDef* const> all_operators() {
  static constexpr const OpDef* kAll[] = {
      &Add::def,
      &AveragePool2D::def,
      &Concatenation::def,
      &Conv2D::def,
      &DepthwiseConv2D::def,
      &Dequantize::def,
      &FullyConnected::def,
      &MaxPool2D::def,
      &Mean::def,
      &Mul::def,
      &Pad::def,
      &Quantize::def,
      &Relu::def,
      &Relu6::def,
      &ReluN1To1::def,
      &Reshape::def,
      &Softmax::def,
      &Squeeze::def,
      &Sub::def,
      &Transpose::def,
  };
  return kAll;
}

const OpDef* find_operator(std::string_view name) {
  const auto found = std::ranges::find(all_operators(), name, &OpDef::name);
  return found == all_operators().end() ? nullptr : *found;
}

Model parse_model(std::string_view text) { return parse_model(text, all_operators()); }

}  // namespace oned
