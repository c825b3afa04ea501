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

struct Relu0To1 {
  static const OpDef def;
};

struct Logistic {
  static const OpDef def;
};

struct Tanh {
  static const OpDef def;
};

struct Elu {
  static const OpDef def;
};

struct HardSwish {
  static const OpDef def;
};

struct Gelu {
  static const OpDef def;
  /// Whether tanh stands in for the error function.
  bool approximate = false;
  void fields(Fields& f) { f("approximate", approximate); }
};

struct LeakyRelu {
  static const OpDef def;
  float alpha = 0;
  void fields(Fields& f) { f("alpha", alpha); }
};

/// LEAKY_RELU with the slopes in input 1, which broadcasts and may be quantized per channel.
struct Prelu {
  static const OpDef def;
};

float logistic(float x);

/// Over the last axis. A quantized output may be on any scale.
struct Softmax {
  static const OpDef def;
  float beta = 1;
  void fields(Fields& f) { f("beta", beta); }
};

struct LogSoftmax {
  static const OpDef def;
};

}  // namespace oned
