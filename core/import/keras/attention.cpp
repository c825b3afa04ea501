#include "core/import/keras/call.h"

namespace oned::keras {
namespace {

constexpr double kIgnoredScore = -1e9;

/// The masks that a query must pass to see a key, as one.
class Visibility {
 public:
  explicit Visibility(Emitter& e) : e_(e) {}

  /// Null if all keys are seen.
  Value* mask() const { return mask_; }

  void add(Value* mask) {
    if (mask != nullptr) mask_ = mask_ != nullptr ? e_.emit("LOGICAL_AND", {mask_, mask}) : mask;
  }
  /// `steps` is along the queries if `axis` is -1, and along the keys if it is -2.
  void add(Value* steps, int axis) { add(steps != nullptr ? e_.unsqueeze(steps, axis) : nullptr); }

  /// How far each query lies after each key, as [1, queries, keys].
  Value* distances(Value* queries, Value* keys, int axis) const {
    const auto positions = [&](Value* x) {
      Value* count = e_.reshape(e_.sizes(x, axis, axis + 1), Dims{});
      return e_.emit("RANGE", {e_.number(0, count), count, e_.number(1, count)});
    };
    Value* rows = e_.reshape(positions(queries), {1, -1, 1});
    return e_.emit("SUB", {rows, positions(keys)});
  }

 private:
  Emitter& e_;
  Value* mask_ = nullptr;
};

/// A query that sees nothing attends to all keys alike, unless `zeroes`.
Value* attention_weights(Emitter& e, Value* scores, Value* mask, const Dims& axes, bool zeroes) {
  if (mask == nullptr) return softmax(e, scores, axes);
  Value* weights = softmax(e, masked(e, mask, scores, kIgnoredScore), axes);
  return zeroes ? masked(e, mask, weights) : weights;
}

Value* dot_scores(Emitter& e, Value* query, Value* key) {
  return e.emit("BATCH_MATMUL", {query, key}, {{"adjoint_rhs", 1}});
}

Value* scores_of(Call& c, Value* query, Value* key) {
  Emitter& e = c.e;
  const bool is_additive = c.layer.type == "AdditiveAttention";
  const std::string mode = c.get("score_mode").word("dot");
  if (mode != "dot" && mode != "concat") c.get("score_mode").refuse();
  Value* scale = c.weight_if("use_scale", is_additive ? Shape{query->shape().back()} : Shape());
  if (!is_additive && mode == "dot")
    return scale_and_shift(e, dot_scores(e, query, key), scale, nullptr);

  query = e.unsqueeze(query, -2);
  Value* sums = e.emit("ADD", {query, e.unsqueeze(key, -3)});
  Value* terms = e.emit("TANH", {scale_and_shift(e, sums, is_additive ? nullptr : scale, nullptr)});
  return e.reduce("SUM", scale_and_shift(e, terms, is_additive ? scale : c.weight({}), nullptr),
                  {-1}, false);
}

/// Luong's and Bahdanau's.
Values attention(Call& c) {
  Emitter& e = c.e;
  Items inputs = c.inputs();
  require(inputs.size() == 2 || inputs.size() == 3, "it takes 2 or 3 inputs");
  const std::vector<const Item*> masks = c.get("mask").leaves();
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].value = e.cast(inputs[i].value, DType::kFloat32);
    require(rank_of(inputs[i].value) >= 3, "an input has shape ", inputs[i].value->shape());
    if (i < masks.size() && masks[i]->value != nullptr)
      inputs[i].mask = e.cast(masks[i]->value, DType::kBool);
  }
  Value *query = inputs[0].value, *key = inputs.back().value, *scores = scores_of(c, query, key);
  Visibility seen(e);
  seen.add(inputs[1].mask, -2);
  if (c.get("use_causal_mask causal").flag())
    seen.add(with(e, "GREATER_EQUAL", seen.distances(query, key, rank_of(query) - 2), 0));
  Value* weights =
      attention_weights(e, scores, seen.mask(), {-1}, c.import.version >= Version{3, 16});
  Value* y = e.emit("BATCH_MATMUL", {weights, inputs[1].value});
  if (inputs[0].mask != nullptr) y = masked(e, e.unsqueeze(inputs[0].mask, -1), y);
  c.masks = {inputs[0].mask};
  return c.get("return_attention_scores").flag() ? Values{y, weights} : Values{y};
}

WeightGroups score_weights(const Layer& layer, Version /*version*/) {
  return {{layer.config["use_scale"].flag() + (layer.config["score_mode"].text == "concat")}};
}

/// Applies the next kernel and bias to the last `bound` axes of `x`, which become `sizes`.
Value* project(Call& c, Value* x, int bound, const Shape& sizes) {
  Emitter& e = c.e;
  const int first = rank_of(x) - bound;
  require(first >= 1, "an input has shape ", x->shape());
  Value* kernel = c.weight(x->shape().from(first) + sizes);
  Value *bias = c.weight_if("use_bias", sizes), *widths = e.sizes(kernel, bound);
  kernel = merge_axes(e, merge_axes(e, kernel, bound, rank_of(kernel)), 0, bound);
  Value* y = dense(e, merge_axes(e, x, first, rank_of(x)), e.swap_axes(kernel, 0, 1),
                   bias ? e.reshape(bias, {-1}) : nullptr);
  return split_axis(e, y, first, widths);
}

Value* visible_keys(Call& c, const Item& query, const Item& value, const Item& key) {
  Emitter& e = c.e;
  Visibility seen(e);
  seen.add(c.mask_of(query, "query_mask"), -1);
  seen.add(c.mask_of(value, "value_mask"), -2);
  seen.add(c.mask_of(key, "key_mask"), -2);
  if (c.get("use_causal_mask").flag())
    seen.add(with(e, "GREATER_EQUAL", seen.distances(query.value, value.value, 1), 0));
  if (const Item& window = c.get("sliding_window"))
    seen.add(with(e, "LESS", e.emit("ABS", {seen.distances(query.value, value.value, 1)}),
                  window.real()));
  seen.add(c.mask_of({}, "attention_mask"));
  return seen.mask();
}

/// The labels of the axes of projected queries and keys, and of their scores.
struct HeadLabels {
  Dims query, key, scores;

  HeadLabels(int rank, const Dims& attended) : query(axes_between(0, rank)), key(query) {
    for (int axis = 0; axis < rank - 1; ++axis) {
      if (std::ranges::count(attended, axis) == 0) scores.push_back(axis);
    }
    for (const int64_t axis : attended) scores.push_back(axis);
    for (const int64_t axis : attended) scores.push_back(key[static_cast<int>(axis)] += rank);
  }
};

/// Multi-head attention, in which several heads of queries may share one of keys and values.
Values multi_head(Call& c) {
  Emitter& e = c.e;
  c.pass_over("flash_attention query_shape key_shape value_shape softmax_robust_masking");
  const auto tensor = [&](const Item& item) {
    return Item::tensor(e.cast(c.operand(item), DType::kFloat32), item.mask);
  };
  const auto count = [&](std::string_view names) {
    if (c.get(names).integer() < 1) c.get(names).refuse();
    return c.get(names).integer();
  };
  const Item query = tensor(c.argument(0, "query")), value = tensor(c.argument(1, "value"));
  const Item key = c.argument(2, "key") ? tensor(c.argument(2, "key")) : Item::tensor(value.value);
  const int rank = rank_of(query.value);
  require(rank >= 3 && rank_of(value.value) == rank && rank_of(key.value) == rank,
          "its inputs need one rank, of 3 or more");
  const int64_t heads = count("num_heads num_query_heads"),
                shared_heads = count("num_heads num_key_value_heads");
  const int64_t depth = count("key_dim head_dim"),
                width = c.get("value_dim") ? count("value_dim") : depth;

  Value* q = with(e, "MUL", project(c, query.value, 1, {heads, depth}), 1 / std::sqrt(depth));
  Value* k = repeat(e, project(c, key.value, 1, {shared_heads, depth}), -2, heads / shared_heads);
  Value* gate = c.get("use_gate").flag()
                    ? e.emit("LOGISTIC", {project(c, query.value, 1, {heads, width})})
                    : nullptr;
  Value* v = repeat(e, project(c, value.value, 1, {shared_heads, width}), -2, heads / shared_heads);

  const Dims attended = c.get("attention_axes") ? Call::axes(c.get("attention_axes"), query.value)
                                                : axes_between(1, rank - 1);
  if (attended.empty() || attended.back() == rank - 1) c.get("attention_axes").refuse();
  const HeadLabels labels(rank + 1, attended);
  Value* scores = contract(e, {q, labels.query}, {k, labels.key}, labels.scores);
  Value* mask = visible_keys(c, query, value, key);
  while (mask != nullptr && rank_of(mask) < rank_of(scores))
    mask = e.unsqueeze(mask, -2 * attended.size() - 1);
  const bool gives_scores = c.get("return_attention_scores").flag();
  // Keras 3 has a fused form, and another with its Softmax layer.
  const bool zeroes = c.is_keras3() && (gives_scores || c.get("dropout").real(0) > 0 || rank != 3);
  Value* weights = attention_weights(e, scores, mask, axes_between(-attended.size(), 0), zeroes);

  Value* y = scale_and_shift(
      e, contract(e, {weights, labels.scores}, {v, labels.key}, labels.query), gate, nullptr);
  const Item& sizes = c.get("output_shape");
  y = project(c, y, 2,
              !sizes              ? Shape{query.value->shape().back()}
              : sizes.is_number() ? Shape{count("output_shape")}
                                  : sizes.shape());
  c.masks = {c.mask_of(query, "query_mask")};
  return gives_scores ? Values{y, weights} : Values{y};
}

WeightGroups projection_weights(const Layer& layer, Version version) {
  WeightGroups groups;
  for (const std::string name : {"query", "key", "gate", "value", "output"}) {
    if (name != "gate" || layer.config["use_gate"].flag())
      groups.push_back({kernels<1>(layer, version)[0].trainable, 0, name + "_dense/"});
  }
  return groups;
}

constexpr Lowering kLowerings[] = {
    {"Attention AdditiveAttention", attention, Mask::kDropped, score_weights},
    {"MultiHeadAttention GroupedQueryAttention", multi_head, Mask::kDropped, projection_weights},
};

}  // namespace

std::span<const Lowering> attention_layers() { return kLowerings; }

}  // namespace oned::keras
