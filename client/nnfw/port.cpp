#include "client/nnfw/port.h"

#include "core/base/alignment.h"
#include "core/ops/copying.h"
#include "core/ops/elements.h"
#include "core/runtime/workspace.h"

namespace oned::nnfw {

TensorType Port::outer_type() const {
  TensorType outer = is_converted() ? TensorType{DType::kFloat32, type.shape} : type;
  if (is_permuted()) outer.shape = {type.shape[0], type.shape[3], type.shape[1], type.shape[2]};
  return outer;
}

size_t Port::outer_bytes() const {
  return byte_size(is_converted() ? DType::kFloat32 : type.dtype, type.elements());
}

void Port::set_outer_shape(const Shape& shape) {
  type.shape = is_channels_first && shape.rank() == 4
                   ? Shape{shape[0], shape[2], shape[3], shape[1]}
                   : shape;
}

void Port::convert(const TensorView& from, const MutableTensorView& to, bool is_inward) const {
  const Dims dims = type.shape.dims();
  const int64_t channels = is_permuted() ? dims[3] : 1;
  const int64_t pixels = is_permuted() ? dims[1] * dims[2] : 1;
  const ElementCopier copy(from, to);
  for (int64_t inner = 0, count = type.elements(); inner < count; ++inner) {
    const int64_t place = inner / channels;
    const int64_t outer = (place / pixels * channels + inner % channels) * pixels + place % pixels;
    const int64_t source = is_inward ? outer : inner, target = is_inward ? inner : outer;
    is_converted() ? set_real(to, target, real_at(from, source)) : copy(source, target);
  }
}

TensorView Port::read() {
  const size_t bytes = type.bytes();
  if (is_omitted()) return {type, {make_room(converted_, bytes), bytes}};
  require(buffer.has_value(), "it has no buffer");
  require(buffer->size() >= outer_bytes(), "it takes ", outer_bytes(),
          " bytes, but its buffer has ", buffer->size());
  const Bytes given = aligned({nullptr, buffer->first(outer_bytes())},
                              element_size(is_converted() ? DType::kFloat32 : type.dtype));
  if (given.data() == buffer->data() && !is_permuted() && !is_converted())
    return {type, given.span()};
  const std::span elements(make_room(converted_, bytes), bytes);
  const TensorType outer = outer_type();
  convert({outer, given.span()}, {type, elements}, /*is_inward=*/true);
  return {type, elements};
}

void Port::export_to(const TensorView& result, std::byte* target) const {
  if (!is_permuted() && !is_converted()) return void(std::ranges::copy(result.span(), target));
  const TensorType outer = outer_type();
  const Buffer staged(outer.bytes());  // `target` may be misaligned.
  convert(result, {outer, staged.as<std::byte>()}, /*is_inward=*/false);
  std::ranges::copy(staged.as<std::byte>(), target);
}

bool Port::write(const TensorView& result) {
  type.shape = result.type().shape;
  if (!buffer || is_omitted()) return true;
  if (buffer->size() < outer_bytes()) return false;
  export_to(result, buffer->data());
  return true;
}

void Port::keep(const TensorView& result) {
  type.shape = result.type().shape;
  export_to(result, make_room(converted_, outer_bytes()));
}

}  // namespace oned::nnfw
