#pragma once

#include <list>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/ir/operator.h"
#include "core/ir/tensor.h"

namespace oned {

class Node;

/// Where a value is read: an input of `node`, or, if that is null, an output of the graph.
struct Use {
  Node* node;
  int index;
  bool operator==(const Use&) const = default;
};

/// How a sparse constant's stored elements map to its dense shape.
struct Sparsity {
  struct Level {
    bool compressed = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments;
    std::vector<int32_t> indices;
  };
  std::vector<int32_t> traversal_order;
  std::vector<int32_t> block_map;
  std::vector<Level> levels;
};

/// What a file says of a tensor.
struct ValueInfo {
  std::string name;
  TensorType type;
  /// A constant's elements. Never edited: other operators and models may share them.
  std::optional<Bytes> data;
  std::shared_ptr<const Sparsity> sparsity;
  /// State that starts at zero and that its operator updates in place.
  bool is_variable = false;
  /// In a running program: the integers that a constant's floats were made from, if any.
  std::shared_ptr<const Tensor> quantized_form;
};

/// A tensor in a graph: an input, a constant, a variable or an operator's output.
class Value : public ValueInfo {
 public:
  explicit Value(ValueInfo info) : ValueInfo(std::move(info)) {}
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  DType dtype() const { return type.dtype; }
  const Shape& shape() const { return type.shape; }
  /// Whether it is a constant whose elements lie densely in `data`.
  bool is_constant() const { return data.has_value() && !sparsity; }
  Tensor tensor() const { return {type, data.value()}; }
  TensorView view() const { return {type, data.value().span()}; }

  Node* producer() const { return producer_; }
  /// In no particular order.
  std::span<const Use> uses() const { return uses_; }
  bool has_one_use() const { return uses_.size() == 1; }
  bool is_graph_output() const;

 private:
  friend class Graph;
  Node* producer_ = nullptr;
  std::vector<Use> uses_;
};

/// What a file says of an operator besides its attributes and operands.
struct NodeEncoding {
  int32_t version = 1;
  /// Tensors that only carry quantization parameters, as an integer LSTM has them.
  std::vector<ValueInfo> intermediates;
  std::vector<bool> mutating_variable_inputs;
  /// A known custom operator's options as the file had them, with the keys that we do not read.
  Bytes custom_options;
  /// The source operators that it stems from, in rising order, as the origin tables number them.
  std::vector<uint32_t> origins;
};

class Node {
 public:
  explicit Node(Operator op) : op(std::move(op)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  Operator op;
  NodeEncoding encoding;

  /// An omitted optional input is null.
  std::span<Value* const> inputs() const { return inputs_; }
  std::span<Value* const> outputs() const { return outputs_; }
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  Value* output(size_t index = 0) const { return outputs_.at(index); }

  template <class Op>
  const Op* as() const {
    return op.as<Op>();
  }
  /// As in ONE, an operator goes by the name of its first output.
  std::string_view name() const;
  /// Whether running it does more than compute its outputs from its inputs.
  bool has_effects() const;

 private:
  friend class Graph;
  std::vector<Value*> inputs_;
  std::vector<Value*> outputs_;
  /// Where each input's use lies among that value's uses, so that dropping it needs no search.
  std::vector<size_t> use_places_;
  std::list<Node>::iterator position_;
};

/// For messages: `CONV_2D 'conv1'`.
std::ostream& operator<<(std::ostream& out, const Node& node);

/// Operators in execution order, and the values between them. Edits keep producers and uses
/// current. Pointers stay valid until their object is erased.
class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  Graph clone() const;

  std::string name;

  std::span<Value* const> inputs() const { return inputs_; }
  std::span<Value* const> outputs() const { return outputs_; }
  const std::list<Node>& nodes() const { return nodes_; }
  const std::list<Value>& values() const { return values_; }
  /// A snapshot, so the graph may be edited while going through it.
  std::vector<Node*> node_list();
  std::vector<Value*> value_list();

  Value* add_value(ValueInfo info);
  /// `hint`, with a number after it if some value has had that name.
  std::string fresh_name(std::string_view hint);
  /// Inserts ahead of `before`, or at the end. Fails if an output has a producer already.
  Node* add_node(Operator op, std::span<Value* const> inputs, std::span<Value* const> outputs,
                 Node* before = nullptr);
  void add_input(Value* value) { inputs_.push_back(value); }
  void add_output(Value* value);

  void set_input(int index, Value* value) { inputs_.at(index) = value; }
  /// Points an operator's input, or a graph output, at `value`.
  void set_use(Use use, Value* value);
  /// Makes `node` write `value`, which has no producer, in place of its output `index`.
  void set_result(Node* node, int index, Value* value);
  /// Graph outputs count as uses.
  void replace_uses(Value* from, Value* to);

  /// Its outputs stay, without a producer.
  void erase(Node* node);
  /// Erases the operators and values that neither an output nor an effect needs. Inputs stay.
  void remove_dead();

 private:
  std::list<Node> nodes_;
  std::list<Value> values_;
  std::vector<Value*> inputs_;
  std::vector<Value*> outputs_;
  /// Like a node's, for the outputs.
  std::vector<size_t> use_places_;
  std::unordered_set<std::string> names_;
};

}  // namespace oned
