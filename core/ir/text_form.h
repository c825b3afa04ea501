#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/ir/model.h"

namespace oned {

// The text form, for people and for tests. docs/architecture.md has the grammar.
//
//   input x: f32[1, height, 8, 3]
//   y = CONV_2D(x, random f32[4, 3, 3, 3], random f32[4]) {padding: SAME}
//   output MUL(y, f32[] {0.5}) {fused_activation_function: RELU}

/// Constants of more than `max_elements` are written as `{...}`, which does not parse.
std::string to_text(const Model& model, int64_t max_elements = 16);

/// `random` constants are seeded, so the same text gives the same model.
Model parse_model(std::string_view text, std::span<const OpDef* const> operators);

}  // namespace oned
