#include "core/import/keras/spatial.h"
#include "core/ir/builder.h"
#include "core/ops/registry.h"

namespace oned::keras {
namespace {

/// Keras 3.16 passes no mask on from a recurrent layer or a wrapper.
bool passes_masks(const Call& c) { return c.import.version < Version{3, 16}; }

/// One step of a SimpleRNN, a GRU, an LSTM or a convolutional LSTM.
class Cell {
 public:
  /// `c` has the cell's settings and weights, and the input has `depth` channels.
  Cell(Call& c, const Dim& depth) : c_(c), activation_(c.get("activation")) {
    const std::string& type = c.layer.type;
    c.pass_over("unit_forget_bias implementation use_cudnn");
    gates_ = type.starts_with("SimpleRNN") ? 1 : type.starts_with("GRU") ? 3 : 4;
    if (gates_ > 1) gate_activation_ = c.get("recurrent_activation");
    resets_after_ = gates_ == 3 && c.get("reset_after").flag();
    units_ = c.get("units filters").integer();
    if (units_ < 1) c.get("units filters").refuse();
    if (type.starts_with("Conv")) slides_ = Spatial(c).slides("kernel_size");

    Shape taps;
    for (const Slide& slide : slides_) taps.push_back(slide.taps);
    const int64_t sums = gates_ * units_;
    kernel_ = move_axis(c.e, c.weight(taps + Shape{depth, sums}), -1, 0);
    recurrent_ = move_axis(c.e, c.weight(taps + Shape{units_, sums}), -1, 0);
    bias_ = c.weight_if("use_bias", resets_after_ ? Shape{2, sums} : Shape{sums});
    if (resets_after_ && bias_ != nullptr) {
      recurrent_bias_ = c.e.squeeze(c.e.slice(bias_, 0, 1), 0);
      bias_ = c.e.squeeze(c.e.slice(bias_, 0, 0, 1), 0);
    } else if (gates_ == 3 && !resets_after_) {
      candidate_ = c.e.slice(recurrent_, 0, 2 * units_);
      recurrent_ = c.e.slice(recurrent_, 0, 0, 2 * units_);
    }
  }

  int64_t units() const { return units_; }
  size_t state_count() const { return gates_ == 4 ? 2 : 1; }

  /// The input's share of the sums. `x` may have an axis of steps in front.
  Value* project(Emitter& e, Value* x) const {
    if (slides_.empty()) return dense(e, x, kernel_, bias_);
    return split_axis(e, convolve(e, merge_axes(e, x, 0, 2), kernel_, bias_, slides_), 0,
                      e.sizes(x, 0, 2));
  }

  /// The next state, which starts with the output.
  Values step(Emitter& e, Value* fresh, std::span<Value* const> state) const {
    Value* old = recur(e, state[0]);
    const auto part = [&](Value* all, int gate) {
      return e.slice(all, -1, gate * units_, (gate + 1) * units_);
    };
    const auto squash = [&](Value* sum) { return c_.activate(e, activation_, sum); };
    const auto gate = [&](Value* sum) { return c_.activate(e, gate_activation_, sum); };
    if (gates_ == 3) {
      Value* sums = e.slice(fresh, -1, 0, 2 * units_);
      sums = e.emit("ADD", {sums, resets_after_ ? e.slice(old, -1, 0, 2 * units_) : old});
      Value *update = gate(part(sums, 0)), *reset = gate(part(sums, 1));
      Value* recalled = e.emit("MUL", {reset, resets_after_ ? part(old, 2) : state[0]});
      if (!resets_after_) recalled = dense(e, recalled, candidate_, nullptr);
      Value* next = squash(e.emit("ADD", {part(fresh, 2), recalled}));
      return {scale_and_shift(e, e.emit("SUB", {state[0], next}), update, next)};
    }
    Value* sums = e.emit("ADD", {fresh, old});
    if (gates_ == 1) return {squash(sums)};
    Value* written = e.emit("MUL", {gate(part(sums, 0)), squash(part(sums, 2))});
    Value* memory = scale_and_shift(e, state[1], gate(part(sums, 1)), written);
    return {e.emit("MUL", {gate(part(sums, 3)), squash(memory)}), memory};
  }

 private:
  Value* recur(Emitter& e, Value* output) const {
    if (slides_.empty()) return dense(e, output, recurrent_, recurrent_bias_);
    Slides in_place = slides_;
    for (Slide& slide : in_place) slide = {.taps = slide.taps, .is_same = true};
    return convolve(e, output, recurrent_, nullptr, in_place);
  }

  const Call& c_;
  Item activation_;
  Item gate_activation_;
  int gates_;
  int64_t units_;
  bool resets_after_;
  Slides slides_;
  Value* kernel_;
  Value* recurrent_;
  Value* bias_;
  Value* recurrent_bias_ = nullptr;
  Value* candidate_ = nullptr;
};

/// The cells of a layer. Each feeds the next.
class Stack {
 public:
  Stack(Call& c, const Dim& depth) { add(c, depth); }

  /// The first cell's share of the sums.
  Value* project(Emitter& e, Value* x) const { return cells_[0].project(e, x); }

  /// For the projected steps.
  Values zero_state(Emitter& e, Value* steps) const {
    Values state;
    for (const Cell& cell : cells_) {
      Value* sizes = e.join({e.sizes(steps, 1, rank_of(steps) - 1), e.integers({cell.units()})});
      state.insert(state.end(), cell.state_count(), filled(e, 0, DType::kFloat32, sizes));
    }
    return state;
  }

  /// Where the output is in the state.
  size_t output_index(const Values& state) const {
    return state.size() - cells_.back().state_count();
  }

  Values step(Emitter& e, Value* fresh, const Values& state) const {
    Values next;
    Value* output = nullptr;
    for (const Cell& cell : cells_) {
      const Values own = cell.step(e, output ? cell.project(e, output) : fresh,
                                   std::span(state).subspan(next.size()));
      output = own[0];
      next.insert(next.end(), own.begin(), own.end());
    }
    return next;
  }

 private:
  void add(Call& c, const Dim& depth) {
    if (c.layer.children.empty()) {
      require(c.layer.type != "RNN" && c.layer.type != "StackedRNNCells", "it has no cell");
      cells_.emplace_back(c, cells_.empty() ? depth : cells_.back().units());
    }
    for (const Layer& child : c.layer.children) {
      require(child.type.ends_with("Cell") || child.type == "StackedRNNCells", child.type,
              " is no cell");
      Call& inner = calls_.emplace_back(c.import, c.e, child);
      add(inner, depth);
      inner.require_all_read();
    }
  }

  std::deque<Call> calls_;
  std::vector<Cell> cells_;
};

/// A stateful layer's state, in resource variables that last from run to run.
class Memory {
 public:
  Memory(Call& c, const Values& zeros) : c_(c) {
    Graph start;
    start.name = "initial_state";
    for (const Value* zero : zeros) {
      require(zero->shape().is_static(), "a stateful layer needs a known batch size");
      names_.push_back(concat(c.layer.name, "/state_", c.import.calls, '_', names_.size()));
      Emitter e(start);
      assign(e, names_.back(), filled(e, 0, DType::kFloat32, e.integers(zero->shape().dims())));
      types_.push_back(zero->type);
    }
    c.import.model.graphs.push_back(std::move(start));
    add(c.e, "CALL_ONCE", {}, {{"init_subgraph_index", std::ssize(c.import.model.graphs) - 1}});
  }

  Values read() const {
    Values state(names_.size());
    for (size_t i = 0; i < state.size(); ++i)
      state[i] = add(c_.e, "READ_VARIABLE", {handle(c_.e, names_[i])}, {}, {types_[i]})->output();
    return state;
  }

  void write(const Values& state) const {
    for (size_t i = 0; i < names_.size(); ++i) assign(c_.e, names_[i], state[i]);
  }

 private:
  static Node* add(Emitter& e, std::string_view op, const Values& inputs,
                   const Attributes& attributes, std::vector<TensorType> declared = {}) {
    return Builder(e.graph()).add_node(find_operator(op)->create(attributes), inputs,
                                       std::move(declared));
  }
  static Value* handle(Emitter& e, const std::string& name) {
    return add(e, "VAR_HANDLE", {}, {{"shared_name", name}})->output();
  }
  static void assign(Emitter& e, const std::string& name, Value* value) {
    add(e, "ASSIGN_VARIABLE", {handle(e, name), value}, {});
  }

  Call& c_;
  std::vector<std::string> names_;
  std::vector<TensorType> types_;
};

/// The state that the call gives, by keyword or after the sequence. Empty if it gives none.
Items given_state(Call& c) {
  Items state = c.inputs();
  state.erase(state.begin());
  const Item& named = c.argument(1, "initial_state");
  if (!named || !state.empty()) return state;
  for (const Item* leaf : named.leaves()) state.push_back(Item::tensor(c.operand(*leaf)));
  return state;
}

/// Keras 3 gives a layer no mask by itself if there is a second tensor argument.
Value* mask_in(Call& c, const Item& sequence) {
  return c.mask_of(c.is_keras3() && c.argument(1, "initial_state") ? Item() : sequence);
}

/// The last state, the last output, and if `collects` all the outputs.
Values scan(Call& c, const Stack& stack, Value* steps, Value* mask, Values state, bool collects) {
  const size_t output = stack.output_index(state);
  const bool zeroes = c.get("zero_output_for_mask").flag();
  // A masked step repeats the output before it, which at the start is zero whatever the state is.
  if (mask != nullptr) state.push_back(c.e.emit("ZEROS_LIKE", {state[output]}));
  const auto step = [&](Emitter& e, Value* index, const Values& now) {
    Values next = stack.step(e, e.emit("GATHER", {steps, index}), now);
    if (mask != nullptr) {
      Value* counts = with_trailing_axes(e, e.emit("GATHER", {mask, index}), rank_of(next[0]));
      next.push_back(zeroes ? masked(e, counts, next[output])
                            : e.emit("SELECT_V2", {counts, next[output], now.back()}));
      for (size_t i = 0; i + 1 < next.size(); ++i)
        next[i] = e.emit("SELECT_V2", {counts, next[i], now[i]});
    }
    return Iteration{next, collects ? Values{mask ? next.back() : next[output]} : Values()};
  };
  const CountedLoop loop = {c.e.reshape(c.e.sizes(steps, 0, 1), Dims{}),
                            state,
                            step,
                            nullptr,
                            {c.e.sizes(state[output])}};
  Values results =
      c.get("unroll").flag() ? unroll(c.e, loop) : run_steps(c.e, c.import.model, loop);
  if (mask == nullptr) results.insert(results.begin() + std::ssize(state), results[output]);
  return results;
}

Values recurrent(Call& c) {
  Emitter& e = c.e;
  const Item sequence = c.inputs()[0];
  const bool is_time_major = c.get("time_major").flag(),
             collects = c.get("return_sequences").flag();
  const std::optional<Spatial> space =
      c.layer.type.starts_with("Conv") ? std::optional(Spatial(c)) : std::nullopt;
  const auto in_order = [&](Value* x) {
    if (!is_time_major) x = e.swap_axes(x, 0, 1);
    return c.get("go_backwards").flag() ? e.emit("REVERSE_V2", {x, e.integers({0})}) : x;
  };
  Value *x = e.cast(sequence.value, DType::kFloat32), *mask = mask_in(c, sequence);
  require(space || rank_of(x) == 3, "its input has shape ", x->shape(), ", but needs rank 3");
  if (space) x = space->channels_last(x, 2);
  const Stack stack(c, x->shape().back());
  Value* steps = stack.project(e, in_order(x));

  Values state = stack.zero_state(e, steps);
  std::optional<Memory> memory;
  if (c.get("stateful").flag()) state = memory.emplace(c, state).read();
  const Items given = given_state(c);
  require(given.empty() || given.size() == state.size(), "it has ", state.size(),
          " states, but is given ", given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    state[i] = e.cast(given[i].value, DType::kFloat32);
    if (space) state[i] = space->channels_last(state[i]);
  }

  const Values last = scan(c, stack, steps, mask ? in_order(mask) : nullptr, state, collects);
  if (memory) memory->write(last);
  Values results = {collects && !is_time_major ? e.swap_axes(last.back(), 0, 1) : last.back()};
  if (c.get("return_state").flag())
    results.insert(results.end(), last.begin(), last.begin() + std::ssize(state));
  for (size_t i = 0; space && i < results.size(); ++i)
    results[i] = space->restored(results[i], i == 0 && collects ? 2 : 1);
  if (collects && passes_masks(c)) c.masks = {c.mask_of(sequence)};
  return results;
}

/// A cell that is called by itself gives its output, then its state.
Values single_step(Call& c) {
  Value* x = c.x();
  require(rank_of(x) == 2, "its input has shape ", x->shape(), ", but needs rank 2");
  const Stack stack(c, x->shape().back());
  Value* fresh = stack.project(c.e, x);
  Values state;
  for (const Item* leaf : c.argument(1, "states").leaves()) state.push_back(c.operand(*leaf));
  require(state.size() == stack.zero_state(c.e, fresh).size(), "it is given ", state.size(),
          " states");
  state = stack.step(c.e, fresh, state);
  state.insert(state.begin(), state[stack.output_index(state)]);
  return state;
}

Values bidirectional(Call& c) {
  Emitter& e = c.e;
  Item sequence = c.inputs()[0];
  Value* passed_on = c.mask_of(sequence);
  sequence.mask = mask_in(c, sequence);
  const Items state = given_state(c);
  const Item& settings = c.child(0).config;
  const bool collects = settings["return_sequences"].flag();
  Values outputs, states;
  for (const int direction : {0, 1}) {
    const auto half = std::ssize(state) / 2;
    Items inputs(state.begin() + direction * half, state.begin() + (direction + 1) * half);
    inputs.insert(inputs.begin(), sequence);
    Arguments arguments = {{Item::list(inputs)}};
    arguments.named.set("zero_output_for_mask", {Item::kBool, collects ? 1.0 : 0.0});
    const Items results = c.run(c.child(direction), arguments);
    outputs.push_back(results.at(0).value);
    for (size_t i = 1; i < results.size(); ++i) states.push_back(results[i].value);
  }
  if (collects)
    outputs[1] =
        e.emit("REVERSE_V2", {outputs[1], e.integers({settings["time_major"].flag() ? 0 : 1})});

  const std::string mode = c.get("merge_mode").word();
  if (mode == "concat") {
    outputs = {e.join(outputs, rank_of(outputs[0]) - 1)};
  } else if (mode == "sum" || mode == "ave" || mode == "mul") {
    outputs = {
        with(e, "MUL", e.emit(mode == "mul" ? "MUL" : "ADD", outputs), mode == "ave" ? 0.5 : 1)};
  } else if (!mode.empty()) {
    c.get("merge_mode").refuse();
  }
  if (collects && passes_masks(c)) c.masks.assign(outputs.size(), passed_on);
  outputs.insert(outputs.end(), states.begin(), states.end());
  return outputs;
}

Values time_distributed(Call& c) {
  Emitter& e = c.e;
  Items inputs = c.inputs();
  require(rank_of(inputs[0].value) >= 2, "its input has no axis of steps");
  Value *leading = e.sizes(inputs[0].value, 0, 2), *mask = c.mask_of(inputs[0]);
  for (Item& input : inputs) {
    require(rank_of(input.value) >= 2, "an input has no axis of steps");
    input = Item::tensor(merge_axes(e, input.value, 0, 2),
                         mask && rank_of(mask) > 2 ? merge_axes(e, mask, 0, 2) : nullptr);
  }
  Values outputs;
  for (const Item& result :
       c.run(c.child(0), {{inputs.size() == 1 ? inputs[0] : Item::list(inputs)}})) {
    outputs.push_back(split_axis(e, result.value, 0, leading));
    Value* inner = result.mask ? split_axis(e, result.mask, 0, leading) : nullptr;
    if (passes_masks(c))
      c.masks.push_back(inner ? inner : mask && rank_of(mask) == 2 ? mask : nullptr);
  }
  return outputs;
}

WeightGroups cell_weights(const Layer& layer, Version version) {
  WeightGroups groups = {kernels<2>(layer, version)[0]};
  groups[0].folder = "cell/";
  return groups;
}

constexpr Lowering kLowerings[] = {
    {"SimpleRNN GRU LSTM ConvLSTM1D ConvLSTM2D ConvLSTM3D", recurrent, Mask::kDropped,
     cell_weights},
    {.names = "RNN", .lower = recurrent, .limits = "with the cells of this list"},
    {"SimpleRNNCell GRUCell LSTMCell", single_step, Mask::kDropped, kernels<2>},
    {"StackedRNNCells", single_step},
    {"Bidirectional", bidirectional},
    {"TimeDistributed", time_distributed},
};

}  // namespace

std::span<const Lowering> recurrent_layers() { return kLowerings; }

}  // namespace oned::keras
