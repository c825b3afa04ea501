#pragma once

#include <utility>

#include "core/ir/graph.h"

namespace oned {

/// A node whose operator is a `T`, or nothing. `->` reaches the attributes.
template <class T>
class Op {
 public:
  Op() = default;
  explicit Op(Node& node) : node_(&node) { assert(node.as<T>()); }

  explicit operator bool() const { return node_ != nullptr; }
  const T& operator*() const { return *node_->as<T>(); }
  const T* operator->() const { return node_->as<T>(); }

  Node& node() const { return *node_; }
  Value* input(size_t index = 0) const { return node_->input(index); }
  Value* output() const { return node_->output(); }

 private:
  Node* node_ = nullptr;
};

/// The node that writes `value`, unless it has effects: no rule may move or repeat those.
inline Node* pure_producer(const Value* value) {
  Node* node = value->producer();
  return node != nullptr && !node->has_effects() ? node : nullptr;
}

/// Nothing for a null `value`, so that matches can be chained.
template <class T>
Op<T> producer(const Value* value) {
  Node* node = value != nullptr ? pure_producer(value) : nullptr;
  return node != nullptr && node->as<T>() ? Op<T>(*node) : Op<T>();
}

/// A commutative operator's computed and constant operand, or nulls unless it has one of each.
inline std::pair<Value*, Value*> computed_and_constant(const Node& node) {
  Value *a = node.input(0), *b = node.input(1);
  if (a->is_constant() == b->is_constant()) return {};
  return b->is_constant() ? std::pair(a, b) : std::pair(b, a);
}

inline bool is_float_constant(const Value* value) {
  return value->is_constant() && value->dtype() == DType::kFloat32;
}

}  // namespace oned
