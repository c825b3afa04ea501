#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/rewrite/pass.h"

namespace oned {

class Worklist;

/// Copies of a constant up to this size do not make a model much larger.
constexpr size_t kSmallConstantBytes = 1024;

/// Adds `more` to `origins`. Both are in rising order.
void merge_origins(std::vector<uint32_t>& origins, const std::vector<uint32_t>& more);

/// The only way for a rule to change the graph. A rule checks first, then builds, and ends by
/// returning replace(), bypass() or fold(), after which its matches may be gone. What the root
/// wrote keeps its name and type wherever it is still computed, and always if it is a graph output.
/// New operators get the origins of all that they replace.
class Rewriter {
 public:
  Rewriter(Graph& graph, Node& root, Worklist& worklist, bool may_grow = true)
      : graph_(graph), root_(root), worklist_(worklist), may_grow_(may_grow) {}

  /// Whether the rule may build a changed copy of a constant. The old one stays if it is shared.
  bool may_copy(const Value* constant) const {
    return may_grow_ || constant->has_one_use() || constant->data->size() <= kSmallConstantBytes;
  }

  Value* constant(Tensor tensor);
  /// Adds an operator ahead of the root, or its result if the inputs are constants. See
  /// infer_outputs() for `declared`.
  Value* add(const Operator& op, const std::vector<Value*>& inputs,
             std::vector<TensorType> declared = {});
  Value* reshape(Value* value, const Dims& sizes);
  /// An int32 vector.
  Value* integers(const Dims& values) { return constant(Tensor::of_dims(values)); }
  template <class T>
  Value* scalar(T value) {
    return constant(Tensor::of<T>({}, {value}));
  }

  /// Lets `op` write the root's outputs.
  Outcome replace(const Operator& op, const std::vector<Value*>& inputs);
  Outcome replace_with_reshape(Value* value, const Dims& sizes);
  /// Lets `results`, which this rule has just built, become the root's outputs.
  Outcome replace_with(const std::vector<Value*>& results);
  /// Gives the root's users `value`, which has the same elements as the root's output. Declines,
  /// with nothing changed, if the types differ or both are needed under their own names.
  Outcome bypass(Value* value);
  /// Makes constants of the outputs of the root, which must be foldable.
  Outcome fold();

  bool has_built() const { return has_built_; }

 private:
  std::vector<Value*> erase(Node* node);
  Outcome release(std::vector<Value*> values);

  Graph& graph_;
  Node& root_;
  Worklist& worklist_;
  bool may_grow_;
  bool has_built_ = false;
  std::vector<Node*> built_;
  std::vector<uint32_t> erased_origins_;
};

}  // namespace oned
