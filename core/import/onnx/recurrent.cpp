#include <algorithm>
#include <cmath>
#include <utility>

#include "core/import/common/elementary.h"
#include "core/import/common/subgraphs.h"
#include "core/import/onnx/formulas.h"
#include "core/import/onnx/scope.h"

namespace oned::onnx {
namespace {

// Recurrent layers become loops, or are unrolled: circle's own keep their state in variables.

struct Squashing {
  std::string name;
  float alpha = 0;
  float beta = 0;

  Term operator()(Term x) const {
    if (name == "Sigmoid" || name == "Tanh" || name == "Relu")
      return x.then(name == "Sigmoid" ? "LOGISTIC" : name == "Tanh" ? "TANH" : "RELU");
    if (name == "Affine") return x * alpha + beta;
    if (name == "LeakyRelu") return x.then("LEAKY_RELU", {{"alpha", alpha}});
    if (name == "ThresholdedRelu") return x.where(x > alpha, 0);
    if (name == "ScaledTanh") return (x * beta).then("TANH") * alpha;
    if (name == "HardSigmoid") return hard_sigmoid(x, alpha, beta);
    if (name == "Elu") return scaled_elu(x, alpha);
    require(name == "Softsign" || name == "Softplus", "activation ", name, " is not supported");
    return name == "Softsign" ? softsign(x) : softplus(x);
  }
};

/// Those of one direction. Each takes the next alpha and beta, if it has such.
std::vector<Squashing> squashings_of(Call& c, size_t count, int direction) {
  static const std::map<std::string, std::vector<float>> kDefaults = {
      {"Affine", {1, 0}},     {"LeakyRelu", {0.01F}},        {"ThresholdedRelu", {1}},
      {"ScaledTanh", {1, 1}}, {"HardSigmoid", {0.2F, 0.5F}}, {"Elu", {1}}};
  const SourceAttribute *names = c.attribute("activations"),
                        *lists[] = {c.attribute("activation_alpha"),
                                    c.attribute("activation_beta")};
  std::vector<Squashing> all;
  size_t used[2] = {};
  for (size_t i = 0; i < count * (direction + 1); ++i) {
    require(!names || i < names->texts.size(), "attribute activations is too short");
    const std::string name = names                         ? names->texts[i]
                             : count > 1 && i % count == 0 ? "Sigmoid"
                                                           : "Tanh";
    std::vector<float> numbers =
        kDefaults.contains(name) ? kDefaults.at(name) : std::vector<float>();
    for (size_t k = 0; k < numbers.size(); ++k) {
      if (lists[k] && used[k] < lists[k]->reals.size()) numbers[k] = lists[k]->reals[used[k]++];
    }
    numbers.resize(2);
    all.push_back({name, numbers[0], numbers[1]});
  }
  return {all.end() - static_cast<ptrdiff_t>(count), all.end()};
}

Term connected(Term x, Value* weights, Value* bias) {
  return x.like(x.emitter().emit("FULLY_CONNECTED", {x, weights, bias},
                                 {{"keep_num_dims", int64_t{rank_of(x) > 2}}}));
}

class Cell {
 public:
  Cell(Call& c, int direction)
      : gates_(c.type() == "LSTM"  ? 4
               : c.type() == "GRU" ? 3
                                   : 1),
        units_(size_of(c[2], 2)),
        resets_after_(gates_ == 3 && c.integer("linear_before_reset", 0) != 0),
        forgets_input_(gates_ == 4 && c.integer("input_forget", 0) != 0),
        limit_(c.real("clip", INFINITY)),
        squash_(squashings_of(c, std::max(gates_ - 1, 1), direction)),
        weights_(c[1].at(direction)),
        recurrent_(c[2].at(direction)) {
    if (c.optional(3)) {
      bias_ = c[3].at(direction).slice(0, 0, gates_ * units_);
      recurrent_bias_ = c[3].at(direction).slice(0, gates_ * units_);
    }
    if (c.optional(7)) peepholes_ = c[7].at(direction);
    if (gates_ != 3 || resets_after_) return;
    candidate_ = c[2].at(direction).slice(0, 2 * units_);
    recurrent_ = c[2].at(direction).slice(0, 0, 2 * units_);
    if (bias_ != nullptr) bias_ = c[0].like(bias_) + std::exchange(recurrent_bias_, nullptr);
  }

  /// The input's share of the gates, for all steps.
  Term project(Term x) const { return connected(x, weights_, bias_); }

  /// The states are the output, and for an LSTM the cell.
  Values step(Term fresh, const Values& states) const {
    const Term state = fresh.like(states[0]), old = connected(state, recurrent_, recurrent_bias_);
    if (gates_ == 1) return {squashed(0, fresh + old)};
    if (gates_ == 4) return step_lstm(fresh + old, fresh.like(states[1]));
    const Term both = squashed(0, fresh.slice(-1, 0, 2 * units_) + old.slice(-1, 0, 2 * units_)),
               reset = part(both, 1);
    const Term remembered =
        resets_after_ ? reset * part(old, 2) : connected(reset * state, candidate_, nullptr);
    const Term candidate = squashed(1, part(fresh, 2) + remembered);
    return {candidate + part(both, 0) * (state - candidate)};
  }

 private:
  /// ONNX's order is input, output, forget, cell.
  Values step_lstm(Term sums, Term cell) const {
    const auto gate = [&](int number) {
      return squashed(0, peepholes_
                             ? part(sums, number) + part(sums.like(peepholes_), number) * cell
                             : part(sums, number));
    };
    const Term input = gate(0), kept = (forgets_input_ ? -input + 1 : gate(2)) * cell;
    cell = kept + input * squashed(1, part(sums, 3));
    return {gate(1) * squash_[2](cell), cell};
  }

  Term part(Term all, int gate) const { return all.slice(-1, gate * units_, (gate + 1) * units_); }
  Term squashed(size_t which, Term x) const {
    return squash_[which](std::isinf(limit_) ? x : x.at_least(-limit_).at_most(limit_));
  }

  int gates_;
  int64_t units_;
  bool resets_after_;
  bool forgets_input_;
  float limit_;
  std::vector<Squashing> squash_;
  Value* weights_;
  Value* recurrent_;
  Value* bias_ = nullptr;
  Value* recurrent_bias_ = nullptr;
  Value* peepholes_ = nullptr;
  Value* candidate_ = nullptr;
};

/// The last states, then the outputs of all steps. `x` has the steps first.
Values run(Call& c, Term x, const Cell& cell, const Values& first_states, bool is_reversed) {
  Emitter& e = x.emitter();
  const Term steps = x.size(0), fresh = cell.project(x);
  Value* lengths = c.optional(4) ? e.unsqueeze(c[4], 1) : nullptr;
  const auto step = [&](Emitter& inner, Value* index, const Values& states) {
    const Term time = is_reversed ? Term(inner, steps) - 1 - index : Term(inner, index);
    Values next = cell.step(time.like(fresh).gather(time), states);
    for (size_t i = 0; i < next.size(); ++i) known_as(time.like(next[i]), states[i]->shape());
    if (lengths == nullptr) return Iteration{next, {next[0]}};
    const Term is_live = time < lengths, output = time.like(next[0]).where(is_live, 0);
    for (size_t i = 0; i < next.size(); ++i) next[i] = time.like(next[i]).where(is_live, states[i]);
    return Iteration{next, {output}};
  };
  const ImportOptions& options = c.scope.import.options;
  const bool unrolls =
      x->shape()[0].is(1) || (c.type() == "LSTM" ? options.unrolls_lstm : options.unrolls_rnn);
  require(!unrolls || steps->is_constant(),
          "unrolling needs a known length; --input_shapes may give it");
  const CountedLoop loop{steps, first_states, step, nullptr, {e.sizes(first_states[0])}};
  Values results = unrolls ? unroll(e, loop) : emit_loop(e, c.scope.import.model, loop);
  const Term outputs =
      known_as(x.like(results.back()), {x->shape()[0], x->shape()[1], first_states[0]->shape()[1]});
  results.back() = is_reversed ? outputs.with("REVERSE_V2", e.integers({0})) : outputs;
  return results;
}

Values recurrent(Call& c, Emitter& e) {
  c.only("hidden_size", size_of(c[2], 2));
  c.pass_over("output_sequence");
  enum Way { kForward, kReverse, kBoth };
  const int way = c.choice("direction", {"forward", "reverse", "bidirectional"});
  const bool is_batch_first = c.integer("layout", 0) != 0;
  const auto oriented = [&](Value* given) {
    const Term x(e, e.with_rank(given, 3));
    return is_batch_first ? x.swap_axes(0, 1) : x;
  };
  const Term x = oriented(c[0]);
  std::vector<Values> results(c.type() == "LSTM" ? 3 : 2);
  for (int direction = 0; direction < (way == kBoth ? 2 : 1); ++direction) {
    Values states;
    for (size_t input = 5; input < 4 + results.size(); ++input) {
      const Term state = c.optional(input) ? oriented(c[input]).at(direction)
                                           : x.like(0).broadcast_to({x.sizes(1, 2), c[2].sizes(2)});
      states.push_back(known_as(state, {x->shape()[1], size_of(c[2], 2)}));
    }
    const Values made = run(c, x, Cell(c, direction), states, direction == 1 || way == kReverse);
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(made[i]);
  }
  const Term all(e, e.stack(results.back(), 1));
  Values outputs = {is_batch_first ? all.transpose({2, 0, 1, 3}) : all};
  for (size_t i = 0; i + 1 < results.size(); ++i) outputs.push_back(oriented(e.stack(results[i])));
  return outputs;
}

constexpr Lowering kLowerings[] = {
    {"GRU", recurrent, "float32 or narrower"},
    {"LSTM", recurrent, "float32 or narrower"},
    {"RNN", recurrent, "float32 or narrower"},
};

}  // namespace

std::span<const Lowering> recurrent_lowerings() { return kLowerings; }

}  // namespace oned::onnx
