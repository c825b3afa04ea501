#pragma once

#include <optional>
#include <unordered_map>

#include "core/ir/graph.h"

namespace oned {

using Values = std::vector<Value*>;

/// Appends circle operators to a graph. What is constant folds at once, and so does arithmetic on
/// shapes as far as their sizes are known.
class Emitter {
 public:
  explicit Emitter(Graph& graph) : graph_(graph) {}

  Graph& graph() const { return graph_; }

  /// By the schema's names. Fails if the operator is invalid, or could not run.
  Value* emit(std::string_view op, const Values& inputs, const Attributes& attributes = {});
  Values emit_many(std::string_view op, const Values& inputs, const Attributes& attributes,
                   std::vector<TensorType> declared);

  Value* constant(Tensor tensor);
  Value* scalar(double value, DType type);
  /// A scalar of the type of `like`.
  Value* number(double value, const Value* like) { return scalar(value, like->dtype()); }
  /// An int32 vector. Larger numbers saturate.
  Value* integers(const Dims& values);

  Value* cast(Value* x, DType type);
  Value* reshape(Value* x, const Dims& sizes) { return reshape(x, integers(sizes)); }
  Value* reshape(Value* x, Value* sizes);
  Value* transpose(Value* x, const Dims& permutation);
  /// Exchanges two axes.
  Value* swap_axes(Value* x, int a, int b);
  Value* unsqueeze(Value* x, int axis);
  Value* squeeze(Value* x, int axis);
  Value* join(const Values& parts, int axis = 0);
  /// Along a new axis.
  Value* stack(const Values& parts, int axis = 0);
  /// As in NumPy, along one axis.
  Value* slice(Value* x, int axis, int64_t begin, int64_t end = INT32_MAX);
  /// An int32 vector of x's sizes along the axes in [first, end).
  Value* sizes(Value* x, int first = 0, int end = kMaxRank);
  /// The product of those sizes, as a vector of one.
  Value* product_of_sizes(Value* x, int first, int end);
  Value* reduce(std::string_view op, Value* x, const Dims& axes, bool keeps_dims = true);

  /// `x`, or a copy with this rank if its own is unknown. Fails if it has another.
  Value* with_rank(Value* x, int rank);

  /// An element of a short integer vector: a number, or the size of some tensor.
  struct Element {
    std::optional<int64_t> number;
    Dim size = Dim::unknown();
  };
  /// None if the vector comes from anything but constants and shapes.
  std::optional<std::vector<Element>> elements_of(const Value* vector) const;
  /// The same for a vector into which other integers were joined. Those read as unknown sizes, but
  /// may be any number.
  std::optional<std::vector<Element>> some_elements_of(const Value* vector) const;

 private:
  void trace(Node& node);
  /// An element is none if it is not even a size.
  Tensor codes_for(const TensorType& type, const std::vector<std::optional<Dim>>& elements);
  void set_stand_in(Node& node, const Tensor& numbers);

  Graph& graph_;
  /// For values that hold sizes: their elements, with a code for each entry of `unknowns_`.
  std::unordered_map<const Value*, Tensor> stand_ins_;
  std::vector<std::optional<Dim>> unknowns_;
  std::unordered_map<std::string, Value*> sizes_by_symbols_;
};

/// Makes `value` the graph's next output. It is copied if it is a port already.
Value* add_output(Emitter& emitter, Value* value);

/// Fails if it is unknown.
int rank_of(const Value* value);
/// The same for the size of an axis.
int64_t size_of(const Value* value, int axis);
/// first, first + 1, ..., end - 1
Dims axes_between(int first, int end);

}  // namespace oned
