#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"

namespace oned {

struct Relu {
  static const OpDef def;
  static constexpr Activation kActivation = Activation::kRelu;
};

struct Relu6 {
  static const OpDef def;
  static constexpr Activation kActivation = Activation::kRelu6;
};

struct ReluN1To1 {
  static const OpDef def;
  static constexpr Activation kActivation = Activation::kReluN1To1;
};

/// The fused activation that does what `op` does, if it is one of the three above.
std::optional<Activation> as_activation(const Operator& op);

/// Over the last axis. Quantized forms compute in real numbers, so any output scale will do.
struct Softmax {
  static const OpDef def;
  float beta = 1;
  void fields(Fields& f) { f("beta", beta); }
};

}  // namespace oned
