#include <algorithm>
#include <climits>

#include "backends/common/operands.h"
#include "backends/common/reduced_axes.h"
#include "backends/opencl/claims.h"
#include "core/ops/pooling.h"
#include "core/ops/reduction.h"
#include "core/ops/resize.h"

namespace oned::opencl {
namespace {

SlidingAxis narrowed(const WindowAxis& axis) {
  // Kernels look a few outputs past the last.
  constexpr int64_t kMostPast = 16;
  require((axis.output + kMostPast) * axis.stride + axis.extent() + axis.pad_before <= INT_MAX / 2,
          "its window reaches too far");
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  return {narrow(axis.input),  narrow(axis.output),   narrow(axis.taps),
          narrow(axis.stride), narrow(axis.dilation), narrow(axis.pad_before)};
}

/// For pool.cl and bilinear.cl, whose items take some channels of one pixel.
Launch pixel_launch(const ClDevice& device, std::string kernel, PoolArgs args,
                    std::vector<Slot> buffers, int grain) {
  const Sliding& window = args.window;
  const int64_t taps = int64_t{window.rows.taps} * window.columns.taps;
  args.span = channel_span(device, window.channels, grain / taps);
  args.items = window.images * window.rows.output * window.columns.output *
               divide_up(window.channels, args.span);
  return {std::move(kernel), "", bytes_of(args), std::move(buffers), args.items};
}

Claim pool_claim(const Request& request, const Window& window, int64_t images, int64_t channels,
                 Reducer reducer, Activation activation) {
  const Node& node = request.node;
  const auto launches = [=, &node, &device = request.device](int grain) {
    const PoolArgs args{.window = sliding_of(window, images, channels),
                        .reducer = reducer,
                        .source = device.source_of(node.input(0)->type),
                        .target = device.target_of(node.output()->type, activation)};
    return std::vector{pixel_launch(device, "pool", args, {Slot::output(), Slot::input()}, grain)};
  };
  return {{&node}, {node.input(0)}, {}, request.preparing("pool", launches)};
}

bool has_real_operands(const Node& node) {
  const TensorType& input = node.input(0)->type;
  return is_float_or_byte(input) && is_float_or_byte(node.output()->type) && input.elements() > 0;
}

}  // namespace

Sliding sliding_of(const Window& window, int64_t images, int64_t channels) {
  return {static_cast<int>(images), static_cast<int>(channels), narrowed(window.rows),
          narrowed(window.columns)};
}

int channel_span(const ClDevice& device, int64_t channels, int64_t elements) {
  return static_cast<int>(round_up(std::clamp<int64_t>(elements, 1, channels), device.lanes()));
}

std::optional<Claim> claim_pool(const Request& request) {
  const Node& node = request.node;
  const Pool2D* op = node.as<AveragePool2D>();
  const Reducer reducer = op != nullptr ? kMean : kMax;
  if (op == nullptr) op = node.as<MaxPool2D>();
  if (!is_clamp(op->activation) || !has_real_operands(node)) return std::nullopt;
  const Dims dims = node.input(0)->shape().dims();
  return pool_claim(request, op->window(dims), dims[0], dims[3], reducer, op->activation);
}

std::optional<Claim> claim_reduction(const Request& request) {
  const Node& node = request.node;
  if (!node.input(1)->is_constant() || !has_real_operands(node)) return std::nullopt;
  const std::optional<Dims> parts = around_reduced_axes(node);
  if (!parts) return std::nullopt;
  const int64_t outer = (*parts)[0], terms = (*parts)[1], inner = (*parts)[2];
  const Reducer reducer = node.as<Mean>()        ? kMean
                          : node.as<Sum>()       ? kSum
                          : node.as<ReduceMax>() ? kMax
                                                 : kMin;
  if (inner > 1) {
    return pool_claim(request, {.columns = {.input = terms, .taps = terms}}, outer, inner, reducer,
                      Activation::kNone);
  }
  const ClDevice& device = request.device;
  const RowArgs args{.rows = static_cast<int>(outer),
                     .length = static_cast<int>(terms),
                     .function = kReduce,
                     .reducer = reducer,
                     .source = device.source_of(node.input(0)->type),
                     .target = device.target_of(node.output()->type)};
  return Claim{
      {&node}, {node.input(0)}, {}, request.preparing("reduce", [args, &device](int grain) {
        return std::vector{rows_launch(device, args, {Slot::output(), Slot::input()}, grain)};
      })};
}

std::optional<Claim> claim_bilinear(const Request& request) {
  const Node& node = request.node;
  if (!has_real_operands(node)) return std::nullopt;
  const auto recipes = [&node, &device = request.device] {
    const TensorType& input = node.input(0)->type;
    const Dims from = input.shape.dims(), to = node.output()->shape().dims();
    std::vector<Blend> blends;
    for (const int axis : {1, 2}) {
      for (int64_t i = 0; i < to[axis]; ++i) {
        const auto [lower, upper, weight] =
            node.as<ResizeBilinear>()->source(i, from[axis], to[axis], input.dtype);
        blends.push_back({static_cast<int>(lower), static_cast<int>(upper), weight});
      }
    }
    const std::vector buffers = {Slot::output(), Slot::input(),
                                 Slot::constant(device.table(blends))};
    const PoolArgs args{.window = sliding_of({{from[1], to[1]}, {from[2], to[2]}}, to[0], to[3]),
                        .source = device.source_of(input),
                        .target = device.target_of(node.output()->type)};
    return at_work_sizes(device, kernel_name(device, "bilinear", input), [&](int grain) {
      return std::vector{pixel_launch(device, "bilinear", args, buffers, grain)};
    });
  };
  return Claim{{&node}, {node.input(0)}, {}, request.preparing(recipes)};
}

}  // namespace oned::opencl
