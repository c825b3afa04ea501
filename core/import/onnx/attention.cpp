#include <cmath>

#include "core/import/common/subgraphs.h"
#include "core/import/onnx/formulas.h"
#include "core/import/onnx/scope.h"

namespace oned::onnx {
namespace {

/// [batch, heads, sequence, size], from that or from [batch, sequence, heads * size].
Term by_head(Call& c, Term x, const char* heads) {
  c.pass_over(heads);
  if (rank_of(x) != 3) return {x.emitter(), x.emitter().with_rank(x, 4)};
  return split_last_axis(x, c.integer(heads)).swap_axes(1, 2);
}

/// a times b, where each head of b serves a group of neighbouring heads of a.
Term grouped_product(Term a, Term b, bool transposes_b) {
  const auto multiply = [&](Term left) {
    if (a->dtype() == DType::kFloat32)
      return left.with("BATCH_MATMUL", b, {{"adjoint_rhs", int64_t{transposes_b}}});
    return product(left, transposes_b ? b.swap_axes(2, 3) : b);
  };
  if (a->shape()[1].same_as(b->shape()[1])) return multiply(a);
  const Term y = multiply(a.reshape_to(
      {a.sizes(0, 1), b.sizes(1, 2), a.sizes(1, 2) / b.sizes(1, 2) * a.sizes(2, 3), a.sizes(3)}));
  return y.reshape_to({a.sizes(0, 3), y.sizes(3)});
}

Term scores_of(Call& c, Term q, Term k) {
  const Term scale = c.attribute("scale") != nullptr ? q.like(c.real("scale", 1))
                                                     : q.size(3).as(q->dtype()).then("RSQRT");
  return grouped_product(q * scale, k, true);
}

/// The type for the softmax, which is never narrower than the scores'.
DType softmax_type(Call& c, Term scores) {
  return dtype_of(c.integer("softmax_precision", 1)) == DType::kFloat64 ? DType::kFloat64
                                                                        : scores->dtype();
}

/// Which keys each query may see by their places alone. None if it sees all.
std::optional<Term> visible_keys(Call& c, Term scores) {
  const Term keys = positions(scores, 3);
  Term queries = positions(scores, 2);
  std::optional<Term> visible;
  const auto limit = [&](Term holds) { visible = visible ? *visible & holds : holds; };
  if (c.optional(4)) queries = queries + c[4].size(2);
  if (c.optional(6)) {
    const Term lengths = along(c[6].as(DType::kInt32), 0, 4);
    if (!c.optional(4)) queries = queries + (lengths - scores.size(2));
    limit(keys < lengths);
  }
  const int64_t left = c.integer("left_window_size", -1),
                right = c.integer("right_window_size", -1);
  if (c.integer("is_causal", 0) != 0) limit(keys <= queries);
  if (left >= 0) limit(queries - keys <= left);
  if (right >= 0) limit(keys - queries <= right);
  return visible;
}

/// What is added to the scores, if anything.
std::optional<Term> bias_of(Call& c, Term scores) {
  Emitter& e = scores.emitter();
  std::optional<Term> bias;
  if (c.optional(3)) {
    bias = c[3]->dtype() == DType::kBool ? scores.like(0).where(c[3], -INFINITY)
                                         : c[3].as(scores->dtype());
    const int rank = rank_of(*bias);
    if (rank > 0 && !(*bias)->shape().back().same_as(scores->shape()[3])) {
      Value* lacking =
          e.join({e.integers(Dims::filled(rank - 1, 0)), scores.sizes(3) - bias->sizes(rank - 1)});
      bias = scores.like(
          e.emit("PADV2", {*bias, e.stack({e.integers(Dims::filled(rank, 0)), lacking}, 1),
                           scores.like(-INFINITY)}));
    }
  }
  const std::optional<Term> visible = visible_keys(c, scores);
  return visible ? bias.value_or(scores.like(0)).where(*visible, -INFINITY) : bias;
}

Values attention(Call& c, Emitter& e) {
  const auto with_past = [&](size_t input) {
    const Term fresh = by_head(c, c[input], "kv_num_heads");
    return c.optional(input + 3) ? fresh.like(e.join({c[input + 3], fresh}, 2)) : fresh;
  };
  const Term k = with_past(1), v = with_past(2),
             raw = scores_of(c, by_head(c, c[0], "q_num_heads"), k);
  const float cap = c.real("softcap", 0);
  const Term capped = cap != 0 ? (raw / cap).then("TANH") * cap : raw;
  const std::optional<Term> bias = bias_of(c, raw);
  const Term biased = bias ? capped + *bias : capped;
  Term shares = biased.as(softmax_type(c, raw)).then("SOFTMAX").as(raw->dtype());
  // A query that sees no key gives zeros. The causal mask alone leaves each the first key.
  if (bias && (c.optional(3) || c.optional(6) || c.integer("left_window_size", -1) >= 0))
    shares = shares.where(bias->reduce("REDUCE_MAX", {-1}) != -INFINITY, 0);
  const Term y = grouped_product(shares, v, false);
  const Values stages = {raw, capped, biased, shares};
  return {rank_of(c[0]) == 3 ? merge_last_axes(y.swap_axes(1, 2)) : y, k, v,
          stages[normalize_axis(c.integer("qk_matmul_output_mode", 0), 4)]};
}

Values flex_attention(Call& c, Emitter& e) {
  const auto modified = [&](const char* name, Term x) {
    return c.attribute(name) != nullptr ? x.like(lower_graph(c, e, c.graph(name), {x}).at(0)) : x;
  };
  const auto heads = [&](size_t input) { return Term(e, e.with_rank(c[input], 4)); };
  const Term scores = scores_of(c, heads(0), heads(1));
  const Term shares = modified(
      "prob_mod", modified("score_mod", scores.as(softmax_type(c, scores))).then("SOFTMAX"));
  c.float_type = c.declared(0);
  return {grouped_product(shares.as(scores->dtype()), heads(2), false)};
}

Values rotary_embedding(Call& c, Emitter& e) {
  const Term x = by_head(c, c[0], "num_heads");
  const int64_t given = c.integer("rotary_embedding_dim", 0),
                width = given != 0 ? given : size_of(x, 3);
  const auto table = [&](size_t input) {
    return (c.optional(3) ? c[input].gather(c[3]) : c[input]).unsqueeze(1);
  };
  const bool is_interleaved = c.integer("interleaved", 0) != 0;
  const int axis = is_interleaved ? 4 : 3;
  const Term pairs = split_last_axis(x.slice(3, 0, width), is_interleaved ? width / 2 : 2);
  const Term first = pairs.at(0, axis), second = pairs.at(1, axis), cosine = table(1),
             sine = table(2);
  Term y = merge_last_axes(
      x.like(e.stack({first * cosine - second * sine, first * sine + second * cosine}, axis)));
  if (!x->shape()[3].is(width)) y = y.like(e.join({y, x.slice(3, width)}, 3));
  return {rank_of(c[0]) == 3 ? merge_last_axes(y.swap_axes(1, 2)) : y};
}

/// Repeats each head along this axis for its neighbours, until there are `heads`.
Term spread_heads(Term x, int axis, int64_t heads) {
  const int64_t own = size_of(x, axis);
  require(own > 0 && heads % own == 0, heads, " heads cannot share ", own);
  return own == heads ? x : x.gather(x.sizes().like(heads).range() / (heads / own), axis);
}

Values linear_attention(Call& c, Emitter& e) {
  c.pass_over("chunk_size");
  const std::string rule = c.text("update_rule", "gated_delta");
  c.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  const int64_t heads =
      c.integer("v_num_heads", 0) > 0 ? c.integer("v_num_heads") : c.integer("kv_num_heads");
  const int64_t outputs = std::max(heads, c.integer("q_num_heads"));
  // Each is [batch, time, heads, rows, columns].
  const Term q =
      spread_heads(split_last_axis(c[0], c.integer("q_num_heads")), 2, outputs).unsqueeze(3);
  const Term k =
      spread_heads(split_last_axis(c[1], c.integer("kv_num_heads")), 2, heads).unsqueeze(4);
  const Term v = split_last_axis(c[2], heads).unsqueeze(3);
  Value* decay = rule.starts_with("gated")
                     ? static_cast<Value*>(split_last_axis(c[4], heads).unsqueeze(4).then("EXP"))
                     : nullptr;
  Value* rate =
      rule.ends_with("delta") ? static_cast<Value*>(c[5].unsqueeze(3).unsqueeze(4)) : nullptr;

  const auto step = [&](Emitter& inner, Value* index, const Values& states) {
    const auto now = [&](Value* all) { return Term(inner, all).gather(index, 1); };
    const Term old(inner, states[0]), kept = decay != nullptr ? old * now(decay) : old,
                                      key = now(k);
    const Term state = known_as(
        kept + key * (rate != nullptr ? now(rate) * (now(v) - product(key.swap_axes(2, 3), kept))
                                      : now(v)),
        old->shape());
    Iteration next{{state},
                   {merge_last_axes(product(now(q), spread_heads(state, 1, outputs)).squeeze(2))}};
    if (c.wants(2)) next.collected.push_back(state);
    return next;
  };
  const Term first =
      c.optional(3) ? c[3] : q.like(0).broadcast_to({k.sizes(0, 1), k.sizes(2, 4), v.sizes(4)});
  const Values results = emit_loop(e, c.scope.import.model, {q.size(1), {first}, step});
  const float scale = c.real("scale", 0);
  const Term y = q.like(results[1]).swap_axes(0, 1) *
                 (scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(size_of(q, 4))));
  return {y, results[0], c.wants(2) ? e.swap_axes(results[2], 0, 1) : nullptr};
}

constexpr Lowering kLowerings[] = {
    {"Attention", attention},
    {"LinearAttention", linear_attention},
    {"RotaryEmbedding", rotary_embedding},
    {"ai.onnx.preview.FlexAttention", flex_attention},
};

}  // namespace

std::span<const Lowering> attention_lowerings() { return kLowerings; }

}  // namespace oned::onnx
