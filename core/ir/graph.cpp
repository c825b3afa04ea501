#include "core/ir/graph.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/base/limits.h"

namespace oned {

bool Value::is_graph_output() const {
  return std::ranges::any_of(uses_, [](const Use& use) { return use.node == nullptr; });
}

std::string_view Node::name() const {
  return outputs_.empty() ? std::string_view() : std::string_view(outputs_[0]->name);
}

bool Node::has_effects() const {
  return op.def().kind == OpKind::kStateful ||
         std::ranges::any_of(inputs_, [](const Value* in) { return in && in->is_variable; });
}

std::ostream& operator<<(std::ostream& out, const Node& node) {
  return out << node.op.name() << " '" << node.name() << "'";
}

Graph Graph::clone() const {
  Graph copy;
  copy.name = name;
  std::unordered_map<const Value*, Value*> twins = {{nullptr, nullptr}};
  for (const Value& value : values_) twins[&value] = copy.add_value(value);
  const auto twins_of = [&](std::vector<Value*> values) {
    for (Value*& value : values) value = twins.at(value);
    return values;
  };
  copy.inputs_ = twins_of(inputs_);
  for (const Node& node : nodes_) {
    Node* twin = copy.add_node(node.op, twins_of(node.inputs_), twins_of(node.outputs_));
    twin->encoding = node.encoding;
  }
  for (Value* output : twins_of(outputs_)) copy.add_output(output);
  return copy;
}

template <class T>
static std::vector<T*> addresses(std::list<T>& items) {
  std::vector<T*> all;
  all.reserve(items.size());
  for (T& item : items) all.push_back(&item);
  return all;
}

std::vector<Node*> Graph::node_list() { return addresses(nodes_); }
std::vector<Value*> Graph::value_list() { return addresses(values_); }

Value* Graph::add_value(ValueInfo info) {
  names_.insert(info.name);
  return &values_.emplace_back(std::move(info));
}

std::string Graph::fresh_name(std::string_view hint) {
  std::string fresh(hint);
  for (size_t number = names_.size(); !names_.insert(fresh).second; ++number) {
    fresh = concat(hint, '_', number);
  }
  return fresh;
}

Node* Graph::add_node(Operator op, std::span<Value* const> inputs, std::span<Value* const> outputs,
                      Node* before) {
  limits::operators.check("a graph needs at least", nodes_.size() + 1);
  const auto position = nodes_.emplace(before ? before->position_ : nodes_.end(), std::move(op));
  Node* node = &*position;
  node->position_ = position;
  for (int i = 0; i < std::ssize(inputs); ++i) set_use({node, i}, inputs[i]);
  for (Value* output : outputs) {
    require(output->producer_ == nullptr, "tensor '", output->name, "' is written twice");
    output->producer_ = node;
    node->outputs_.push_back(output);
  }
  return node;
}

void Graph::add_output(Value* value) {
  set_use({nullptr, static_cast<int>(outputs_.size())}, value);
}

void Graph::set_use(Use use, Value* value) {
  std::vector<Value*>& slots = use.node != nullptr ? use.node->inputs_ : outputs_;
  const auto places = [&](Use of) -> std::vector<size_t>& {
    return of.node != nullptr ? of.node->use_places_ : use_places_;
  };
  if (use.index >= std::ssize(slots)) {
    slots.resize(use.index + 1);
    places(use).resize(use.index + 1);
  }
  size_t& place = places(use)[use.index];
  if (Value* old = std::exchange(slots[use.index], value)) {
    const Use last = old->uses_.back();
    old->uses_[place] = last;
    places(last)[last.index] = place;
    old->uses_.pop_back();
  }
  if (value == nullptr) return;
  place = value->uses_.size();
  value->uses_.push_back(use);
}

void Graph::set_result(Node* node, int index, Value* value) {
  assert(value->producer_ == nullptr);
  std::exchange(node->outputs_.at(index), value)->producer_ = nullptr;
  value->producer_ = node;
}

void Graph::replace_uses(Value* from, Value* to) {
  for (const Use& use : std::vector(from->uses_)) set_use(use, to);
}

void Graph::erase(Node* node) {
  for (int i = 0; i < std::ssize(node->inputs_); ++i) set_use({node, i}, nullptr);
  for (Value* output : node->outputs_) output->producer_ = nullptr;
  nodes_.erase(node->position_);
}

void Graph::remove_dead() {
  const auto is_unused = [](const Value* value) { return value->uses_.empty(); };
  const std::vector<Node*> nodes = node_list();
  std::for_each(nodes.rbegin(), nodes.rend(), [&](Node* node) {
    if (!node->has_effects() && std::ranges::all_of(node->outputs_, is_unused)) erase(node);
  });
  const std::unordered_set<const Value*> ports(inputs_.begin(), inputs_.end());
  values_.remove_if([&](const Value& value) {
    return is_unused(&value) && value.producer_ == nullptr && !ports.contains(&value);
  });
}

}  // namespace oned
