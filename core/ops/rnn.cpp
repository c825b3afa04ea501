#include "core/ops/rnn.h"

#include <cmath>

#include "core/ops/activation.h"

namespace oned {
namespace {

/// Where one direction's operands are among the inputs.
struct RnnSlots {
  int weights = 1;
  int auxiliary_weights = -1;
  int recurrent() const { return weights + 1; }
  int bias() const { return weights + 2; }
  int state() const { return weights + 3; }
};

constexpr int kAuxiliary = 9;
constexpr RnnSlots kForward = {1, 10}, kBackward = {5, 11};

/// Returns the number of units.
Dim check_direction(Inference& io, bool time_major, RnnSlots at, const Direction& direction) {
  const Dim batch = batch_of(io, time_major);
  Dim units = io.shape(at.weights, 2)[0];
  require_float_weights(io, at.weights,
                        {units, io.shape(direction.input, io.shape(0).rank()).back()});
  require_float_weights(io, at.recurrent(), {units, units});
  require_operand(io, at.bias(), {units});
  require_state(io, at.state(), batch, units, DType::kFloat32);
  if (direction.auxiliary >= 0) {
    require_float_weights(io, at.auxiliary_weights, {units, io.shape(direction.auxiliary, 3)[2]});
  }
  return units;
}

void run_rnn(const Rnn& op, const Evaluation& io, bool time_major, RnnSlots at,
             const Direction& direction) {
  const bool asymmetric = op.asymmetric_quantize_inputs;
  const FloatWeights weights(io, at.weights, asymmetric), recurrent(io, at.recurrent(), asymmetric);
  const FloatWeights auxiliary(io, at.auxiliary_weights, asymmetric);
  const std::span<const float> bias = io.input(at.bias()).as<float>();
  const std::span<float> states = state_in<float>(io, at.state());
  const std::span<float> sums = io.scratch<float>(std::ssize(bias));
  run_direction<float>(io, time_major, direction, [&](int64_t sample, int64_t row) {
    const std::span<float> state = states.subspan(sample * sums.size(), sums.size());
    std::ranges::copy(bias, sums.begin());
    weights.accumulate(row_of<float>(io.input(direction.input), row), sums);
    if (direction.auxiliary >= 0) {
      auxiliary.accumulate(row_of<float>(io.input(direction.auxiliary), row), sums);
    }
    recurrent.accumulate(state, sums);
    for (size_t i = 0; i < sums.size(); ++i) state[i] = activate(op.activation, sums[i]);
    return state;
  });
}

}  // namespace

static void infer(const Rnn&, Inference& io) {
  io.set_output(0, io.type(0), {io.shape(0, 2)[0], check_direction(io, false, {}, {})});
}

static void eval(const Rnn& op, Evaluation& io) { run_rnn(op, io, false, {}, {}); }

constinit const OpDef Rnn::def = define<Rnn, infer, eval>(
    {.name = "RNN", .options = "RNNOptions", .inputs = 5, .types = kFloat32Only});

static void infer(const SequenceRnn& op, Inference& io) {
  io.set_output(0, io.type(0), with_depth(io, check_direction(io, op.time_major, {}, {})));
}

static void eval(const SequenceRnn& op, Evaluation& io) { run_rnn(op, io, op.time_major, {}, {}); }

constinit const OpDef SequenceRnn::def =
    define<SequenceRnn, infer, eval>({.name = "UNIDIRECTIONAL_SEQUENCE_RNN",
                                      .options = "SequenceRNNOptions",
                                      .inputs = 5,
                                      .types = kFloat32Only});

static void infer(const BidirectionalRnn& op, Inference& io) {
  const Dim forward = check_direction(io, op.time_major, kForward, op.forward(io, kAuxiliary));
  const Dim backward =
      check_direction(io, op.time_major, kBackward, op.backward(io, kAuxiliary, 0));
  op.set_outputs(io, kAuxiliary, forward, backward);
}

static void eval(const BidirectionalRnn& op, Evaluation& io) {
  const int64_t forward_size = io.input(kForward.bias()).elements();
  run_rnn(op, io, op.time_major, kForward, op.forward(io, kAuxiliary));
  run_rnn(op, io, op.time_major, kBackward, op.backward(io, kAuxiliary, forward_size));
}

constinit const OpDef BidirectionalRnn::def =
    define<BidirectionalRnn, infer, eval>({.name = "BIDIRECTIONAL_SEQUENCE_RNN",
                                           .options = "BidirectionalSequenceRNNOptions",
                                           .inputs = {9, 12},
                                           .outputs = {1, 2},
                                           .types = kFloat32Only});

static void infer(const Gru& op, Inference& io) {
  const Dim units = io.shape(Gru::kRecurrentWeights, 2)[1], gates = units * 3;
  require_float_weights(io, Gru::kRecurrentWeights, {gates, units});
  require_float_weights(io, Gru::kWeights, {gates, io.shape(0, 3)[2]});
  for (const int bias : {Gru::kRecurrentBias, Gru::kBias}) {
    if (io.has_input(bias)) require_operand(io, bias, {gates});
  }
  require_state(io, Gru::kState, batch_of(io, op.time_major), units, DType::kFloat32);
  io.supported_if(op.activation == Activation::kNone || op.activation == Activation::kTanh,
                  "the candidate's activation must be TANH");
  Shape output = with_depth(io, units);
  if (!op.return_sequences) output[op.time_major ? 0 : 1] = 1;
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const Gru& op, Evaluation& io) {
  const int64_t units = io.output().dims().back();
  const FloatWeights weights(io, Gru::kWeights, false),
      recurrent(io, Gru::kRecurrentWeights, false);
  const std::span<float> states = state_in<float>(io, Gru::kState);
  const std::span<float> fresh = io.scratch<float>(3 * units), old = io.scratch<float>(3 * units);
  const auto start_at = [&](int bias, std::span<float> sums) {
    std::ranges::fill(sums, 0);
    std::ranges::copy(reals_if_any(io, bias), sums.begin());
  };
  const StepLayout sequence(io.input(0).dims(), op.time_major);
  for (int64_t sample = 0; sample < sequence.batch; ++sample) {
    const std::span<float> state = states.subspan(sample * units, units);
    for (int64_t step = 0; step < sequence.steps; ++step) {
      const int64_t row = sequence.row(sample, step);
      start_at(Gru::kBias, fresh);
      weights.accumulate(row_of<float>(io.input(0), row), fresh);
      start_at(Gru::kRecurrentBias, old);
      recurrent.accumulate(state, old);
      for (int64_t i = 0; i < units; ++i) {
        const float update = logistic(fresh[i] + old[i]);
        const float reset = logistic(fresh[units + i] + old[units + i]);
        const float candidate = std::tanh(fresh[2 * units + i] + reset * old[2 * units + i]);
        state[i] = update * state[i] + (1 - update) * candidate;
      }
      if (op.return_sequences) std::ranges::copy(state, row_of<float>(io.output(), row).begin());
    }
  }
  if (!op.return_sequences) std::ranges::copy(states, io.output().as<float>().begin());
}

constinit const OpDef Gru::def = define<Gru, infer, eval>(
    {.name = "GRU", .options = "GRUOptions", .inputs = {2, 6}, .types = kFloat32Only});

}  // namespace oned
