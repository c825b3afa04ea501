#include "core/import/caffe/call.h"

namespace oned::caffe {
namespace {

// Layers with weights, other than convolutions.

int64_t outputs_in(const Message& p) {
  require(p.integer("num_output") > 0, "it has no num_output");
  return p.integer("num_output");
}

/// The next blob, which has one number for each channel or one for all.
Value* per_channel(Call& c, bool is_shared = false) {
  return is_shared ? c.blob({}) : along(c.e, c.blob({c.in()->shape()[c.axis(1)]}), {1}, c.in());
}

Values inner_product(Call& c) {
  const Message p = c["inner_product_param"];
  Value* x = merge_axes(c.e, c.in(), c.axis(p.integer("axis")), rank_of(c.in()));
  const Dim units = outputs_in(p), depth = x->shape().back();
  Value* weights =
      p.flag("transpose") ? c.e.swap_axes(c.blob({depth, units}), 0, 1) : c.blob({units, depth});
  return {dense(c.e, x, weights, p.flag("bias_term") ? c.blob({units}) : nullptr)};
}

Values embed(Call& c) {
  const Message p = c["embed_param"];
  Value* table = c.blob({p.integer("input_dim"), outputs_in(p)});
  Value* rows = c.e.emit("GATHER", {table, c.e.cast(c.in(), DType::kInt32)});
  return {
      scale_and_shift(c.e, rows, nullptr, p.flag("bias_term") ? c.blob({outputs_in(p)}) : nullptr)};
}

Values batch_normalization(Call& c) {
  Emitter& e = c.e;
  const Message p = c["batch_norm_param"];
  Value *mean = nullptr, *variance = nullptr;
  if (p.flag("use_global_stats")) {
    mean = per_channel(c);
    variance = per_channel(c);
    // The blobs are sums, and the third is what they count.
    const double count = number_at(c.blob({})->view(), 0), factor = count == 0 ? 0 : 1 / count;
    mean = with(e, "MUL", mean, factor);
    variance = with(e, "MUL", variance, factor);
  } else {
    Dims others = axes_between(c.axis(1), rank_of(c.in()));
    others[0] = 0;
    mean = e.reduce("MEAN", c.in(), others);
    variance = e.reduce("MEAN", power(e, e.emit("SUB", {c.in(), mean}), 2), others);
  }
  return {batch_norm(e, c.in(), {nullptr, nullptr, mean, variance}, p.real("eps"))};
}

/// The factor or the addend is the second bottom, or else a blob.
Values scale_or_bias(Call& c) {
  const bool scales = c.layer.type == "Scale";
  const Message p = c[scales ? "scale_param" : "bias_param"];
  Value *x = c.in(), *operand = c.optional(1);
  const int64_t count = operand ? rank_of(operand) : p.integer("num_axes");
  const int rank = rank_of(x), first = count == 0 ? 0 : c.axis(p.integer("axis"));
  require(-1 <= count && first + count <= rank, "it has ", count, " axes from axis ", first,
          ", but the input has shape ", x->shape());
  const Shape shape =
      operand ? operand->shape()
              : x->shape().first(count == -1 ? rank : first + static_cast<int>(count)).from(first);
  const auto spread = [&](Value* values) {
    return along(c.e, values, axes_between(first, first + shape.rank()), x);
  };
  operand = spread(operand ? operand : c.blob(shape));
  if (!scales) return {scale_and_shift(c.e, x, nullptr, operand)};
  return {scale_and_shift(c.e, x, operand, p.flag("bias_term") ? spread(c.blob(shape)) : nullptr)};
}

Values prelu(Call& c) {
  const bool is_shared = c["prelu_param"].flag("channel_shared");
  return {c.e.emit("PRELU", {c.in(), is_shared ? c.blob({1}) : per_channel(c)})};
}

Values normalize(Call& c) {
  Emitter& e = c.e;
  const Message p = c["norm_param"];
  const Dims axes = axes_between(c.axis(1), p.flag("across_spatial") ? rank_of(c.in()) : 2);
  Value* square = with(e, "ADD", e.reduce("SUM", power(e, c.in(), 2), axes), p.real("eps"));
  return {scale_and_shift(e, e.emit("MUL", {c.in(), power(e, square, -0.5)}),
                          per_channel(c, p.flag("channel_shared")), nullptr)};
}

/// The next output and memory.
Values lstm_step(Emitter& e, Value* sums, Value* memory) {
  const int64_t units = size_of(memory, -1);
  // The input, forget and output gates, then the candidate.
  Value* gates = e.emit("LOGISTIC", {e.slice(sums, 1, 0, 3 * units)});
  const auto gate = [&](int number) {
    return e.slice(gates, 1, number * units, (number + 1) * units);
  };
  Value* written = e.emit("MUL", {gate(0), e.emit("TANH", {e.slice(sums, 1, 3 * units)})});
  memory = scale_and_shift(e, memory, gate(1), written);
  return {e.emit("MUL", {gate(2), e.emit("TANH", {memory})}), memory};
}

/// The bottoms are the steps [T, N, ...], whether each continues a sequence [T, N], perhaps an
/// input for all steps [N, ...], and perhaps the state.
Values recurrent(Call& c) {
  Emitter& e = c.e;
  const Message p = c["recurrent_param"];
  const bool is_lstm = c.layer.type == "LSTM", exposes = p.flag("expose_hidden");
  const size_t states = is_lstm ? 2 : 1;
  const int64_t units = outputs_in(p), sums = is_lstm ? 4 * units : units;
  require(rank_of(c.in()) >= 2 && rank_of(c.in(1)) == 2,
          "its first two bottoms must start with the steps and the streams");
  Value* x = merge_axes(e, c.in(), 2, rank_of(c.in()));
  Value* weights = c.blob({sums, x->shape().back()});
  x = dense(e, x, weights, c.blob({sums}));
  const bool has_static = c.inputs.size() > 2 + (exposes ? states : 0);
  if (has_static) {
    require(rank_of(c.in(2)) >= 1, "its third bottom is a scalar");
    Value* fixed = merge_axes(e, c.in(2), 1, rank_of(c.in(2)));
    x = e.emit("ADD", {x, dense(e, fixed, c.blob({sums, fixed->shape().back()}), nullptr)});
  }
  Value *recurrent_weights = c.blob({sums, units}), *continues = e.unsqueeze(c.in(1), -1);

  Values state(states,
               filled(e, 0, DType::kFloat32, e.join({e.sizes(x, 1, 2), e.integers({units})})));
  for (size_t i = 0; exposes && i < states; ++i) state[i] = e.squeeze(c.in(2 + has_static + i), 0);
  const auto step = [&](Emitter& inner, Value* index, Values now) {
    Value* keeps = inner.emit("GATHER", {continues, index});
    for (Value*& part : now) part = inner.emit("MUL", {part, keeps});
    Value* total = inner.emit("ADD", {inner.emit("GATHER", {x, index}),
                                      dense(inner, now[0], recurrent_weights, nullptr)});
    now = is_lstm ? lstm_step(inner, total, now[1]) : Values{inner.emit("TANH", {total})};
    return Iteration{now, {now[0]}};
  };
  const Values last = run_steps(e, c.model, {e.reshape(e.sizes(x, 0, 1), Dims{}), state, step});

  Values results = {last.back()};
  if (!is_lstm) {
    weights = c.blob({units, units});
    results[0] = e.emit("TANH", {dense(e, results[0], weights, c.blob({units}))});
  }
  for (size_t i = 0; exposes && i < states; ++i) results.push_back(e.unsqueeze(last[i], 0));
  return results;
}

constexpr std::string_view kFreshState = "each run starts from zeros, or from the exposed state";

constexpr Lowering kLowerings[] = {
    {"BatchNorm", batch_normalization},
    {"Bias", scale_or_bias},
    {"Embed", embed},
    {"InnerProduct", inner_product},
    {"LSTM", recurrent, kFreshState},
    {"Normalize", normalize, "SSD's"},
    {"PReLU", prelu},
    {"RNN", recurrent, kFreshState},
    {"Scale", scale_or_bias},
};

}  // namespace

std::span<const Lowering> weighted_layers() { return kLowerings; }

}  // namespace oned::caffe
