#pragma once

#include <span>
#include <string_view>

#include "core/codegen/step_writer.h"

namespace oned::codegen {

/// Writes the function of an operator that the reference kernel supports, with static shapes.
struct Lowering {
  std::string_view operator_name;
  void (*write)(StepWriter&);
};

std::span<const Lowering> layer_lowerings();
std::span<const Lowering> image_lowerings();
std::span<const Lowering> movement_lowerings();
std::span<const Lowering> reduction_lowerings();

bool has_elementwise_lowering(const Node& node);
/// Finishes an element before it reads the next, so that the output may lie on an input.
void write_elementwise(StepWriter& writer);

}  // namespace oned::codegen
