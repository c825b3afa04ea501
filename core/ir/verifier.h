#pragma once

#include "core/ir/model.h"

namespace oned {

/// Fails on sizes past our limits, and on quantization that does not fit the shape.
void verify(const TensorType& type);

/// Fails unless an output has the element type that its operator's shape rule gave.
void require_dtype(const Node& node, const Value& output, const TensorType& inferred);

/// Fails unless every value is written once and before it is read, constants have their types'
/// sizes, and every operator's outputs agree with its shape rule.
void verify(const Graph& graph);
void verify(const Model& model);

/// What becomes of an output's recorded size where the shape rule cannot tell it.
enum class Hints { kKeep, kDiscard };

/// Verifies like verify(), but overwrites the outputs' shapes with what the rules give: in model
/// files they are only hints.
void infer_shapes(Graph& graph, Hints hints = Hints::kKeep);
void infer_shapes(Node& node, Hints hints);

}  // namespace oned
