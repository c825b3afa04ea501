#include "core/passes/lstm_unrolling.h"

#include "core/ops/activation.h"
#include "core/ops/binary.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

constexpr LstmSlots kSlots = {};

class UnrolledLstm {
 public:
  UnrolledLstm(Rewriter& rw, Op<SequenceLstm> lstm, int64_t batch)
      : rw_(rw),
        lstm_(lstm),
        output_(zeros_for(kSlots.output_state, batch)),
        cell_(zeros_for(kSlots.cell_state(), batch)) {}

  Value* step(Value* x) {
    const auto open = [&](Gate gate) { return rw_.add(Logistic{}, {sum(gate, x)}); };
    Value* kept = open(kForgetGate);
    Value* taken = lstm_.input(kSlots.weights(kInputGate)) != nullptr
                       ? open(kInputGate)
                       : rw_.add(Sub{}, {rw_.scalar(1.F), kept});
    Value* fresh = rw_.add(Mul{}, {taken, activated(rw_, sum(kCellGate, x), lstm_->activation)});
    cell_ = clipped(rw_.add(Add{}, {rw_.add(Mul{}, {kept, cell_}), fresh}), lstm_->cell_clip);
    Value* shown = open(kOutputGate);
    output_ = rw_.add(Mul{}, {shown, activated(rw_, cell_, lstm_->activation)});
    if (Value* projection = lstm_.input(kSlots.projection())) {
      Value* bias = lstm_.input(kSlots.projection_bias());
      output_ = clipped(rw_.add(FullyConnected{}, {output_, projection, bias}), lstm_->proj_clip);
    }
    return output_;
  }

 private:
  Value* zeros_for(int state, int64_t batch) {
    return filled(rw_, {batch, lstm_.input(state)->type.elements() / batch}, 0);
  }

  Value* sum(Gate gate, Value* x) {
    Value* total = rw_.add(FullyConnected{},
                           {x, lstm_.input(kSlots.weights(gate)), lstm_.input(kSlots.bias(gate))});
    Value* recurrent = lstm_.input(kSlots.recurrent(gate));
    Value* memory = recurrent->shape().rank() == 1
                        ? rw_.add(Mul{}, {output_, recurrent})
                        : rw_.add(FullyConnected{}, {output_, recurrent, nullptr});
    total = rw_.add(Add{}, {total, memory});
    Value* peephole = gate == kCellGate ? nullptr : lstm_.input(kSlots.peephole(gate));
    return peephole ? rw_.add(Add{}, {total, rw_.add(Mul{}, {cell_, peephole})}) : total;
  }

  Value* clipped(Value* x, float limit) {
    if (limit <= 0) return x;
    return rw_.add(Maximum{}, {rw_.add(Minimum{}, {x, rw_.scalar(limit)}), rw_.scalar(-limit)});
  }

  Rewriter& rw_;
  Op<SequenceLstm> lstm_;
  Value* output_;
  Value* cell_;
};

}  // namespace

Outcome unroll_lstm(Rewriter& rw, WithEffects<SequenceLstm> lstm) {
  const Shape& shape = lstm.input()->shape();
  for (const Value* input : lstm.node().inputs()) {
    if (input && !is_float32(input)) return declined(kNotFloat);
  }
  if (lstm.input(kSlots.norm(kForgetGate))) return declined("it normalizes its gates");
  if (!shape.is_static() || shape.rank() != 3 || shape.elements().is(0)) {
    return declined("a size is unknown");
  }
  for (const int state : {kSlots.output_state, kSlots.cell_state()}) {
    const Value* variable = lstm.input(state);
    if (!variable->is_variable || !variable->has_one_use() || !variable->shape().is_static()) {
      return declined("its state is not its own");
    }
  }

  const int32_t time_axis = lstm->time_major ? 0 : 1;
  const int64_t batch = shape[1 - time_axis].value(), depth = shape[2].value();
  UnrolledLstm unrolled(rw, lstm, batch);
  std::vector<Value*> outputs;
  for (int64_t time = 0; time < shape[time_axis].value(); ++time) {
    Dims begin = {0, 0, 0}, size = shape.dims();
    begin[time_axis] = time;
    size[time_axis] = 1;
    Value* x = rw.add(Slice{}, {lstm.input(), rw.integers(begin), rw.integers(size)});
    outputs.push_back(unrolled.step(rw.reshape(x, {batch, depth})));
  }
  return rw.replace(Pack{static_cast<int32_t>(outputs.size()), time_axis}, outputs);
}

}  // namespace oned
