// Rotary position embeddings, in the ways in which language models write them, become ROPE.

#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/reshaping.h"
#include "core/ops/rope.h"
#include "core/ops/shape_queries.h"
#include "core/ops/unary.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"
#include "core/passes/polynomial.h"

namespace oned {
namespace {

constexpr std::string_view kWideTable = "a table may widen the result";

/// The elements of `whole` that a tensor has along the last axis.
struct Share {
  Value* whole = nullptr;
  SliceRegion region;

  static Share in(const Value* value) {
    const Node* node = pure_producer(value);
    if (node == nullptr) return {};
    if (const std::optional<SliceRegion> region = last_axis_region(*node)) {
      return {node->input(0), *region};
    }
    if ((!node->as<Split>() && !node->as<SplitV>()) || node->outputs().size() != 2) return {};
    Value* whole = node->input(node->as<Split>() ? Split::kInput : SplitV::kInput);
    const Shape& shape = value->shape();
    if (shape.rank() == 0 || whole->shape().rank() == 0) return {};
    const int64_t size = shape.back().value_or(0);
    if (size == 0 || !whole->shape().back().is(2 * size)) return {};
    return {whole, {{value == node->output(0) ? 0 : size}, {1}, {size}}};
  }
};

/// The tensor whose pairs have their `first` and `second` elements in these two, or null.
Value* paired(const Value* first, const Value* second, RopeMode mode) {
  const Share a = Share::in(first), b = Share::in(second);
  if (a.whole == nullptr || a.whole != b.whole || !is_float32(a.whole)) return nullptr;
  const int64_t half = a.whole->shape().back().value() / 2;
  const int64_t step = mode == RopeMode::kGptJ ? 2 : 1;
  const auto is_from = [&](const SliceRegion& region, int64_t start) {
    return region.starts[0] == start && region.steps[0] == step && region.sizes[0] == half;
  };
  const bool fits = a.whole->shape().back().is(2 * half) && is_from(a.region, 0) &&
                    is_from(b.region, mode == RopeMode::kGptJ ? 1 : half);
  return fits ? a.whole : nullptr;
}

/// What `value` is with a last axis of size 1 added, or null.
Value* without_last_axis(const Value* value) {
  const Node* node = pure_producer(value);
  if (!node || node->op.def().kind != OpKind::kReshapes || !value->has_one_use()) return nullptr;
  const Shape &before = node->input(0)->shape(), &after = value->shape();
  const bool fits = before.rank() > 0 && after.rank() == before.rank() + 1 && after.back().is(1) &&
                    (node->as<ExpandDims>() ? before.back().same_as(after[before.rank() - 1])
                                            : before.same_as(after.first(before.rank())));
  return fits ? node->input(0) : nullptr;
}

/// Two tensors, one after the other along the last axis (kGptNeox), or stacked on a new one.
struct Joined {
  Value* first = nullptr;
  Value* second = nullptr;
  RopeMode mode = RopeMode::kGptNeox;

  static Joined by(const Node& node) {
    const int rank = node.output()->shape().rank();
    if (node.inputs().size() != 2 || rank == 0) return {};
    const auto is_last = [&](int axis) { return axis == -1 || axis == rank - 1; };
    if (const auto* pack = node.as<Pack>(); pack && is_last(pack->axis)) {
      return {node.input(0), node.input(1), RopeMode::kGptJ};
    }
    const auto* join = node.as<Concatenation>();
    if (!join || !is_last(join->axis) || join->activation != Activation::kNone) return {};
    Value *first = without_last_axis(node.input(0)), *second = without_last_axis(node.input(1));
    if (first && second) return {first, second, RopeMode::kGptJ};
    return {node.input(0), node.input(1), RopeMode::kGptNeox};
  }
};

/// Sizes that are unknown on both sides are the same sequence's, though few files can prove it. If
/// they were not, the run would fail, and not go wrong.
bool is_table_for(const Value* table, const Value* x) {
  const Shape &own = table->shape(), &other = x->shape();
  if (!own.has_rank() || own.rank() > other.rank()) return false;
  return std::equal(own.begin(), own.end(), other.end() - own.rank(),
                    [](const Dim& a, const Dim& b) {
                      if (b.is(1)) return a.is(1);
                      return b.is_known() || a.is(1) || !a.is_known();
                    });
}

/// The factor beside `factor` in a term of two with this scale, or null.
Value* partner(const Polynomial& formula, const Value* factor, double scale) {
  for (const Polynomial::Term& term : formula.terms()) {
    if (term.scale != scale || term.factors.size() != 2) continue;
    if (term.factors[0] == factor) return term.factors[1];
    if (term.factors[1] == factor) return term.factors[0];
  }
  return nullptr;
}

/// x * cosines + join(-second, first) * sines
Outcome fuse_whole_form(Rewriter& rw, Op<Add> add) {
  const Polynomial formula = Polynomial::of(add.node());
  if (formula.terms().size() != 2) return kNoMatch;
  for (const Value* turned : formula.variables()) {
    const Op<Reshape> flatten = producer<Reshape>(turned);
    const Node* join = pure_producer(flatten ? flatten.input() : turned);
    const Joined pair = join ? Joined::by(*join) : Joined{};
    const Op<Neg> negated = producer<Neg>(pair.first);
    if (!negated || (pair.mode == RopeMode::kGptJ) != static_cast<bool>(flatten)) continue;
    Value* x = paired(pair.second, negated.input(), pair.mode);
    if (!x || (flatten && !turned->shape().same_as(x->shape()))) continue;
    Value *sines = partner(formula, turned, 1), *cosines = partner(formula, x, 1);
    if (!sines || !cosines || sines == x) continue;
    if (!turned->has_one_use()) return declined(kSharedInside);
    if (!is_table_for(sines, x) || !is_table_for(cosines, x) ||
        x->shape().rank() != add.output()->shape().rank()) {
      return declined(kWideTable);
    }
    Value* result = rw.add(Rope{pair.mode}, {x, sines, cosines});
    return rw.replace_with({activated(rw, result, add->activation)});
  }
  return kNoMatch;
}

/// A table with an entry for each pair, as one with an entry for each element.
Value* doubled(Rewriter& rw, Value* table, RopeMode mode) {
  if (mode == RopeMode::kGptNeox) return rw.add(Concatenation{-1}, {table, table});
  std::vector<int32_t> pairs(2 * table->shape().back().value());
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = static_cast<int32_t>(i / 2);
  return rw.add(Gather{table->shape().rank() - 1},
                {table, rw.constant(Tensor::of({std::ssize(pairs)}, pairs))});
}

/// Lets the root give `x` with each pair on a last axis of its own.
Outcome replace_with_pairs(Rewriter& rw, Value* x) {
  const int last = x->shape().rank() - 1;
  Value* outer = rw.add(Slice{}, {rw.add(ShapeOf{}, {x}, {{DType::kInt32, Shape::unranked()}}),
                                  rw.integers({0}), rw.integers({last})});
  Value* inner = rw.integers({x->shape()[last].value() / 2, 2});
  return rw.replace(Reshape{}, {x, rw.add(Concatenation{}, {outer, inner})});
}

/// join(first * cosines - second * sines, first * sines + second * cosines)
template <class Root>
Outcome fuse_half_form(Rewriter& rw, Op<Root> root) {
  const Joined pair = Joined::by(root.node());
  if (pair.first == nullptr || !is_float32(root.output())) return kNoMatch;
  const Polynomial left = Polynomial::of(pair.first), right = Polynomial::of(pair.second);
  for (Value* first : left.variables()) {
    for (Value* second : left.variables()) {
      Value *cosines = partner(left, first, 1), *sines = partner(left, second, -1);
      Value* x = cosines && sines ? paired(first, second, pair.mode) : nullptr;
      if (x == nullptr) continue;
      if (!left.is({{1, {first, cosines}}, {-1, {second, sines}}}) ||
          !right.is({{1, {first, sines}}, {1, {second, cosines}}})) {
        return declined("the two halves are no rotation");
      }
      for (const Value* table : {sines, cosines}) {
        if (!is_table_for(table, first) || table->shape().rank() == 0 ||
            !table->shape().back().same_as(first->shape().back()) ||
            first->shape().rank() != pair.first->shape().rank()) {
          return declined(kWideTable);
        }
      }
      const std::vector<Value*> inputs = {x, doubled(rw, sines, pair.mode),
                                          doubled(rw, cosines, pair.mode)};
      if (pair.mode == RopeMode::kGptNeox) return rw.replace(Rope{pair.mode}, inputs);
      return replace_with_pairs(rw, rw.add(Rope{pair.mode}, inputs));
    }
  }
  return kNoMatch;
}

constexpr Pass kPasses[] = {
    pass<fuse_whole_form, fuse_half_form<Concatenation>, fuse_half_form<Pack>>("fuse_rope"),
};

}  // namespace

std::span<const Pass> rotary_passes() { return kPasses; }

}  // namespace oned
