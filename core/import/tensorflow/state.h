#pragma once

#include "core/import/tensorflow/scope.h"

namespace oned::tensorflow {

/// Whether the placeholder is one bool, with a name such as is_training or keras_learning_phase.
bool is_training_switch(const SourceNode& node);

bool fills_table(const SourceNode& node);

/// Assigns their stored values to the variables that are state.
void emit_initial_values(Import& import, Emitter& e);

}  // namespace oned::tensorflow
