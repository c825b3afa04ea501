#include "core/ops/resize.h"

#include <cstring>
#include <utility>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {

std::optional<Claim> claim_bilinear(const Request& request) {
  const Node& node = request.node;
  const TensorType& input = node.input(0)->type;
  const Dims from = input.shape.dims(), to = node.output()->shape().dims();
  const ResizeBilinear& op = *node.as<ResizeBilinear>();

  std::vector<BlendArgs::Column> columns(to[2]);
  for (int64_t x = 0; x < to[2]; ++x) {
    const auto [left, right, share] = op.source(x, from[2], to[2], input.dtype);
    columns[x] = {left * to[3], right * to[3], share};
  }
  // Bytes are blended as they are stored.
  const int32_t flip = input.dtype == DType::kInt8 ? 0x80 : 0;
  const TensorType& output = node.output()->type;
  const bool rescales = needs_rescaling(input, output);
  const float scale = rescales ? conversion(input, output).scale : 1;
  const double offset =
      rescales ? affine_of(output).zero_point - double{scale} * affine_of(input).zero_point : 0;
  const BlendArgs fixed{.width = to[2],
                        .channels = to[3],
                        .decoding = {flip, static_cast<float>(flip)},
                        .scale = scale,
                        .offset = static_cast<float>(offset),
                        .clamp = clamp_of(Activation::kNone, input)};
  const auto body = [=, type = input.dtype, blend = kernels_for(request.table, input).blend](
                        const Operands& io, Range rows) {
    const int64_t pixel_bytes = to[3] * element_size(type), row_bytes = from[2] * pixel_bytes;
    BlendArgs args = fixed;
    args.columns = columns.data();
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const std::byte* image = io.inputs[0] + row / to[1] * from[1] * row_bytes;
      const auto [top, bottom, share] = op.source(row % to[1], from[1], to[1], type);
      args.top = image + top * row_bytes;
      args.bottom = image + bottom * row_bytes;
      args.bottom_share = share;
      args.out = io.outputs[0] + row * to[2] * pixel_bytes;
      blend(args);
    }
  };
  return Claim{{&node},
               {node.input(0)},
               {},
               over_ranges(kernel_name("bilinear", input, request.table),
                           {to[0] * to[1], 2 * to[2] * to[3]}, body)};
}

std::optional<Claim> claim_nearest(const Request& request) {
  const Node& node = request.node;
  const TensorType& input = node.input(0)->type;
  const Dims from = input.shape.dims(), to = node.output()->shape().dims();
  const ResizeNearestNeighbor& op = *node.as<ResizeNearestNeighbor>();
  const int64_t pixel_bytes = to[3] * element_size(input.dtype), row_bytes = to[2] * pixel_bytes;

  std::vector<int64_t> columns(to[2]);
  for (int64_t x = 0; x < to[2]; ++x) columns[x] = op.source(x, from[2], to[2]) * pixel_bytes;
  const auto body = [=](const Operands& io, Range rows) {
    const std::byte* last = nullptr;
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const int64_t y = row / to[1] * from[1] + op.source(row % to[1], from[1], to[1]);
      const std::byte* source = io.inputs[0] + y * from[2] * pixel_bytes;
      std::byte* out = io.outputs[0] + row * row_bytes;
      if (std::exchange(last, source) == source) {
        std::memcpy(out, out - row_bytes, row_bytes);
        continue;
      }
      for (int64_t x = 0; x < to[2]; ++x)
        std::memcpy(out + x * pixel_bytes, source + columns[x], pixel_bytes);
    }
  };
  return Claim{{&node},
               {node.input(0)},
               {},
               over_ranges(kernel_name("nearest", input, request.table),
                           {to[0] * to[1], row_bytes / 4}, body)};
}

}  // namespace oned::cpu
