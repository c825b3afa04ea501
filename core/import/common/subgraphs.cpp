#include "core/import/common/subgraphs.h"

#include <unordered_set>
#include <utility>

#include "core/ir/builder.h"

namespace oned {
namespace {

using Types = std::vector<TensorType>;

/// Bodies are built a few times each, so the work grows as a power of this.
constexpr int kMaxNestedLoops = 6;
constexpr int64_t kMaxUnrolled = 4096;

Values joined(Values a, const Values& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Types types_of(const Values& values) {
  Types types(values.size());
  std::ranges::transform(values, types.begin(), &Value::type);
  return types;
}

/// A graph whose operators still read the values of the graphs around it directly.
class Subgraph {
 public:
  Subgraph(std::string name, const Types& variables, const LoopPart& part) : Subgraph() {
    graph_.name = std::move(name);
    Values inputs;
    for (const TensorType& type : variables)
      inputs.push_back(Builder(graph_).input(graph_.fresh_name("variable"), type));
    results_ = part(emitter_, inputs);
  }
  Subgraph(const Subgraph&) = delete;
  Subgraph& operator=(const Subgraph&) = delete;
  /// The values around it must forget its operators.
  ~Subgraph() {
    for (Node* node : graph_.node_list()) graph_.erase(node);
  }

  const Values& results() const { return results_; }

  /// Appends the outer values that it reads, other than constants, unless they are there.
  void list_captures(Values& captures) const {
    std::unordered_set<const Value*> seen(captures.begin(), captures.end());
    for (const Value& own : graph_.values()) seen.insert(&own);
    const auto note = [&](std::span<Value* const> values) {
      for (Value* value : values) {
        if (value && !value->data && seen.insert(value).second) captures.push_back(value);
      }
    };
    for (const Node& node : graph_.nodes()) note(node.inputs());
    note(results_);
  }

  /// Makes inputs of the captures, and returns the graph's index in the model.
  int64_t add_to(Model& model, const Values& captures, bool returns_captures) {
    std::unordered_map<const Value*, Value*> twins = {{nullptr, nullptr}};
    for (Value* own : graph_.value_list()) twins[own] = own;
    for (const Value* outer : captures)
      twins[outer] = Builder(graph_).input(graph_.fresh_name(outer->name), outer->type);
    const auto twin_of = [&](const Value* value) {
      if (!twins.contains(value))
        twins[value] = Builder(graph_).constant(value->tensor(), value->name);
      return twins[value];
    };
    for (Node* node : graph_.node_list()) {
      for (int i = 0; i < std::ssize(node->inputs()); ++i) {
        Value* twin = twin_of(node->input(i));
        if (twin != node->input(i)) graph_.set_use({node, i}, twin);
      }
    }
    for (const Value* result : results_) add_output(emitter_, twin_of(result));
    for (size_t i = 0; returns_captures && i < captures.size(); ++i)
      graph_.add_output(twins[captures[i]]);
    graph_.remove_dead();
    model.graphs.push_back(std::exchange(graph_, {}));
    return std::ssize(model.graphs) - 1;
  }

 private:
  // Delegated to, so that the destructor runs if a body fails.
  Subgraph() = default;

  Graph graph_;
  Emitter emitter_{graph_};
  Values results_;
};

/// Makes `type` hold `other` too. Returns whether it had to change.
bool widen(TensorType& type, const TensorType& other) {
  require(type.dtype == other.dtype, "a value is ", type.dtype, " on one path and ", other.dtype,
          " on another");
  if (!type.shape.has_rank()) return false;
  if (!other.shape.has_rank() || other.shape.rank() != type.shape.rank()) {
    type.shape = Shape::unranked();
    return true;
  }
  bool has_changed = false;
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    Dim& size = type.shape[axis];
    if (size.same_as(other.shape[axis]) || (!size.is_known() && size.name().empty())) continue;
    size = Dim::unknown();
    has_changed = true;
  }
  return has_changed;
}

/// Widens the variables until they hold the body's first results too.
std::unique_ptr<Subgraph> settled_body(Model& model, Types& variables, const LoopPart& part) {
  static thread_local int depth = 0;
  const std::unique_ptr<int, void (*)(int*)> leave(&++depth, [](int* level) { --*level; });
  require(depth <= kMaxNestedLoops, "loops are nested past the limit of ", kMaxNestedLoops);
  for (const size_t graphs = model.graphs.size();; model.graphs.resize(graphs)) {
    auto body = std::make_unique<Subgraph>("loop_body", variables, part);
    require(body->results().size() >= variables.size(), "a loop's body gives too few values");
    bool has_changed = false;
    for (size_t i = 0; i < variables.size(); ++i)
      has_changed |= widen(variables[i], body->results()[i]->type);
    if (!has_changed) return body;
  }
}

/// The types of what the loop collects.
Types collected_types(Model& model, const CountedLoop& loop) {
  const size_t graphs = model.graphs.size();
  Types variables = types_of(joined({loop.count}, loop.carried));
  const Types results = types_of(settled_body(model, variables, [&](Emitter& e, const Values& now) {
                                   const Iteration next =
                                       loop.step(e, now[0], {now.begin() + 1, now.end()});
                                   return joined(joined({now[0]}, next.carried), next.collected);
                                 })->results());
  model.graphs.resize(graphs);
  return {results.begin() + std::ssize(variables), results.end()};
}

/// Whether the stack can have its last shape from the start.
bool is_presized(const CountedLoop& loop, const Types& items, size_t i) {
  return loop.proceed == nullptr && (items[i].shape.is_static() || i < loop.collected_sizes.size());
}

Value* new_stack(Emitter& e, const CountedLoop& loop, const Types& items, size_t i) {
  const Shape& item = items[i].shape;
  require(item.has_rank(), "a loop collects a value of unknown rank");
  Dims known;
  for (const Dim& size : item) known.push_back(size.value_or(0));
  const bool is_whole = is_presized(loop, items, i);
  Values sizes = {is_whole ? e.reshape(loop.count, {1}) : e.integers({0})};
  if (!known.empty())
    sizes.push_back(is_whole && !item.is_static() ? loop.collected_sizes[i] : e.integers(known));
  Value* stack = e.emit("BROADCAST_TO", {e.scalar(0, items[i].dtype), e.join(sizes)});
  if (is_whole) stack->type.shape = unify(stack->shape(), Shape{Dim::unknown()} + item);
  return stack;
}

/// Makes room for `item` at `index`. Doubling keeps the shapes few, and each needs a plan.
Value* grown(Emitter& e, const CountedLoop& loop, Value* stack, Value* item, Value* index) {
  Value* rows = e.reshape(loop.count, {1});
  if (loop.proceed != nullptr) {
    Value* present = e.sizes(stack, 0, 1);
    Value* doubled = e.emit("ADD", {e.emit("ADD", {index, index}), e.integers({1})});
    rows = e.emit("SELECT_V2", {e.emit("LESS", {index, present}), present, doubled});
  }
  Value* wanted = rank_of(item) == 0 ? rows : e.join({rows, e.sizes(item)});
  Value* lacking = e.emit("SUB", {wanted, e.sizes(stack)});
  Value* none = e.integers(Dims::filled(rank_of(stack), 0));
  return e.emit("PAD", {stack, e.stack({none, lacking}, 1)});
}

Value* with_item(Emitter& e, Value* stack, Value* item, Value* index) {
  Values place(rank_of(stack), e.scalar(0, DType::kInt32));
  place[0] = index;
  return e.emit("DYNAMIC_UPDATE_SLICE", {stack, e.unsqueeze(item, 0), e.stack(place)});
}

}  // namespace

Values emit_if(Emitter& e, Model& model, Value* condition, const Branch& yes, const Branch& no) {
  require(condition->dtype() == DType::kBool, "its condition is ", condition->dtype());
  if (!condition->shape().same_as({})) condition = e.reshape(condition, Dims{});
  if (condition->is_constant()) return integer_at(condition->view(), 0) != 0 ? yes(e) : no(e);

  Subgraph first("then_branch", {}, [&](Emitter& inner, const Values&) { return yes(inner); });
  Subgraph second("else_branch", {}, [&](Emitter& inner, const Values&) { return no(inner); });
  Types types = types_of(first.results());
  require(types.size() == second.results().size(), "its branches differ in their outputs");
  for (size_t i = 0; i < types.size(); ++i) widen(types[i], second.results()[i]->type);
  Values captures;
  first.list_captures(captures);
  second.list_captures(captures);
  const Attributes branches = {{"then_subgraph_index", first.add_to(model, captures, false)},
                               {"else_subgraph_index", second.add_to(model, captures, false)}};
  return e.emit_many("IF", joined({condition}, captures), branches, types);
}

Values emit_while(Emitter& e, Model& model, const Values& initial, const LoopPart& condition,
                  const LoopPart& body) {
  Types types = types_of(initial);
  const std::unique_ptr<Subgraph> step = settled_body(model, types, body);
  Subgraph test("loop_condition", types, condition);
  Values captures;
  step->list_captures(captures);
  test.list_captures(captures);
  const Attributes parts = {{"cond_subgraph_index", test.add_to(model, captures, false)},
                            {"body_subgraph_index", step->add_to(model, captures, true)}};
  for (const Value* capture : captures) types.push_back(capture->type);
  Values results = e.emit_many("WHILE", joined(initial, captures), parts, types);
  results.resize(initial.size());
  return results;
}

Values emit_loop(Emitter& e, Model& model, const CountedLoop& loop) {
  // The variables are the index, the carried values, the stacks, and perhaps whether to proceed.
  const Types items = collected_types(model, loop);
  const auto first_stack = 1 + std::ssize(loop.carried);
  Values initial = joined({e.scalar(0, DType::kInt32)}, loop.carried);
  for (size_t i = 0; i < items.size(); ++i) initial.push_back(new_stack(e, loop, items, i));
  if (loop.count->is_constant() && integer_at(loop.count->view(), 0) == 0)
    return {initial.begin() + 1, initial.end()};
  if (loop.proceed != nullptr) initial.push_back(loop.proceed);

  const auto condition = [&](Emitter& inner, const Values& now) -> Values {
    Value* is_early = inner.emit("LESS", {now[0], loop.count});
    return {loop.proceed ? inner.emit("LOGICAL_AND", {is_early, now.back()}) : is_early};
  };
  const auto body = [&](Emitter& inner, const Values& now) {
    const Iteration made = loop.step(inner, now[0], {now.begin() + 1, now.begin() + first_stack});
    Values next = joined({inner.emit("ADD", {now[0], inner.number(1, now[0])})}, made.carried);
    for (size_t i = 0; i < items.size(); ++i) {
      Value *stack = now[first_stack + i], *item = made.collected[i];
      if (!is_presized(loop, items, i)) stack = grown(inner, loop, stack, item, now[0]);
      next.push_back(with_item(inner, stack, item, now[0]));
    }
    if (loop.proceed != nullptr) next.push_back(made.proceed);
    return next;
  };
  const Values last = emit_while(e, model, initial, condition, body);

  Values results(last.begin() + 1, last.begin() + first_stack);
  for (size_t i = 0; i < items.size(); ++i) {
    Value* stack = last[first_stack + i];
    if (!is_presized(loop, items, i)) {
      Value* sizes = e.join({e.reshape(last[0], {1}), e.sizes(stack, 1)});
      stack = e.emit("SLICE", {stack, e.integers(Dims::filled(rank_of(stack), 0)), sizes});
      const bool is_counted = loop.proceed == nullptr && loop.count->is_constant();
      stack->type.shape =
          Shape{is_counted ? Dim(integer_at(loop.count->view(), 0)) : Dim::unknown()} +
          items[i].shape;
    }
    results.push_back(stack);
  }
  return results;
}

Values unroll(Emitter& e, const CountedLoop& loop) {
  require(loop.count->is_constant(), "only a known length can be unrolled");
  const int64_t count = integer_at(loop.count->view(), 0);
  require(0 < count && count <= kMaxUnrolled, "it has ", count, " steps, but from 1 to ",
          kMaxUnrolled, " can be unrolled");
  Values results = loop.carried;
  std::vector<Values> stacks;
  for (int64_t index = 0; index < count; ++index) {
    const Iteration made = loop.step(e, e.scalar(index, DType::kInt32), results);
    results = made.carried;
    stacks.resize(made.collected.size());
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(made.collected[i]);
  }
  for (const Values& items : stacks) results.push_back(e.stack(items));
  return results;
}

}  // namespace oned
