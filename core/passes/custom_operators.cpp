// TensorFlow's operators that converters left as custom ones become builtins.

#include <limits>

#include "core/ops/batch_matmul.h"
#include "core/ops/conversion.h"
#include "core/ops/fully_connected.h"
#include "core/ops/indexing.h"
#include "core/ops/legacy_customs.h"
#include "core/ops/movement.h"
#include "core/ops/reduction.h"
#include "core/ops/repetition.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

Outcome resolve_add(Rewriter& rw, Op<AddV2> add) {
  if (add.output()->dtype() == DType::kInt64) return declined("ONE's ADD takes no int64");
  std::vector<Value*> inputs = inputs_of(add.node());
  for (const int side : {0, 1}) {
    const Value* wide = inputs[side];
    if (!producer<BroadcastTo>(wide) && !producer<CustomBroadcastTo>(wide)) continue;
    if (keeps_shape(inputs[1 - side], wide)) inputs[side] = wide->producer()->input(0);
  }
  return rw.replace(Add{}, inputs);
}

Outcome resolve_batch_matmul(Rewriter& rw, Op<BatchMatMulV2> product) {
  return rw.replace(product->as_builtin(), inputs_of(product.node()));
}

Outcome resolve_matmul(Rewriter& rw, Op<CustomMatMul> product) {
  Value *a = product.input(0), *b = product.input(1);
  if (b->shape().rank() != 2 || !b->shape().is_static() || a->shape().rank() < 2) {
    return declined("the operands are not matrices, the second of known shape");
  }
  if (!kFloatOrQuantized.contains(a->dtype())) return declined("FULLY_CONNECTED lacks the type");
  if (b->is_constant() && !product->transpose_b && !rw.may_copy(b)) return declined(kSharedWeights);
  const auto transposed = [&](Value* matrix) {
    Dims axes;
    for (int axis = 0; axis < matrix->shape().rank(); ++axis) axes.push_back(axis);
    std::swap(axes[axes.size() - 1], axes[axes.size() - 2]);
    return rw.add(Transpose{}, {matrix, rw.integers(axes)});
  };
  FullyConnected layer;
  layer.keep_num_dims = a->shape().rank() > 2;
  return rw.replace(layer, {product->transpose_a ? transposed(a) : a,
                            product->transpose_b ? b : transposed(b), nullptr});
}

Outcome resolve_split(Rewriter& rw, Op<CustomSplitV> split) {
  std::vector<Value*> inputs = inputs_of(split.node());
  Value*& sizes = inputs[SplitV::kSizes];
  if (sizes->dtype() != DType::kInt32) {
    sizes = rw.add(Cast{sizes->dtype(), DType::kInt32}, {sizes}, {{DType::kInt32, sizes->shape()}});
  }
  return rw.replace(split->as_builtin(), inputs);
}

Outcome resolve_broadcast(Rewriter& rw, Op<CustomBroadcastTo> broadcast) {
  return rw.replace(BroadcastTo{}, inputs_of(broadcast.node()));
}

Outcome resolve_all(Rewriter& rw, Op<All> all) {
  return rw.replace(ReduceAll{{all->keep_dims}}, inputs_of(all.node()));
}

/// For each output of a pool, which tap of its window has the maximum.
Value* best_taps(Rewriter& rw, Value* x, const Window& window) {
  const auto [rows, columns] = window;
  const auto margin_after = [](const WindowAxis& axis) {
    return std::max<int64_t>(axis.position(axis.output - 1, axis.taps - 1) + 1 - axis.input, 0);
  };
  Value* margins = rw.reshape(rw.integers({0, 0, rows.pad_before, margin_after(rows),
                                           columns.pad_before, margin_after(columns), 0, 0}),
                              {4, 2});
  x = rw.add(PadV2{}, {x, margins, rw.scalar(-std::numeric_limits<float>::infinity())});
  constexpr int kBatchAndChannels = 0b1001;
  std::vector<Value*> taps;
  for (int64_t y = 0; y < rows.taps; ++y) {
    for (int64_t column = 0; column < columns.taps; ++column) {
      const Dims end = {0, y + (rows.output - 1) * rows.stride + 1,
                        column + (columns.output - 1) * columns.stride + 1, 0};
      taps.push_back(rw.add(StridedSlice{kBatchAndChannels, kBatchAndChannels},
                            {x, rw.integers({0, y, column, 0}), rw.integers(end),
                             rw.integers({1, rows.stride, columns.stride, 1})}));
    }
  }
  Value* stacked = rw.add(Pack{static_cast<int32_t>(taps.size()), 4}, taps);
  return rw.add(ArgMax{}, {stacked, rw.scalar(4)}, {{DType::kInt32, Shape::unranked()}});
}

/// An index is that of its window's corner, plus the offset of the best tap.
Outcome resolve_pool_with_argmax(Rewriter& rw, Op<MaxPoolWithArgmax> custom) {
  constexpr int64_t kMaxTaps = 1024;
  const Shape& shape = custom.input()->shape();
  if (!is_float32(custom.input())) return declined(kNotFloat);
  if (!shape.has_rank() || !shape.from(custom->include_batch_in_index ? 0 : 1).is_static()) {
    return declined("a size is unknown");
  }
  const Dims dims = (Shape{custom->include_batch_in_index ? shape[0] : 1} + shape.from(1)).dims();
  const MaxPool2D pool = custom->as_pool();
  const Window window = pool.window(dims);
  const auto [rows, columns] = window;
  if (dims.product() > INT32_MAX || rows.taps * columns.taps > kMaxTaps ||
      rows.output * columns.output == 0) {
    return declined("the image or the window is empty or too large");
  }

  std::vector<int32_t> offsets, corners;
  for (int64_t tap = 0; tap < rows.taps * columns.taps; ++tap) {
    offsets.push_back((tap / columns.taps * dims[2] + tap % columns.taps) * dims[3]);
  }
  window.for_each_output(dims[0], [&](int64_t image, int64_t y, int64_t x) {
    const int64_t pixel =
        (image * dims[1] + rows.position(y, 0)) * dims[2] + columns.position(x, 0);
    for (int64_t channel = 0; channel < dims[3]; ++channel) {
      corners.push_back(pixel * dims[3] + channel);
    }
  });
  Value* table = rw.constant(Tensor::of({std::ssize(offsets)}, offsets));
  Value* offset = rw.add(Gather{}, {table, best_taps(rw, custom.input(), window)});
  Value* indices = rw.add(
      Add{},
      {offset, rw.constant(Tensor::of({dims[0], rows.output, columns.output, dims[3]}, corners))});
  if (const DType type = custom.node().output(1)->dtype(); type != DType::kInt32) {
    indices = rw.add(Cast{DType::kInt32, type}, {indices}, {{type, Shape::unranked()}});
  }
  return rw.replace_with({rw.add(pool, {custom.input()}), indices});
}

constexpr Pass kPasses[] = {
    pass<resolve_add>("resolve_customop_add"),
    pass<resolve_batch_matmul>("resolve_customop_batchmatmul"),
    pass<resolve_matmul>("resolve_customop_matmul"),
    pass<resolve_split>("resolve_customop_splitv"),
    pass<resolve_broadcast, resolve_all>("resolve_former_customop"),
    pass<resolve_pool_with_argmax>("resolve_customop_max_pool_with_argmax").in(Phase::kFirst),
};

}  // namespace

std::span<const Pass> custom_operator_passes() { return kPasses; }

}  // namespace oned
