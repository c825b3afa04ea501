#include "core/import/tensorflow/call.h"

// Operators that ask for shapes, make tensors of them, or move elements about.

namespace oned::tensorflow {
namespace {

constexpr int64_t kMaxParts = 1 << 16;

Results shape(Call& c, Emitter& e) {
  Values all = c.tensors();
  for (Value*& x : all) x = e.cast(e.sizes(x), c.dtype("out_type", DType::kInt32));
  return all;
}

Results size(Call& c, Emitter& e) {
  return Term(e, c.in())
      .sizes()
      .as(c.dtype("out_type", DType::kInt32))
      .reduce("REDUCE_PROD", {0}, false);
}

Results rank(Call& c, Emitter& e) {
  return c.in()->shape().has_rank() ? e.scalar(rank_of(c.in()), DType::kInt32)
                                    : e.emit("RANK", {c.in()});
}

Results reshape(Call& c, Emitter& e) {
  // Old graphs give a single size as a scalar.
  return e.reshape(c.in(), c.in(1)->shape().same_as({}) ? e.unsqueeze(c.in(1), 0) : c.in(1));
}

Results squeeze(Call& c, Emitter& e) {
  return e.emit("SQUEEZE", {c.in()}, {{"squeeze_dims", c.attribute("squeeze_dims").integers}});
}

/// The row's target, with input 1 as int32.
Results with_integers(Call& c, Emitter& e) {
  Values inputs = c.tensors();
  inputs[1] = narrowed(e, c.in(1));
  return e.emit(c.target, inputs);
}

Results transpose(Call& c, Emitter& e) {
  if (!c.in(1)->is_constant()) return with_integers(c, e);
  Dims order = c.constant(1);
  for (int i = 0; i < order.size(); ++i) order[i] = normalize_axis(order[i], order.size());
  return e.transpose(c.in(), order);
}

Results concatenate(Call& c, Emitter& e) {
  const bool has_axis_last = c.type() == "ConcatV2";
  Values parts = has_axis_last ? c.tensors(0, c.count() - 1) : c.tensors(1);
  int64_t axis = c.constant_integer(has_axis_last ? c.count() - 1 : 0);
  if (parts[0]->shape().has_rank()) axis = normalize_axis(axis, rank_of(parts[0]));
  return e.join(parts, static_cast<int>(axis));
}

Results pack(Call& c, Emitter& e) {
  return e.stack(c.tensors(), static_cast<int>(c.integer("axis", 0)));
}

std::vector<DType> part_types(Value* whole, int64_t count) {
  require(0 < count && count <= kMaxParts, "it cannot make ", count, " parts");
  return {static_cast<size_t>(count), whole->dtype()};
}

/// Whether it is a vector of sizes that the emitter follows through slices.
bool lists_sizes(Emitter& e, const Value* x) {
  return !x->is_constant() && x->shape().rank() == 1 && e.elements_of(x);
}

Results unpack(Call& c, Emitter& e) {
  const Attributes attributes = {{"num", c.integer("num")}, c.same("axis")};
  Values parts =
      emit_typed(e, "UNPACK", {c.in()}, attributes, part_types(c.in(), c.integer("num")));
  for (int i = 0; lists_sizes(e, c.in()) && i < std::ssize(parts); ++i)
    parts[i] = Term(e, c.in()).at(i);
  return parts;
}

Results split(Call& c, Emitter& e) {
  const int64_t count = c.integer("num_split");
  const bool is_even = c.type() == "Split";
  const Values inputs = is_even ? c.tensors() : Values{c.in(), narrowed(e, c.in(1)), c.in(2)};
  return emit_typed(e, c.target, inputs, {{"num_splits", count}},
                    part_types(c.in(is_even ? 1 : 0), count));
}

Results slice(Call& c, Emitter& e) {
  Value *begin = narrowed(e, c.in(1)), *sizes = narrowed(e, c.in(2));
  Value* part = e.emit("SLICE", {c.in(), begin, sizes});
  if (!lists_sizes(e, c.in()) || !begin->is_constant() || !sizes->is_constant())
    return known_as(e, part, listed_shape(e, sizes));
  const int64_t first = c.constant_integer(1);
  return e.slice(c.in(), 0, first, first + size_of(part, 0));
}

Results strided_slice(Call& c, Emitter& e) {
  return e.emit("STRIDED_SLICE",
                {c.in(), narrowed(e, c.in(1)), narrowed(e, c.in(2)), narrowed(e, c.in(3))},
                {c.same("begin_mask"), c.same("end_mask"), c.same("ellipsis_mask"),
                 c.same("new_axis_mask"), c.same("shrink_axis_mask")});
}

Results mirror_pad(Call& c, Emitter& e) {
  return e.emit("MIRROR_PAD", {c.in(), narrowed(e, c.in(1))}, {{"mode", c.text("mode")}});
}

Results tile(Call& c, Emitter& e) {
  Value* tiled = with_integers(c, e)[0].parts[0];
  Shape known = listed_shape(e, c.in(1));
  if (!c.in()->shape().has_rank() || known.rank() != rank_of(c.in())) return tiled;
  for (int axis = 0; axis < known.rank(); ++axis) known[axis] = known[axis] * c.in()->shape()[axis];
  return known_as(e, tiled, known);
}

Results broadcast(Call& c, Emitter& e) {
  return known_as(e, with_integers(c, e)[0].parts[0], listed_shape(e, c.in(1)));
}

Results fill(Call& c, Emitter& e) { return filled(e, c.in(0), c.in(1)); }

Results empty(Call& c, Emitter& e) {
  c.attribute("init");  // Zeros serve either way.
  return filled(e, c.in(), e.scalar(0, working_type(c.dtype("dtype"))));
}

Results evenly_spaced(Call& c, Emitter& e) {
  const Term start(e, c.in(0)), count = narrowed(e, c.in(2));
  const Term step = (start.like(c.in(1)) - start) / (count - 1).at_least(1).as(start->dtype());
  return count.range().as(start->dtype()) * step + start;
}

Results reverse_sequence(Call& c, Emitter& e) {
  return e.emit("REVERSE_SEQUENCE", c.tensors(),
                {{"seq_dim", c.integer("seq_dim")}, c.same("batch_dim")});
}

Results roll(Call& c, Emitter& e) {
  Term x(e, c.in());
  const Dims axes = c.constant(2);
  const Term shifts = narrowed(e, c.in(1)).reshape({axes.size()});
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], rank_of(x));
    const Term length = x.size(axis);
    x = known_as(e, x.gather((length.range() - shifts.at(i)) % length.at_least(1), axis),
                 x->shape());
  }
  return x;
}

Results invert_permutation(Call& c, Emitter& e) {
  const Term order(e, c.in());
  Value* inverse = emit_typed(
      e, "SCATTER_ND", {narrowed(e, order).unsqueeze(1), order.size(0).range(), order.sizes()}, {},
      {DType::kInt32})[0];
  return e.cast(inverse, order->dtype());
}

constexpr Lowering kLowerings[] = {
    {"BroadcastArgs", same_in_circle, "BROADCAST_ARGS"},
    {"BroadcastTo", broadcast, "BROADCAST_TO"},
    {"Concat", concatenate, "", "a constant axis"},
    {"ConcatV2", concatenate, "", "a constant axis"},
    {"Empty", empty},
    {"ExpandDims", with_integers, "EXPAND_DIMS"},
    {"Fill", fill},
    {"InvertPermutation", invert_permutation},
    {"LinSpace", evenly_spaced},
    {"MirrorPad", mirror_pad},
    {"Pack", pack},
    {"Pad", with_integers, "PAD"},
    {"PadV2", with_integers, "PADV2"},
    {"Range", same_in_circle, "RANGE"},
    {"Rank", rank},
    {"Reshape", reshape},
    {"ReverseSequence", reverse_sequence},
    {"ReverseV2", with_integers, "REVERSE_V2"},
    {"Roll", roll, "", "constant axes"},
    {"Shape", shape},
    {"ShapeN", shape},
    {"Size", size},
    {"Slice", slice},
    {"Split", split, "SPLIT"},
    {"SplitV", split, "SPLIT_V"},
    {"Squeeze", squeeze},
    {"StridedSlice", strided_slice},
    {"Tile", tile, "TILE"},
    {"Transpose", transpose, "TRANSPOSE"},
    {"Unpack", unpack},
};

}  // namespace

std::span<const Lowering> shape_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
