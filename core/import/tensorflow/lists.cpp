#include "core/import/tensorflow/call.h"

// TensorFlow 2's tensor lists, and TensorFlow 1's tensor arrays, whose contents go with their flow.

namespace oned::tensorflow {
namespace {

using enum ListForm::Layout;

/// What two elements have in common.
Shape common_shape(Shape a, const Shape& b) {
  require(a.has_rank() && b.has_rank() && a.rank() == b.rank(),
          "the elements of a list differ in rank, or have an unknown one");
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (!a[axis].same_as(b[axis])) a[axis] = Dim::unknown();
  }
  return a;
}

/// A vector of one.
Term length_of(Emitter& e, const Object& list) {
  return {e, list.list->layout == kBlank ? list.parts[0] : e.sizes(list.parts[0], 0, 1)};
}

/// Of `count` elements that are zeros of these sizes.
Object zeroed(Emitter& e, ListForm form, Value* count, Value* sizes) {
  form.layout = kUniform;
  form.element = listed_shape(e, sizes);
  return {form, {filled(e, e.join({count, sizes}), e.scalar(0, form.dtype))}};
}

/// An unwritten list is all zeros, which a reader can only see if their sizes are known.
Object readable(Emitter& e, const Object& list, Value* sizes) {
  if (list.list->layout != kBlank) return list;
  Shape element = list.list->declared;
  if (sizes && sizes->shape().rank() == 1) {
    sizes = narrowed(e, sizes);
    if (!sizes->is_constant()) return zeroed(e, *list.list, list.parts[0], sizes);
    element = unify(element, listed_shape(e, sizes));
  }
  require(element.is_static(), "it reads a list that is not written, of elements ", element);
  return zeroed(e, *list.list, list.parts[0], e.integers(element.dims()));
}

Object of_stack(const ListForm& form, Value* stack) {
  require(rank_of(stack) > 0, "a scalar has no elements for a list");
  return {{kUniform, stack->dtype(), stack->shape().from(1), form.grows, form.declared}, {stack}};
}

/// Pads `x` at the ends of its axes, to at least these sizes.
Term at_least(Emitter& e, Value* x, Value* sizes) {
  const Term lacking = (Term(e, sizes) - e.sizes(x)).at_least(0);
  return {e, e.emit("PAD", {x, e.stack({e.integers(Dims::filled(rank_of(x), 0)), lacking}, 1)})};
}

/// `rows` with `row` at `index`, a vector of one.
Value* with_row(Emitter& e, Value* rows, Value* index, Value* row) {
  Value* start = e.join({index, e.integers(Dims::filled(rank_of(row), 0))});
  return e.emit("DYNAMIC_UPDATE_SLICE", {rows, e.unsqueeze(row, 0), start});
}

Object written(Emitter& e, Object list, Term index, Value* element, bool grows) {
  ListForm form = *list.list;
  require(element->dtype() == form.dtype, "it writes ", element->dtype(), " to a list of ",
          form.dtype);
  const Shape shape = unify(element->shape(), form.declared);
  if (shape.has_rank()) element = e.with_rank(element, shape.rank());
  if (form.layout == kBlank) {
    list = zeroed(e, form, list.parts[0], e.sizes(element));
    form.layout = kUniform;
    form.element = shape;
  } else if (!form.element.same_as(shape)) {
    form.layout = kRagged;
    form.element = common_shape(form.element, shape);
  }
  Values parts = parts_in_form(e, list, form);
  const Term place = index.reshape({1});
  Value* needed = grows ? place + 1 : place.like(e.integers({0}));
  const Values rows = {element, e.sizes(element)};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (grows || (form.layout == kRagged && i == 0)) {
      const Shape row = i == 0 ? form.element : rows[i]->shape();
      parts[i] = known_as(e, at_least(e, parts[i], e.join({needed, e.sizes(rows[i])})),
                          Shape{grows ? Dim::unknown() : parts[i]->shape()[0]} + row);
    }
    parts[i] = with_row(e, parts[i], place, rows[i]);
  }
  return {form, parts};
}

/// Cuts the padding off the axes of `x` that `element` leaves open. They end at `sizes`.
Value* unpadded(Emitter& e, Value* x, const Shape& element, Value* sizes) {
  const int rank = rank_of(x), leading = rank - element.rank();
  int64_t whole = (1 << leading) - 1;
  for (int axis = 0; axis < element.rank(); ++axis)
    whole |= int64_t{element[axis].is_known()} << (leading + axis);
  Value* ends = e.join({e.integers(Dims::filled(leading, 0)), sizes});
  Value* cut =
      e.emit("STRIDED_SLICE",
             {x, e.integers(Dims::filled(rank, 0)), ends, e.integers(Dims::filled(rank, 1))},
             {{"end_mask", whole}});
  return known_as(e, cut, x->shape().first(leading) + element);
}

Value* element_at(Emitter& e, const Object& list, Value* index) {
  Value* padded = Term(e, list.parts[0]).gather(index);
  if (list.list->layout == kUniform) return padded;
  return unpadded(e, padded, list.list->element, Term(e, list.parts[1]).gather(index));
}

Value* stacked(Emitter& e, const Object& list) {
  if (list.list->layout == kUniform) return list.parts[0];
  return unpadded(e, list.parts[0], list.list->element,
                  Term(e, list.parts[1]).reduce("REDUCE_MAX", {0}, false).at_least(0));
}

/// The elements joined along their first axis, and their lengths there.
Values concatenated(Emitter& e, const Object& list) {
  require(list.list->element.rank() > 0, "scalars cannot be concatenated");
  const Term stack(e, stacked(e, list));
  if (list.list->layout == kUniform) {
    return {stack.reshape_to({e.product_of_sizes(stack, 0, 2), stack.sizes(2)}),
            filled(e, length_of(e, list), stack.size(1)).as(DType::kInt64)};
  }
  const Term lengths = Term(e, list.parts[1]).slice(1, 0, 1);
  Value* rows = (stack.size(1).range().unsqueeze(0) < lengths).then("WHERE");
  return {stack.with("GATHER_ND", rows), lengths.squeeze(1).as(DType::kInt64)};
}

Object each_part(Object list, const std::function<Value*(Value*)>& change) {
  for (Value*& part : list.parts) part = change(part);
  return list;
}

Object scattered(Emitter& e, const Object& list, Value* indices, Value* elements, bool grows) {
  const Term places = narrowed(e, indices);
  Term length = length_of(e, list);
  if (grows) length = length.at_least(places.reduce("REDUCE_MAX", {0}) + 1);
  const Object made = of_stack(*list.list, elements);
  Value* sizes = e.join({length, e.sizes(elements, 1)});
  if (list.list->layout == kBlank) {
    Value* stack = emit_typed(e, "SCATTER_ND", {places.unsqueeze(1), elements, sizes}, {},
                              {elements->dtype()})[0];
    return {*made.list, {known_as(e, stack, listed_shape(e, sizes))}};
  }
  Value* old = known_as(e, at_least(e, stacked(e, list), sizes), listed_shape(e, sizes));
  return {*made.list, {with_slices(e, old, places.unsqueeze(1), elements)}};
}

/// Each element takes as many rows of `x` as `lengths` says.
Object split_rows(Emitter& e, ListForm form, Term x, Term lengths) {
  require(rank_of(x) > 0, "a scalar cannot be split");
  const Term starts = lengths.with("CUMSUM", 0, {{"exclusive", 1}}).unsqueeze(1);
  const Term longest = lengths.reduce("REDUCE_MAX", {0}, false).at_least(0);
  Value* stack = x.gather((starts + longest.range()).at_most(x.size(0) - 1));
  Value* others = x.sizes(1).broadcast_to({lengths.sizes(), e.integers({rank_of(x) - 1})});
  form = {kRagged, x->dtype(), Shape::unknown(1) + x->shape().from(1), form.grows, form.declared};
  return {form, {stack, e.join({lengths.unsqueeze(1), others}, 1)}};
}

const Object& list_at(const Call& c, int index) {
  require(c.object(index).list.has_value(), "input ", index, " is not a list");
  return c.object(index);
}

/// `sizes` is a vector, or -1 for an unknown rank.
Object blank(Call& c, Emitter& e, Value* sizes, Value* length) {
  const Shape element =
      sizes->shape().rank() == 1 ? listed_shape(e, narrowed(e, sizes)) : Shape::unranked();
  return {{.dtype = working_type(c.dtype("element_dtype")), .declared = element},
          {e.reshape(length, {1})}};
}

Results reserve(Call& c, Emitter& e) { return blank(c, e, c.in(0), c.in(1)); }
Results empty(Call& c, Emitter& e) { return blank(c, e, c.in(0), e.integers({0})); }
Results from_tensor(Call& c, Emitter&) { return of_stack({}, c.in()); }
Results length(Call& c, Emitter& e) { return length_of(e, list_at(c, 0)).scalar(); }

Results set_item(Call& c, Emitter& e) {
  return written(e, list_at(c, 0), {e, c.in(1)}, c.in(2), c.flag("resize_if_index_out_of_bounds"));
}

Results push_back(Call& c, Emitter& e) {
  return written(e, list_at(c, 0), length_of(e, list_at(c, 0)), c.in(1), true);
}

Results pop_back(Call& c, Emitter& e) {
  const Object list = readable(e, list_at(c, 0), c.in(1));
  return Objects{each_part(list, [&](Value* part) { return e.slice(part, 0, 0, -1); }),
                 element_at(e, list, length_of(e, list).scalar() - 1)};
}

Results get_item(Call& c, Emitter& e) {
  return element_at(e, readable(e, list_at(c, 0), c.in(2)), c.in(1));
}

Results stack(Call& c, Emitter& e) {
  c.attribute("num_elements");  // Only a check.
  return stacked(e, readable(e, list_at(c, 0), c.in(1)));
}

Value* gathered(Emitter& e, const Object& list, Value* indices) {
  return stacked(e, each_part(list, [&](Value* part) { return Term(e, part).gather(indices); }));
}

Results gather(Call& c, Emitter& e) {
  return gathered(e, readable(e, list_at(c, 0), c.in(2)), c.in(1));
}
Results concat_list(Call& c, Emitter& e) {
  return concatenated(e, readable(e, list_at(c, 0), c.in(1)));
}

Results scatter(Call& c, Emitter& e) {
  Value* length = Term(e, c.in(3)).at_least(0);
  return scattered(e, blank(c, e, c.in(2), length), c.in(1), c.in(0), true);
}

Results scatter_into(Call& c, Emitter& e) {
  return scattered(e, list_at(c, 0), c.in(2), c.in(1), true);
}

Results resize(Call& c, Emitter& e) {
  const Object& list = list_at(c, 0);
  const Term length = Term(e, c.in(1)).reshape({1});
  if (list.list->layout == kBlank) return Object(*list.list, {length});
  return each_part(list, [&](Value* part) -> Value* {
    Value* sizes = e.join({length, e.sizes(part, 1)});
    Value* start = e.integers(Dims::filled(rank_of(part), 0));
    return known_as(e, e.emit("SLICE", {at_least(e, part, sizes), start, sizes}),
                    listed_shape(e, sizes));
  });
}

Results split(Call& c, Emitter& e) { return split_rows(e, {}, {e, c.in()}, narrowed(e, c.in(2))); }

Results new_array(Call& c, Emitter& e) {
  const ListForm form{.dtype = working_type(c.dtype("dtype")),
                      .grows = c.flag("dynamic_size"),
                      .declared = c.shape("element_shape")};
  // The handle is passed around, but nothing here looks at it.
  return Objects{e.scalar(0, DType::kInt32), {form, {e.reshape(c.in(), {1})}}};
}

Results write_array(Call& c, Emitter& e) {
  const Object& list = list_at(c, 3);
  return written(e, list, {e, c.in(1)}, c.in(2), list.list->grows);
}

Results read_array(Call& c, Emitter& e) {
  return element_at(e, readable(e, list_at(c, 2), nullptr), c.in(1));
}

Results gather_array(Call& c, Emitter& e) {
  c.attribute("element_shape");  // Only a check.
  return gathered(e, readable(e, list_at(c, 2), nullptr), c.in(1));
}

Results scatter_array(Call& c, Emitter& e) {
  const Object& list = list_at(c, 3);
  return scattered(e, list, c.in(1), c.in(2), list.list->grows);
}

Results split_array(Call& c, Emitter& e) {
  return split_rows(e, *list_at(c, 3).list, {e, c.in(1)}, narrowed(e, c.in(2)));
}

Results concat_array(Call& c, Emitter& e) {
  c.attribute("element_shape_except0");  // Only a check.
  return concatenated(e, readable(e, list_at(c, 1), nullptr));
}

Results length_of_array(Call& c, Emitter& e) { return length_of(e, list_at(c, 1)).scalar(); }

constexpr Lowering kLowerings[] = {
    {"EmptyTensorList", empty},
    {"TensorArrayConcatV3", concat_array},
    {"TensorArrayGatherV3", gather_array},
    {"TensorArrayReadV3", read_array},
    {"TensorArrayScatterV3", scatter_array},
    {"TensorArraySizeV3", length_of_array},
    {"TensorArraySplitV3", split_array},
    {"TensorArrayV3", new_array, "", "elements of one rank"},
    {"TensorArrayWriteV3", write_array},
    {"TensorListConcatV2", concat_list},
    {"TensorListFromTensor", from_tensor},
    {"TensorListGather", gather},
    {"TensorListGetItem", get_item},
    {"TensorListLength", length},
    {"TensorListPopBack", pop_back},
    {"TensorListPushBack", push_back},
    {"TensorListReserve", reserve, "", "elements of one rank"},
    {"TensorListResize", resize},
    {"TensorListScatterIntoExistingList", scatter_into},
    {"TensorListScatterV2", scatter},
    {"TensorListSetItem", set_item},
    {"TensorListSplit", split},
    {"TensorListStack", stack},
};

}  // namespace

bool widen(ListForm& form, const ListForm& other) {
  require(form.dtype == other.dtype, "a list is of ", form.dtype, " on one path and of ",
          other.dtype, " on another");
  if (other.layout == kBlank) return false;
  const ListForm before = form;
  form.element = form.layout == kBlank ? other.element : common_shape(form.element, other.element);
  form.layout = std::max(form.layout, other.layout);
  return form.layout != before.layout ||
         !std::ranges::equal(form.element, before.element, {}, &Dim::is_known, &Dim::is_known);
}

Values parts_in_form(Emitter& e, const Object& list, const ListForm& form) {
  if (list.list->layout == form.layout) return list.parts;
  Value* stack = list.parts[0];
  if (list.list->layout == kBlank) {
    Dims least;
    for (const Dim& size : form.element) least.push_back(size.value_or(0));
    stack = zeroed(e, form, list.parts[0], e.integers(least)).parts[0];
  }
  if (form.layout == kUniform) return {stack};
  Value* table = e.join({e.sizes(stack, 0, 1), e.integers({form.element.rank()})});
  return {stack,
          known_as(e, e.emit("BROADCAST_TO", {e.sizes(stack, 1), table}), listed_shape(e, table))};
}

std::span<const Lowering> list_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
