#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/codegen/c_text.h"
#include "core/codegen/constant_pool.h"
#include "core/ir/graph.h"
#include "core/ops/copying.h"

namespace oned::codegen {

/// A pointer that a step's function is given.
struct Parameter {
  std::string name;
  DType dtype;
  /// Null for scratch memory.
  const Value* value;
  int64_t bytes;
  bool is_read_only;
};

/// The C function that computes one operator.
struct StepFunction {
  const Node* node;
  std::vector<Parameter> parameters;
  std::string body;
};

/// Fails unless C can hold the tensor, whose type must be one of `types`.
void require_storable(const TensorType& type, TypeSet types = kTensorTypes);

/// What a lowering writes its operator's function with. Strings that it returns are C expressions.
/// Whatever cannot be generated throws Error.
class StepWriter {
 public:
  StepWriter(const Node& node, ConstantPool& constants, bool rounds_once)
      : function_{&node}, constants_(constants), rounds_once_(rounds_once) {}

  const Node& node() const { return *function_.node; }
  const TensorType& input_type(int i = 0) const { return node().input(i)->type; }
  const TensorType& output_type(int i = 0) const { return node().output(i)->type; }
  /// See kRoundsOnceEntry.
  bool rounds_once() const { return rounds_once_; }
  /// An input whose elements are needed while generating.
  TensorView constant(int i) const;

  // Pointers. Each one that is asked for must be used, or the compiler would warn.
  std::string input(int i = 0, TypeSet types = kTensorTypes);
  std::string output(int i = 0, TypeSet types = kTensorTypes);
  std::string scratch(DType type, int64_t elements);
  std::string table(const Tensor& tensor) { return constants_.add(tensor); }
  template <class T>
  std::string table(const std::vector<T>& values) {
    return table(Tensor::of({std::ssize(values)}, values));
  }
  /// Declares a constant struct of the kernels, and returns its address.
  std::string parameters(std::string_view type, const std::vector<std::string>& fields);
  /// The nn_grid of floats or of quantized bytes.
  std::string grid(const TensorType& type);

  void line(std::string_view text);
  void assign(std::string_view target, std::string_view value);
  void call(std::string_view function, const std::vector<std::string>& arguments);
  void block(std::string_view head, const std::function<void()>& body);
  /// `body` is given the index.
  void loop(int64_t count, const std::function<void(const std::string&)>& body);
  /// As few loops as go through boxes of equal sizes in step. `body` is given an offset for each.
  using Offsets = std::vector<std::string>;
  void walk(const std::vector<StridedBox>& boxes, const std::function<void(const Offsets&)>& body);

  StepFunction finish() && { return std::move(function_); }

 private:
  std::string pointer(std::string name, const Value& value, bool is_read_only);

  StepFunction function_;
  ConstantPool& constants_;
  bool rounds_once_;
  int depth_ = 0;
  std::map<std::string, int> struct_counts_;
};

/// All of a tensor, in order.
StridedBox whole(const Dims& dims);

}  // namespace oned::codegen
