#include <algorithm>

#include "core/import/onnx/call.h"

namespace oned::onnx {
namespace {

// Recurrent layers are unrolled: circle's own keep their state in variables.

constexpr int64_t kMaxSteps = 512;

class Cell {
 public:
  Cell(Call& c, Emitter& e, int direction)
      : e_(e),
        gates_(c.type() == "LSTM"  ? 4
               : c.type() == "GRU" ? 3
                                   : 1),
        units_(size_of(c.in(2), 2)),
        resets_after_(gates_ == 3 && c.integer("linear_before_reset", 0) != 0) {
    const auto mine = [&](size_t input) {
      return e.squeeze(e.slice(c.in(input), 0, direction, direction + 1), 0);
    };
    weights_ = mine(1);
    recurrent_ = mine(2);
    if (c.optional(3)) {
      bias_ = e.slice(mine(3), 0, 0, gates_ * units_);
      recurrent_bias_ = e.slice(mine(3), 0, gates_ * units_);
    }
    if (c.optional(7)) peepholes_ = mine(7);
    if (gates_ == 3 && !resets_after_) {
      candidate_ = e.slice(recurrent_, 0, 2 * units_);
      if (recurrent_bias_) candidate_bias_ = e.slice(recurrent_bias_, 0, 2 * units_);
    }
  }

  /// The input's share of the gates, for all steps.
  Value* project(Value* x) const {
    return e_.emit("FULLY_CONNECTED", {x, weights_, bias_}, {{"keep_num_dims", 1}});
  }

  void step(Value* fresh, Value*& state, Value*& cell) const {
    Value* old = e_.emit("FULLY_CONNECTED", {state, recurrent_, recurrent_bias_});
    Value* sums = e_.emit("ADD", {fresh, old});
    if (gates_ == 1) {
      state = e_.emit("TANH", {sums});
    } else if (gates_ == 3) {
      Value *update = e_.emit("LOGISTIC", {part(sums, 0)}),
            *reset = e_.emit("LOGISTIC", {part(sums, 1)});
      Value* remembered =
          resets_after_
              ? times(reset, part(old, 2))
              : e_.emit("FULLY_CONNECTED", {times(reset, state), candidate_, candidate_bias_});
      Value* candidate = e_.emit("TANH", {e_.emit("ADD", {part(fresh, 2), remembered})});
      state = e_.emit("ADD", {candidate, times(update, e_.emit("SUB", {state, candidate}))});
    } else {
      // ONNX's order is input, output, forget, cell.
      const auto gate = [&](int number) {
        Value* sum = part(sums, number);
        return e_.emit(
            "LOGISTIC",
            {peepholes_ ? e_.emit("ADD", {sum, times(part(peepholes_, number), cell)}) : sum});
      };
      Value *kept = times(gate(2), cell), *candidate = e_.emit("TANH", {part(sums, 3)});
      cell = e_.emit("ADD", {kept, times(gate(0), candidate)});
      Value* squashed = e_.emit("TANH", {cell});
      state = times(gate(1), squashed);
    }
  }

 private:
  Value* part(Value* all, int gate) const {
    return e_.slice(all, -1, gate * units_, (gate + 1) * units_);
  }
  Value* times(Value* a, Value* b) const { return e_.emit("MUL", {a, b}); }

  Emitter& e_;
  int gates_;
  int64_t units_;
  bool resets_after_;
  Value* weights_;
  Value* recurrent_;
  Value* bias_ = nullptr;
  Value* recurrent_bias_ = nullptr;
  Value* peepholes_ = nullptr;
  Value* candidate_ = nullptr;
  Value* candidate_bias_ = nullptr;
};

void require_usual_form(Call& c) {
  c.only("input_forget", 0);
  c.only("hidden_size", size_of(c.in(2), 2));
  require(c.optional(4) == nullptr, "sequence lengths are not supported");
  const SourceAttribute* activations = c.attribute("activations");
  const size_t period = c.type() == "LSTM" ? 3 : c.type() == "GRU" ? 2 : 1;
  for (size_t i = 0; activations && i < activations->texts.size(); ++i) {
    require(activations->texts[i] == (period > 1 && i % period == 0 ? "Sigmoid" : "Tanh"),
            "attribute activations = ", join(activations->texts), " is not supported");
  }
}

Values recurrent(Call& c, Emitter& e) {
  require_usual_form(c);
  const std::string way = c.text("direction", "forward");
  const bool is_batch_first = c.integer("layout", 0) != 0;
  const auto oriented = [&](Value* x) { return is_batch_first ? e.swap_axes(x, 0, 1) : x; };
  const auto stacked = [&](const Values& parts) {
    return e.emit("PACK", parts, {{"values_count", std::ssize(parts)}});
  };
  Value* x = oriented(c.in());
  const int64_t steps = size_of(x, 0);
  require(0 < steps && steps <= kMaxSteps, "it has ", steps, " steps, but from 1 to ", kMaxSteps,
          " are supported");

  Values outputs, states, cells;
  for (int direction = 0; direction < (way == "bidirectional" ? 2 : 1); ++direction) {
    const auto first = [&](size_t input) {
      if (c.optional(input))
        return e.squeeze(e.slice(oriented(c.in(input)), 0, direction, direction + 1), 0);
      return e.emit("BROADCAST_TO",
                    {e.number(0, x), e.join({e.sizes(x, 1, 2), e.sizes(c.in(2), 2)})});
    };
    const Cell layer(c, e, direction);
    Value *fresh = layer.project(x), *state = first(5), *cell = first(6);
    Values results(steps);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step = direction == 1 || way == "reverse" ? steps - 1 - i : i;
      layer.step(e.squeeze(e.slice(fresh, 0, step, step + 1), 0), state, cell);
      results[step] = state;
    }
    outputs.push_back(e.unsqueeze(stacked(results), 1));
    states.push_back(state);
    cells.push_back(cell);
  }
  Value* all = e.join(outputs, 1);
  return {is_batch_first ? e.transpose(all, {2, 0, 1, 3}) : all, oriented(stacked(states)),
          oriented(stacked(cells))};
}

constexpr std::string_view kLimits =
    "a known length up to 512, the default activations, no clip, no sequence lengths";

constexpr Lowering kLowerings[] = {
    {"GRU", recurrent, kLimits},
    {"LSTM", recurrent, kLimits},
    {"RNN", recurrent, kLimits},
};

}  // namespace

std::span<const Lowering> recurrent_lowerings() { return kLowerings; }

}  // namespace oned::onnx
