#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

struct Inferred {
  std::vector<TensorType> outputs;
  /// Why the reference kernel cannot run this valid operator; empty if it can.
  std::string unsupported;
  /// The inputs whose elements the rule asked for in vain.
  std::vector<int> wanted;
};

/// Applies an operator's shape rule. `declared` has one type per output, for what the inputs do not
/// tell, such as quantization; leave it empty for one output with nothing declared.
/// Fails if the operator is invalid.
Inferred infer_outputs(const Operator& op, std::span<Value* const> inputs,
                       std::vector<TensorType> declared = {},
                       std::span<const ValueInfo> intermediates = {});
Inferred infer_outputs(const Node& node);

/// What a shape rule reads and writes. Every input has a rank, but sizes may be unknown.
class Inference {
 public:
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(result_.outputs.size()); }
  bool has_input(int i) const { return i < input_count() && inputs_[i] != nullptr; }
  bool is_variable(int i) const { return has_input(i) && inputs_[i]->is_variable; }
  std::span<const ValueInfo> intermediates() const { return intermediates_; }

  const TensorType& input(int i) const;
  DType type(int i) const { return input(i).dtype; }
  const Shape& shape(int i) const { return input(i).shape; }
  /// Fails unless the input has this rank.
  const Shape& shape(int i, int rank) const;
  /// The input's elements, if they are known yet.
  std::optional<TensorView> constant(int i) const;
  /// The same for a short list of integers, such as axes.
  std::optional<Dims> constant_dims(int i) const;

  /// What the file or the builder says of an output. If nothing: the type of input 0.
  const TensorType& declared(int i) const { return result_.outputs.at(i); }
  /// The output keeps its declared quantization.
  void set_output(int i, DType type, Shape shape);

  void require_same_type(int a, int b) const;
  /// States a limit of the reference kernel. Past it, the model still loads and saves.
  template <class... Parts>
  void supported_if(bool condition, const Parts&... why_not) {
    if (!condition && result_.unsupported.empty()) {
      result_.unsupported = concat<std::decay_t<const Parts>...>(why_not...);
    }
  }
  void supports_types(int i, TypeSet types);

 private:
  friend Inferred infer_outputs(const Operator&, std::span<Value* const>, std::vector<TensorType>,
                                std::span<const ValueInfo>);
  Inference(std::span<Value* const> inputs, std::vector<TensorType> declared,
            std::span<const ValueInfo> intermediates)
      : inputs_(inputs), intermediates_(intermediates), result_{std::move(declared)} {}

  std::span<Value* const> inputs_;
  std::span<const ValueInfo> intermediates_;
  mutable Inferred result_;
};

}  // namespace oned
