#include <algorithm>

#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

Values constant(Call& c, Emitter& e) {
  if (const SourceAttribute* value = c.attribute("value"); value && value->tensor) {
    return {c.widened(e.constant(*value->tensor))};
  }
  if (c.attribute("value_float") != nullptr)
    return {e.scalar(c.real("value_float", 0), DType::kFloat32)};
  if (c.attribute("value_int") != nullptr)
    return {e.constant(Tensor::of<int64_t>({}, {c.integer("value_int")}))};
  if (const SourceAttribute* list = c.attribute("value_floats"))
    return {e.constant(Tensor::of({std::ssize(list->reals)}, list->reals))};
  const SourceAttribute* list = c.attribute("value_ints");
  require(list != nullptr, "only numbers are supported");
  return {e.constant(Tensor::of({std::ssize(list->integers)}, list->integers))};
}

/// Tells the graph the sizes that `sizes` is known to hold. Those of 1 only count if `are_exact`.
Value* with_sizes(Emitter& e, Value* x, const Value* sizes, bool are_exact) {
  const auto elements = e.some_elements_of(sizes);
  if (!elements || x->data || x->shape().rank() < std::ssize(*elements)) return x;
  int axis = rank_of(x) - static_cast<int>(elements->size());
  for (const auto& [number, size] : *elements) {
    Dim& dim = x->type.shape[axis++];
    if (number.value_or(-1) > (are_exact ? -1 : 1)) dim = unify(dim, *number);
    if (!number && are_exact) dim = unify(dim, size);
  }
  return x;
}

Values constant_of_shape(Call& c, Emitter& e) {
  const SourceAttribute* given = c.attribute("value");
  Value* value = given && given->tensor ? e.reshape(e.constant(*given->tensor), Dims{})
                                        : e.scalar(0, DType::kFloat32);
  value = c.widened(value);
  Value* filled =
      e.emit_many("FILL", {c.in(), value}, {}, {{value->dtype(), Shape::unranked()}})[0];
  return {with_sizes(e, filled, c.in(), true)};
}

Values shape(Call& c, Emitter& e) {
  const int64_t start = c.integer("start", 0), end = c.integer("end", INT32_MAX);
  Value* all = e.sizes(c.in());
  return {
      e.cast(start == 0 && end == INT32_MAX ? all : e.slice(all, 0, start, end), DType::kInt64)};
}

Values size(Call& c, Emitter& /*e*/) {
  return {c[0].sizes().as(DType::kInt64).reduce("REDUCE_PROD", {0}, false)};
}

/// A size of 0 stands for the input's own.
Value* with_zeros_replaced(Emitter& e, Term sizes, Term x) {
  const auto elements = e.some_elements_of(sizes);
  // A rank too low for some entry is no fault, unless that entry is 0.
  const Term own = x.like(e.join({x.sizes(), e.integers(Dims::filled(kMaxRank, 0))}));
  if (!elements)
    return known_as(own.gather(sizes.size(0).range()).where(sizes == 0, sizes), sizes->shape());
  Values pieces;
  for (int i = 0; i < std::ssize(*elements); ++i) {
    const Term piece = sizes.slice(0, i, i + 1);
    if (!e.elements_of(piece)) {
      pieces.push_back(own.slice(0, i, i + 1).where(piece == 0, piece));
    } else {
      pieces.push_back(elements->at(i).number == 0 ? x.sizes(i, i + 1) : piece);
    }
  }
  return pieces.empty() ? sizes : e.join(pieces);
}

Values reshape(Call& c, Emitter& e) {
  const std::optional<Dims> listed = c.integers("shape");
  Value* sizes = listed ? e.integers(*listed) : e.cast(c.in(1), DType::kInt32);
  return {e.reshape(
      c.in(), c.integer("allowzero", 0) != 0 ? sizes : with_zeros_replaced(e, {e, sizes}, c[0]))};
}

Values flatten(Call& c, Emitter& e) {
  const int rank = rank_of(c.in());
  const int axis = c.integer("axis", 1) == rank ? rank : c.axis(c.in(), 1);
  const Dim inner = c.in()->shape().from(axis).elements();
  if (inner.value_or(0) > 0 && axis != 1) return {e.reshape(c.in(), {-1, inner.value()})};
  Value* outer = e.product_of_sizes(c.in(), 0, axis);
  return {e.reshape(c.in(), e.join({outer, e.product_of_sizes(c.in(), axis, rank)}))};
}

Values squeeze(Call& c, Emitter& e) {
  const std::optional<Term> axes = c.vector("axes", 1);
  if (axes && !(*axes)->is_constant()) {
    const Term marked = placed(axes->like(-1).broadcast_to({axes->sizes()}), *axes, c[0].sizes());
    const Term kept = c[0].sizes().gather((marked >= 0).then("WHERE").squeeze(1));
    require(size_of(*axes, 0) <= rank_of(c[0]), "it has more axes than its input");
    return {c[0].reshape_to({known_as(kept, {rank_of(c[0]) - size_of(*axes, 0)})})};
  }
  std::vector<int64_t> listed = axes ? to_int64((*axes)->view()) : std::vector<int64_t>();
  for (int64_t& axis : listed)
    axis = c[0]->shape().has_rank() ? normalize_axis(axis, rank_of(c[0])) : axis;
  return {e.emit("SQUEEZE", {c.in()}, {{"squeeze_dims", listed}})};
}

Values unsqueeze(Call& c, Emitter& e) {
  const std::optional<Term> axes = c.vector("axes", 1);
  require(axes.has_value(), "its axes are missing");
  Term x = c[0];
  if (!(*axes)->is_constant()) {
    const Term ones =
        x.like(e.integers(Dims::filled(rank_of(x) + static_cast<int>(size_of(*axes, 0)), 1)));
    const Term is_old = placed(*axes * 0, *axes, ones);
    return {x.reshape_to(
        {x.like(e.join({e.integers({1}), x.sizes()})).gather(is_old.with("CUMSUM", 0) * is_old)})};
  }
  // Those from the start go in ascending order, and those from the end in descending.
  std::vector<int64_t> listed = to_int64((*axes)->view());
  for (int64_t& axis : listed)
    axis = x->shape().has_rank()
               ? normalize_axis(axis, rank_of(x) + static_cast<int>(listed.size()))
               : axis;
  std::ranges::sort(listed, {}, [](int64_t axis) { return std::abs(axis); });
  require(listed.empty() || std::ranges::min(listed) >= 0 || std::ranges::max(listed) < 0,
          "an operand's rank is unknown");
  for (const int64_t axis : listed) x = x.unsqueeze(static_cast<int>(axis));
  return {x};
}

Values transpose(Call& c, Emitter& /*e*/) {
  if (const std::optional<Dims> order = c.integers("perm")) return {c[0].transpose(*order)};
  Dims reversed;
  for (int axis = rank_of(c[0]) - 1; axis >= 0; --axis) reversed.push_back(axis);
  return {c[0].transpose(reversed)};
}

Values concatenate(Call& c, Emitter& e) {
  // Exporters start a growing tensor as an empty vector, whatever its rank will be.
  Values parts = c.inputs();
  require(!parts.empty(), "an input is missing");
  const auto ranked = std::ranges::max(
      parts, {}, [&](const Value* part) { return part ? part->shape().rank() : -1; });
  if (ranked && ranked->shape().rank() > 1)
    std::erase_if(parts, [](const Value* part) { return part && part->shape().same_as({0}); });
  require(std::ranges::count(parts, nullptr) == 0 && !parts.empty(), "an input is missing");
  for (Value*& part : parts)
    part = ranked->shape().has_rank() ? e.with_rank(part, rank_of(ranked)) : part;
  return {e.join(parts, ranked->shape().has_rank() ? c.axis(ranked, 1)
                                                   : static_cast<int>(c.integer("axis", 1)))};
}

Values expand(Call& c, Emitter& e) {
  Value* own = e.sizes(c.in());
  Value* sizes = e.emit("BROADCAST_ARGS", {own, e.cast(c.in(1), DType::kInt32)});
  Value* result = e.emit("BROADCAST_TO", {c.in(), sizes});
  return {with_sizes(e, with_sizes(e, result, own, false), c.in(1), false)};
}

Values tile(Call& c, Emitter& e) {
  require(c.opset >= 6, "the form of operator set 1 is not supported");
  return {e.emit("TILE", {c.in(), c.in(1)})};
}

Values range(Call& c, Emitter& e) {
  c.only("stash_type", 1);
  const DType type = c[0]->dtype() == DType::kInt16 ? DType::kInt32 : c[0]->dtype();
  Values scalars;
  for (size_t i = 0; i < 3; ++i) scalars.push_back(c[i].scalar().as(type));
  // ONNX gives nothing where the limit lies behind the start, and circle fails.
  const bool rises = scalars[2]->is_constant() && number_at(scalars[2]->view(), 0) > 0;
  Value* above = e.emit("MAXIMUM", {scalars[0], scalars[1]});
  scalars[1] = rises
                   ? above
                   : e.emit("SELECT_V2", {e.emit("GREATER", {scalars[2], e.number(0, scalars[2])}),
                                          above, e.emit("MINIMUM", {scalars[0], scalars[1]})});
  return {e.cast(e.emit("RANGE", scalars), c[0]->dtype())};
}

/// Reads the channels as a matrix of this many rows, and transposes that.
Term shuffled_channels(Term image, int64_t rows) {
  const Term count = image.size(3);
  return image.gather(count.range().reshape({rows, -1}).transpose({1, 0}).reshape({-1}), 3);
}

Values move_blocks(Call& c, Emitter& /*e*/) {
  const int64_t block = c.integer("blocksize");
  require(0 < block && block < 1 << 15, "attribute blocksize cannot be ", block);
  const bool is_crd = c.choice("mode", {"DCR", "CRD"}) == 1;
  Term x = c[0].transpose({0, 2, 3, 1});
  if (c.type() == "SpaceToDepth") {
    x = x.then("SPACE_TO_DEPTH", {{"block_size", block}});
    if (is_crd) x = shuffled_channels(x, block * block);
  } else {
    if (is_crd && size_of(x, 3) > block * block)
      x = shuffled_channels(x, size_of(x, 3) / (block * block));
    x = x.then("DEPTH_TO_SPACE", {{"block_size", block}});
  }
  return {x.transpose({0, 3, 1, 2})};
}

Values eye(Call& c, Emitter& e) {
  const Term x(e, e.with_rank(c[0], 2));
  const Term is_on = positions(x, 1) - positions(x, 0) == c.integer("k", 0);
  return {c.widened(
      is_on.as(c.attribute("dtype") != nullptr ? dtype_of(c.integer("dtype")) : c.declared(0)))};
}

constexpr Lowering kLowerings[] = {
    {"Concat", concatenate},
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"DepthToSpace", move_blocks},
    {"Expand", expand},
    {"EyeLike", eye},
    {"Flatten", flatten},
    {"Range", range},
    {"Reshape", reshape},
    {"Shape", shape},
    {"Size", size},
    {"SpaceToDepth", move_blocks},
    {"Squeeze", squeeze},
    {"Tile", tile, "from operator set 6"},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze},
};

}  // namespace

std::span<const Lowering> shape_lowerings() { return kLowerings; }

}  // namespace oned::onnx
