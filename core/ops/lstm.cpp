#include "core/ops/lstm.h"

#include <cmath>
#include <numeric>

#include "core/ops/activation.h"
#include "core/ops/basic_lstm.h"
#include "core/ops/integer_lstm.h"

namespace oned {
namespace {

constexpr int kAuxiliary = 39;
constexpr LstmSlots kForward = {1, 35, -1, 40}, kBackward = {18, 37, -1, 44};

/// Returns the size of the output state.
Dim check_direction(Inference& io, bool time_major, const LstmSlots& at,
                    const Direction& direction) {
  const bool is_integer = io.type(0) == DType::kInt8;
  const auto has = [&](int i) { return i >= 0 && io.has_input(i); };
  const auto check_weights = [&](int i, const Shape& shape, DType integers) {
    is_integer ? require_operand(io, i, shape, {integers}) : require_float_weights(io, i, shape);
  };
  const TypeSet bias_type = {is_integer ? DType::kInt32 : DType::kFloat32};
  const Dim batch = batch_of(io, time_major), cells = io.shape(at.weights(kOutputGate), 2)[0];
  const Dim depth = io.shape(direction.input, io.shape(0).rank()).back();
  Dim size = has(at.projection()) ? io.shape(at.projection(), 2)[0] : cells;

  for (const Gate gate : kGates) {
    if (gate == kInputGate && !has(at.weights(gate))) continue;
    check_weights(at.weights(gate), {cells, depth}, DType::kInt8);
    const bool is_diagonal = !is_integer && io.shape(at.recurrent(gate)).rank() == 1;
    check_weights(at.recurrent(gate), is_diagonal ? Shape{unify(cells, size)} : Shape{cells, size},
                  DType::kInt8);
    require_operand(io, at.bias(gate), {cells}, bias_type);
    for (const int i : {at.peephole(gate), at.norm(gate)}) {
      if (has(i)) check_weights(i, {cells}, DType::kInt16);
    }
    if (direction.auxiliary >= 0) {
      require_float_weights(io, at.auxiliary(gate), {cells, io.shape(direction.auxiliary, 3)[2]});
    }
  }
  if (has(at.projection())) check_weights(at.projection(), {size, cells}, DType::kInt8);
  if (has(at.projection_bias())) require_operand(io, at.projection_bias(), {size}, bias_type);
  require_state(io, at.output_state, batch, size, io.type(0));
  require_state(io, at.cell_state(), batch, cells, is_integer ? DType::kInt16 : DType::kFloat32);
  return size;
}

float clipped(float x, float limit) { return limit > 0 ? std::clamp(x, -limit, limit) : x; }

void standardize(std::span<float> values) {
  constexpr double kEpsilon = 1e-8;
  const double count = values.size();
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double variance = 0;
  for (const float x : values) variance += std::pow(x - mean, 2) / count;
  for (float& x : values) x = (x - mean) / std::sqrt(variance + kEpsilon);
}

class FloatLstm {
 public:
  FloatLstm(const LstmCell& op, const Evaluation& io, const LstmSlots& at)
      : op_(op),
        cells_(io.input(at.bias(kOutputGate)).elements()),
        has_projection_(io.has_input(at.projection())),
        size_(has_projection_ ? io.input(at.projection()).dims()[0] : cells_),
        projection_(io, at.projection(), op.asymmetric_quantize_inputs),
        projection_bias_(reals_if_any(io, at.projection_bias())),
        output_states_(state_in<float>(io, at.output_state)),
        cell_states_(state_in<float>(io, at.cell_state())) {
    for (const Gate gate : kGates) {
      if (!io.has_input(at.weights(gate))) continue;
      const bool asymmetric = op.asymmetric_quantize_inputs;
      gates_[gate] = {{io, at.weights(gate), asymmetric},
                      {io, at.auxiliary(gate), asymmetric},
                      {io, at.recurrent(gate), asymmetric},
                      {io, at.peephole(gate), asymmetric},
                      reals_if_any(io, at.norm(gate)),
                      reals_if_any(io, at.bias(gate)),
                      io.scratch<float>(cells_)};
    }
  }

  int64_t size() const { return size_; }

  std::span<const float> step(int64_t sample, std::span<const float> x,
                              std::span<const float> auxiliary) {
    const std::span<float> state = output_states_.subspan(sample * size_, size_);
    const std::span<float> cell = cell_states_.subspan(sample * cells_, cells_);
    const auto sums = [&](Gate gate) { return gates_[gate].sum(x, auxiliary, state, cell); };

    const std::span<float> input = sums(kInputGate), forget = sums(kForgetGate),
                           fresh = sums(kCellGate);
    for (int64_t i = 0; i < cells_; ++i) {
      const float kept = logistic(forget[i]), taken = input.empty() ? 1 - kept : logistic(input[i]);
      cell[i] = clipped(kept * cell[i] + taken * activate(op_.activation, fresh[i]), op_.cell_clip);
    }
    const std::span<float> hidden = sums(kOutputGate);
    for (int64_t i = 0; i < cells_; ++i)
      hidden[i] = logistic(hidden[i]) * activate(op_.activation, cell[i]);

    std::ranges::fill(state, 0);
    std::ranges::copy(has_projection_ ? projection_bias_ : hidden, state.begin());
    if (!has_projection_) return state;
    projection_.accumulate(hidden, state);
    for (float& y : state) y = clipped(y, op_.proj_clip);
    return state;
  }

 private:
  struct GateWeights {
    FloatWeights weights, auxiliary, recurrent, peephole;
    std::span<const float> norm, bias;
    /// Empty for an absent gate.
    std::span<float> sums;

    std::span<float> sum(std::span<const float> x, std::span<const float> second_x,
                         std::span<const float> state, std::span<const float> cell) const {
      std::ranges::fill(sums, 0);
      if (norm.empty()) std::ranges::copy(bias, sums.begin());
      weights.accumulate(x, sums);
      if (!second_x.empty()) auxiliary.accumulate(second_x, sums);
      recurrent.accumulate(state, sums);
      peephole.accumulate(cell, sums);
      if (!norm.empty()) standardize(sums);
      for (size_t i = 0; i < norm.size(); ++i) sums[i] = sums[i] * norm[i] + bias[i];
      return sums;
    }
  };

  const LstmCell& op_;
  int64_t cells_;
  bool has_projection_;
  int64_t size_;
  FloatWeights projection_;
  std::span<const float> projection_bias_;
  std::span<float> output_states_;
  std::span<float> cell_states_;
  GateWeights gates_[4];
};

/// Returns the size of the output state.
int64_t run_in_floats(const LstmCell& op, const Evaluation& io, bool time_major,
                      const LstmSlots& at, const Direction& direction) {
  FloatLstm lstm(op, io, at);
  run_direction<float>(io, time_major, direction, [&](int64_t sample, int64_t row) {
    const auto row_in = [&](int i) {
      return i < 0 ? std::span<const float>() : row_of<float>(io.input(i), row);
    };
    return lstm.step(sample, row_in(direction.input), row_in(direction.auxiliary));
  });
  return lstm.size();
}

void infer_one_way(const LstmCell& op, Inference& io, bool time_major) {
  require(io.output_count() == 1, "it has ", io.output_count(), " outputs, but takes 1");
  const Dim size = check_direction(io, time_major, {}, {});
  if (io.type(0) == DType::kInt8) supports_integer_lstm(op, io);
  io.set_output(0, io.type(0), with_depth(io, size));
}

void run_one_way(const LstmCell& op, const Evaluation& io, bool time_major) {
  if (io.input(0).dtype() == DType::kInt8) return run_integer_lstm(op, io, time_major);
  run_in_floats(op, io, time_major, {}, {});
}

constexpr TypeSet kFullTypes = {DType::kFloat32, DType::kInt8};

}  // namespace

std::span<const std::string_view> enumerator_names(LstmForm) {
  static constexpr std::string_view kNames[] = {"FULL", "BASIC"};
  return kNames;
}

static void infer(const Lstm& op, Inference& io) {
  if (op.kernel_type == LstmForm::kBasic) return infer_basic_lstm(io);
  io.supports_types(0, kFullTypes);
  infer_one_way(op, io, true);
}

static void eval(const Lstm& op, Evaluation& io) {
  op.kernel_type == LstmForm::kBasic ? run_basic_lstm(io) : run_one_way(op, io, true);
}

constinit const OpDef Lstm::def =
    define<Lstm, infer, eval>({.name = "LSTM",
                               .options = "LSTMOptions",
                               .inputs = {1, 24},
                               .outputs = {1, 4},
                               .types = kFullTypes | TypeSet{DType::kUInt8}});

static void infer(const SequenceLstm& op, Inference& io) { infer_one_way(op, io, op.time_major); }
static void eval(const SequenceLstm& op, Evaluation& io) { run_one_way(op, io, op.time_major); }

constinit const OpDef SequenceLstm::def =
    define<SequenceLstm, infer, eval>({.name = "UNIDIRECTIONAL_SEQUENCE_LSTM",
                                       .options = "UnidirectionalSequenceLSTMOptions",
                                       .inputs = {1, 24},
                                       .types = kFullTypes});

static void infer(const BidirectionalLstm& op, Inference& io) {
  const Dim forward = check_direction(io, op.time_major, kForward, op.forward(io, kAuxiliary));
  const Dim backward =
      check_direction(io, op.time_major, kBackward, op.backward(io, kAuxiliary, 0));
  op.set_outputs(io, kAuxiliary, forward, backward);
}

static void eval(const BidirectionalLstm& op, Evaluation& io) {
  const int64_t size = run_in_floats(op, io, op.time_major, kForward, op.forward(io, kAuxiliary));
  run_in_floats(op, io, op.time_major, kBackward, op.backward(io, kAuxiliary, size));
}

constinit const OpDef BidirectionalLstm::def =
    define<BidirectionalLstm, infer, eval>({.name = "BIDIRECTIONAL_SEQUENCE_LSTM",
                                            .options = "BidirectionalSequenceLSTMOptions",
                                            .inputs = {1, 48},
                                            .outputs = {1, 2},
                                            .types = kFloat32Only});

}  // namespace oned
