// NNAPI's recurrent layers take their state in and give it out, so they are plain arithmetic.

#include "client/nnapi/call.h"
#include "core/ops/lstm.h"

namespace oned::nnapi {
namespace {

Value* activated(const Call& call, Value* x, int place) {
  constexpr std::string_view kOperators[] = {"",     "RELU", "RELU_N1_TO_1", "RELU6",
                                             "TANH", "",     "LOGISTIC"};
  const int64_t code = call.integer(place);
  if (code == 0) return x;
  require(0 < code && code < std::ssize(kOperators) && !kOperators[code].empty(),
          "there is no activation ", code);
  return call.add(kOperators[code], {x});
}

Value* clipped(const Call& call, Value* x, int place) {
  const float limit = call.real(place);
  if (limit <= 0) return x;
  return call.add("MAXIMUM", {call.add("MINIMUM", {x, call.scalar(limit)}), call.scalar(-limit)});
}

/// weights . x + recurrent weights . state + bias, by the operands' places.
Value* step_sum(const Call& call, int weights, int recurrent, int bias, int state) {
  return call.add(
      "ADD",
      {call.add("FULLY_CONNECTED", {call.tensor(0), call.tensor(weights), call.tensor(bias)}),
       call.add("FULLY_CONNECTED", {call.tensor(state), call.tensor(recurrent), nullptr})});
}

}  // namespace

Call::Values lower_rnn(const Call& call) {
  call.require_count({6});
  Value* state = activated(call, step_sum(call, 1, 2, 3, 4), 5);
  return {state, state};
}

Call::Values lower_lstm(const Call& call) {
  call.require_count({23});
  constexpr LstmSlots kSlots;
  constexpr int kActivation = 20, kCellClip = 21, kProjectionClip = 22;
  const auto sum_of = [&](Gate gate) {
    return step_sum(call, kSlots.weights(gate), kSlots.recurrent(gate), kSlots.bias(gate),
                    kSlots.output_state);
  };
  const auto opening_of = [&](Gate gate, Value* cell) {
    Value* sum = sum_of(gate);
    if (Value* peephole = call.optional(kSlots.peephole(gate)))
      sum = call.add("ADD", {sum, call.add("MUL", {cell, peephole})});
    return call.add("LOGISTIC", {sum});
  };
  Value* cell = call.tensor(kSlots.cell_state());
  Value* forget = opening_of(kForgetGate, cell);
  const bool has_input_gate = call.optional(kSlots.weights(kInputGate)) != nullptr;
  Value* admit =
      has_input_gate ? opening_of(kInputGate, cell) : call.add("SUB", {call.scalar(1), forget});
  Value* candidate = activated(call, sum_of(kCellGate), kActivation);
  cell = clipped(
      call, call.add("ADD", {call.add("MUL", {forget, cell}), call.add("MUL", {admit, candidate})}),
      kCellClip);
  Value* release = opening_of(kOutputGate, cell);
  Value* output = call.add("MUL", {release, activated(call, cell, kActivation)});
  if (Value* projection = call.optional(kSlots.projection())) {
    output =
        call.add("FULLY_CONNECTED", {output, projection, call.optional(kSlots.projection_bias())});
    output = clipped(call, output, kProjectionClip);
  }
  // The scratch buffer has room for each gate. What it holds is not specified.
  Call::Values gates = {candidate, forget, release};
  const Shape& scratch = call.declared(0).shape;
  const bool has_room_for_three =
      scratch.rank() == 2 && cell->shape().rank() == 2 && scratch[1].same_as(cell->shape()[1] * 3);
  if (!has_room_for_three) gates.push_back(admit);
  return {call.add("CONCATENATION", gates, {{"axis", int64_t{1}}}), output, cell, output};
}

}  // namespace oned::nnapi
