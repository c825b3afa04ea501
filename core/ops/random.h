#pragma once

// Each of these operators has a stream of its own, which goes on from run to run. If both seeds
// are 0, it differs each time the state starts.

#include "core/ir/operator.h"

namespace oned {

/// While one lives, the operators without seeds draw the same numbers each time, in all threads.
class RepeatableRandomness {
 public:
  RepeatableRandomness();
  RepeatableRandomness(const RepeatableRandomness&) = delete;
  RepeatableRandomness& operator=(const RepeatableRandomness&) = delete;
  ~RepeatableRandomness();
};

struct Seeded {
  int64_t seed = 0;
  int64_t seed2 = 0;
  void fields(Fields& f) { f("seed", seed)("seed2", seed2); }
};

/// Floats in [0, 1), in the shape that input 0 holds.
struct RandomUniform : Seeded {
  static const OpDef def;
};

struct RandomStandardNormal : Seeded {
  static const OpDef def;
};

/// TensorFlow's, as a custom operator. It has no stream: the two seeds in input 1 decide.
struct StatelessRandomUniform {
  static const OpDef def;
};

/// For each row of logits in input 0, as many classes as input 1 says, drawn by their softmax.
struct Multinomial : Seeded {
  static const OpDef def;
};

}  // namespace oned
