#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/packed_layer.h"
#include "core/ops/fixed_point.h"
#include "core/ops/integer_lstm.h"
#include "core/ops/tabulation.h"

namespace oned::cpu {
namespace {

// LSTMs as Keras has them: four gates with tanh, and no peepholes, projection or normalization.

constexpr LstmSlots kSlots;
/// The inputs' share of the gates is computed for this many steps at once.
constexpr int64_t kChunk = 48;
constexpr ptrdiff_t kOneRun = 0;

/// The four gates' layers for the input, then those for the state.
using GateLayers = std::vector<Layer>;

/// A tile is one sample. Its inputs are x, the output state and the cell state.
class LstmKernel : public Kernel {
 public:
  LstmKernel(const Node& node, const GateLayers& layers, bool time_major, const KernelTable& table,
             WeightCache& cache)
      : table_(table),
        sequence_(node.input(0)->shape().dims(), time_major),
        depth_(layers.front().in_channels),
        units_(layers.front().out_channels),
        name_(kernel_name("lstm", node.input(0)->type, table)) {
    packed_.reserve(layers.size());
    for (const Layer& layer : layers) packed_.emplace_back(layer, table, cache);
  }

  std::string name() const override { return name_; }
  int64_t tiles() const override { return sequence_.batch; }

 protected:
  const PackedLayer& of_input(Gate gate) const { return packed_[gate]; }
  const PackedLayer& of_state(Gate gate) const { return packed_[std::size(kGates) + gate]; }

  const KernelTable& table_;
  StepLayout sequence_;
  int64_t depth_;
  int64_t units_;

 private:
  std::string name_;
  std::vector<PackedLayer> packed_;
};

class FloatLstmKernel : public LstmKernel {
 public:
  FloatLstmKernel(const Node& node, const LstmCell& op, const GateLayers& layers, bool time_major,
                  const KernelTable& table, WeightCache& cache)
      : LstmKernel(node, layers, time_major, table, cache),
        clip_(op.cell_clip > 0 ? Clamp{-op.cell_clip, op.cell_clip} : kNoClamp) {
    for (int64_t step = 0; step < kChunk; ++step)
      offsets_[step] = sequence_.row(0, step) * depth_ * 4;
  }

  size_t scratch_bytes() const override { return kChunk * 4 * units_ * sizeof(float); }

  void run(const Operands& io, int64_t sample, std::byte* scratch) const override {
    float *state = io.variable<float>(1) + sample * units_,
          *cell = io.variable<float>(2) + sample * units_;
    auto* sums = reinterpret_cast<float*>(scratch);
    const auto target = [&](float* first) {
      return Target{reinterpret_cast<std::byte*>(first), 4 * units_, kNoClamp};
    };
    for (int64_t first = 0; first < sequence_.steps; first += kChunk) {
      const Rows inputs = {io.inputs[0] + sequence_.row(sample, first) * depth_ * 4, offsets_,
                           std::min(kChunk, sequence_.steps - first), &kOneRun};
      for (const Gate gate : kGates)
        of_input(gate).multiply(inputs, of_input(gate).all_panels(), target(sums + gate * units_));

      for (int64_t step = 0; step < inputs.count; ++step) {
        float* gates = sums + step * 4 * units_;
        for (const Gate gate : kGates) {
          Target added = target(gates + gate * units_);
          added.residual = {gates + gate * units_, 0, units_};
          of_state(gate).multiply({reinterpret_cast<std::byte*>(state), &kOneRun, 1, &kOneRun},
                                  of_state(gate).all_panels(), added);
        }
        table_.lstm_cells({gates, units_, cell, state, clip_});
        std::copy_n(state, units_,
                    io.output<float>() + sequence_.row(sample, first + step) * units_);
      }
    }
  }

 private:
  Clamp clip_;
  ptrdiff_t offsets_[kChunk];
};

/// It gives the same integers as the reference kernel.
class IntegerLstmKernel : public LstmKernel {
 public:
  IntegerLstmKernel(const Node& node, const LstmCell& op, const GateLayers& layers, bool time_major,
                    const KernelTable& table, WeightCache& cache)
      : LstmKernel(node, layers, time_major, table, cache),
        math_(op, node.input(kSlots.cell_state())->type, node.encoding.intermediates),
        logistic_(tabulate(fixed_logistic, "logistic", kGateIntegerBits, cache)),
        tanh_(tabulate(fixed_tanh, "tanh", kGateIntegerBits, cache)),
        tanh_of_cell_(tabulate(fixed_tanh, "tanh", math_.integer_bits(), cache)),
        input_decoding_(decoding_of(layers.front().input->type)),
        state_decoding_(decoding_of(layers.back().input->type)),
        stride_(units_ + table.lanes) {
    for (const Layer& layer : layers) {
      scales_.emplace_back(affine_of(layer.weights->type).scale *
                           affine_of(layer.input->type).scale / kGateScale);
    }
    for (const Gate gate : kGates) biases_[gate] = layers[gate].bias->data->as<int32_t>().data();
  }

  size_t scratch_bytes() const override {
    return 8 * stride_ * sizeof(int32_t) + 2 * std::max(depth_, units_) + 4;
  }

  void run(const Operands& io, int64_t sample, std::byte* scratch) const override {
    int8_t* state = io.variable<int8_t>(1) + sample * units_;
    int16_t* cell = io.variable<int16_t>(2) + sample * units_;
    auto* sums = reinterpret_cast<int32_t*>(scratch);
    std::byte* row = scratch + 8 * stride_ * sizeof(int32_t);
    const auto multiply = [&](const PackedLayer& layer, int place) {
      layer.multiply(
          {row, &kOneRun, 1, &kOneRun}, layer.all_panels(),
          {.first = reinterpret_cast<std::byte*>(sums + place * stride_), .is_raw = true});
    };
    for (int64_t step = 0; step < sequence_.steps; ++step) {
      const int64_t at = sequence_.row(sample, step);
      of_input(kInputGate).convert(io.inputs[0] + at * depth_, row, depth_, input_decoding_);
      for (const Gate gate : kGates) multiply(of_input(gate), gate);
      of_state(kInputGate)
          .convert(reinterpret_cast<std::byte*>(state), row, units_, state_decoding_);
      for (const Gate gate : kGates) multiply(of_state(gate), 4 + gate);

      for (int64_t i = 0; i < units_; ++i) {
        const auto activated = [&](Gate gate, const Buffer& function) {
          const int32_t fresh =
              saturate<int32_t>(int64_t{sums[gate * stride_ + i]} + biases_[gate][i]);
          const int64_t old = scales_[4 + gate](sums[(4 + gate) * stride_ + i]);
          return look_up(function,
                         saturate<int16_t>(saturate<int16_t>(scales_[gate](fresh)) + old));
        };
        cell[i] = math_.updated(cell[i], activated(kInputGate, *logistic_),
                                activated(kForgetGate, *logistic_), activated(kCellGate, *tanh_));
        state[i] =
            math_.hidden(activated(kOutputGate, *logistic_), look_up(*tanh_of_cell_, cell[i]));
      }
      std::copy_n(state, units_, io.output<int8_t>() + at * units_);
    }
  }

 private:
  static std::shared_ptr<const Buffer> tabulate(int16_t (*function)(int16_t, int), const char* name,
                                                int integer_bits, WeightCache& cache) {
    return cache.get({}, concat(name, integer_bits), [&] {
      Buffer table(sizeof(int16_t) << 16);
      for (int bits = 0; bits < 1 << 16; ++bits)
        table.as<int16_t>()[bits] = function(static_cast<int16_t>(bits), integer_bits);
      return table;
    });
  }
  static int16_t look_up(const Buffer& table, int16_t x) {
    return table.as<int16_t>()[static_cast<uint16_t>(x)];
  }

  IntegerCell math_;
  std::shared_ptr<const Buffer> logistic_;
  std::shared_ptr<const Buffer> tanh_;
  std::shared_ptr<const Buffer> tanh_of_cell_;
  Decoding input_decoding_;
  Decoding state_decoding_;
  /// Between the gates' sums.
  int64_t stride_;
  std::vector<Multiplier> scales_;
  const int32_t* biases_[4];
};

std::optional<GateLayers> gate_layers(const Node& node) {
  const Value* state = node.input(kSlots.output_state);
  if (node.input(kSlots.projection()) || !state->is_variable ||
      !node.input(kSlots.cell_state())->is_variable) {
    return std::nullopt;
  }
  GateLayers layers;
  for (const bool is_recurrent : {false, true}) {
    for (const Gate gate : kGates) {
      const Value* weights =
          node.input(is_recurrent ? kSlots.recurrent(gate) : kSlots.weights(gate));
      if (!weights || weights->shape().rank() != 2 || node.input(kSlots.peephole(gate)) ||
          node.input(kSlots.norm(gate))) {
        return std::nullopt;
      }
      std::optional<Layer> layer =
          is_recurrent
              ? matrix_layer(state, weights, nullptr, node.output())
              : matrix_layer(node.input(0), weights, node.input(kSlots.bias(gate)), node.output());
      if (!layer || layer->kind == Numbers::kHybrid || layer->kind == Numbers::kShorts ||
          affine_of(weights->type).zero_point != 0 || !sums_fit(*layer)) {
        return std::nullopt;
      }
      if (is_recurrent || !layer->is_float()) layer->images = 1;
      layers.push_back(*layer);
    }
  }
  return layers;
}

}  // namespace

std::optional<Claim> claim_lstm(const Request& request) {
  const Node& node = request.node;
  const auto* step = node.as<Lstm>();
  if (step && step->kernel_type == LstmForm::kBasic) return std::nullopt;
  const LstmCell& op = step ? static_cast<const LstmCell&>(*step) : *node.as<SequenceLstm>();
  const std::optional<GateLayers> layers = gate_layers(node);
  if (!layers || op.activation != Activation::kTanh) return std::nullopt;

  const auto prepare =
      [&node, &op, layers = *layers, &table = request.table,
       time_major = step || node.as<SequenceLstm>()->time_major](const Preparation& preparation) {
        if (layers.front().is_float()) {
          return Variants{std::make_shared<FloatLstmKernel>(node, op, layers, time_major, table,
                                                            preparation.weights)};
        }
        return Variants{std::make_shared<IntegerLstmKernel>(node, op, layers, time_major, table,
                                                            preparation.weights)};
      };
  return Claim{{&node},
               {node.input(0), node.input(kSlots.output_state), node.input(kSlots.cell_state())},
               {},
               prepare};
}

}  // namespace oned::cpu
