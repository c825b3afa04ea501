#include <algorithm>

#include "core/import/onnx/call.h"
#include "core/import/onnx/scope.h"

namespace oned::onnx {
namespace {

Values constant(Call& c, Emitter& e) {
  if (const SourceAttribute* value = c.attribute("value"); value && value->tensor) {
    return {c.scope.widened(e.constant(*value->tensor))};
  }
  if (c.attribute("value_float") != nullptr)
    return {e.scalar(c.real("value_float", 0), DType::kFloat32)};
  if (c.attribute("value_int") != nullptr)
    return {e.constant(Tensor::of<int64_t>({}, {c.integer("value_int")}))};
  if (const SourceAttribute* list = c.attribute("value_floats"))
    return {e.constant(Tensor::of({std::ssize(list->reals)}, list->reals))};
  const SourceAttribute* list = c.attribute("value_ints");
  require(list != nullptr, "only dense numbers are supported");
  return {e.constant(Tensor::of({std::ssize(list->integers)}, list->integers))};
}

/// Tells the graph the sizes that `sizes` is known to hold. Those of 1 only count if `are_exact`.
Value* with_sizes(Emitter& e, Value* x, const Value* sizes, bool are_exact) {
  const auto elements = e.elements_of(sizes);
  if (!elements || x->data || rank_of(x) < std::ssize(*elements)) return x;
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
  value = c.scope.widened(value);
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

Values size(Call& c, Emitter& e) {
  return {e.cast(e.reshape(e.product_of_sizes(c.in(), 0, rank_of(c.in())), Dims{}), DType::kInt64)};
}

/// A size of 0 stands for the input's own.
Value* with_zeros_replaced(Emitter& e, Value* sizes, Value* x) {
  const int count = static_cast<int>(std::min<int64_t>(size_of(sizes, 0), kMaxRank + 1));
  const auto elements = e.elements_of(sizes);
  const auto is_zero = [](const Emitter::Element& element) { return element.number == 0; };
  if (rank_of(x) == 0 || (elements && std::ranges::none_of(*elements, is_zero))) return sizes;
  if (elements) {
    Values pieces;
    for (int i = 0; i < count; ++i)
      pieces.push_back(is_zero(elements->at(i)) ? e.sizes(x, i, i + 1)
                                                : e.slice(sizes, 0, i, i + 1));
    return e.join(pieces);
  }
  Dims axes;
  for (int i = 0; i < count; ++i) axes.push_back(std::min(i, rank_of(x) - 1));
  Value* own = e.emit("GATHER", {e.sizes(x), e.integers(axes)});
  return e.emit("SELECT_V2", {e.emit("EQUAL", {sizes, e.number(0, sizes)}), own, sizes});
}

Values reshape(Call& c, Emitter& e) {
  const std::optional<Dims> listed = c.integers("shape");
  Value* sizes = listed ? e.integers(*listed) : e.cast(c.in(1), DType::kInt32);
  return {e.reshape(
      c.in(), c.integer("allowzero", 0) != 0 ? sizes : with_zeros_replaced(e, sizes, c.in()))};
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
  std::vector<int64_t> axes;
  for (const int64_t axis : c.list("axes", 1).value_or(Dims()))
    axes.push_back(normalize_axis(axis, rank_of(c.in())));
  return {e.emit("SQUEEZE", {c.in()}, {{"squeeze_dims", axes}})};
}

Values unsqueeze(Call& c, Emitter& e) {
  const Dims listed = c.list("axes", 1).value_or(Dims());
  std::set<int> axes;
  for (const int64_t axis : listed)
    axes.insert(normalize_axis(axis, rank_of(c.in()) + listed.size()));
  Value* x = c.in();
  for (const int axis : axes) x = e.unsqueeze(x, axis);
  return {x};
}

Values transpose(Call& c, Emitter& e) {
  Dims reversed;
  for (int axis = rank_of(c.in()) - 1; axis >= 0; --axis) reversed.push_back(axis);
  return {e.transpose(c.in(), c.integers("perm").value_or(reversed))};
}

Values concatenate(Call& c, Emitter& e) { return {e.join(c.inputs(), c.axis(c.in(), 1))}; }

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
  Values scalars;
  for (size_t i = 0; i < 3; ++i)
    scalars.push_back(rank_of(c.in(i)) == 0 ? c.in(i) : e.reshape(c.in(i), Dims{}));
  // ONNX gives nothing where the limit lies behind the start, and circle fails.
  const bool rises = scalars[2]->is_constant() && number_at(scalars[2]->view(), 0) > 0;
  Value* above = e.emit("MAXIMUM", {scalars[0], scalars[1]});
  scalars[1] = rises
                   ? above
                   : e.emit("SELECT_V2", {e.emit("GREATER", {scalars[2], e.number(0, scalars[2])}),
                                          above, e.emit("MINIMUM", {scalars[0], scalars[1]})});
  return {e.emit("RANGE", scalars)};
}

Values depth_to_space(Call& c, Emitter& e) {
  const int64_t block = c.integer("blocksize");
  require(0 < block && block < 1 << 15, "attribute blocksize cannot be ", block);
  Value* x = e.transpose(c.in(), {0, 2, 3, 1});
  if (c.text("mode", "DCR") == "CRD") {
    const int64_t channels = size_of(x, 3),
                  depth = std::max<int64_t>(channels / (block * block), 1);
    std::vector<int32_t> order(channels);
    for (int64_t i = 0; i < channels; ++i) order[i] = i % depth * block * block + i / depth;
    if (depth > 1)
      x = e.emit("GATHER", {x, e.constant(Tensor::of({channels}, order))}, {{"axis", 3}});
  }
  return {e.transpose(e.emit("DEPTH_TO_SPACE", {x}, {{"block_size", block}}), {0, 3, 1, 2})};
}

Values space_to_depth(Call& c, Emitter& e) {
  Value* x = e.transpose(c.in(), {0, 2, 3, 1});
  return {e.transpose(e.emit("SPACE_TO_DEPTH", {x}, {{"block_size", c.integer("blocksize")}}),
                      {0, 3, 1, 2})};
}

constexpr Lowering kLowerings[] = {
    {"Concat", concatenate},
    {"Constant", constant, "dense numbers"},
    {"ConstantOfShape", constant_of_shape},
    {"DepthToSpace", depth_to_space},
    {"Expand", expand},
    {"Flatten", flatten},
    {"Range", range},
    {"Reshape", reshape},
    {"Shape", shape},
    {"Size", size},
    {"SpaceToDepth", space_to_depth},
    {"Squeeze", squeeze, "constant axes"},
    {"Tile", tile},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze, "constant axes"},
};

}  // namespace

std::span<const Lowering> shape_lowerings() { return kLowerings; }

}  // namespace oned::onnx
