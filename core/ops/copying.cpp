#include "core/ops/copying.h"

#include <algorithm>
#include <cstring>

#include "core/ops/integer_math.h"
#include "core/ops/strided_offset.h"

namespace oned {
namespace {

/// Calls `visit(offset, position, count)` for each run of the box that is consecutive in memory.
template <class Visit>
void for_each_run(const StridedBox& box, const Visit& visit) {
  int leading = box.dims.size();
  int64_t run = 1;
  while (leading > 0 && box.strides[leading - 1] == run) run *= box.dims[--leading];
  StridedOffset offset(box.dims.first(leading), box.strides, box.start);
  for (int64_t position = 0, count = box.dims.product(); position < count; position += run) {
    visit(offset.next(), position, run);
  }
}

}  // namespace

bool same_scale(const TensorType& a, const TensorType& b) {
  return !a.is_quantized() || !b.is_quantized() || a.quantization == b.quantization;
}

bool needs_rescaling(const TensorType& from, const TensorType& to) {
  const auto has_one_scale = [](const TensorType& type) {
    return is_narrow_integer(type.dtype) && type.quantization.scale.size() == 1;
  };
  return has_one_scale(from) && has_one_scale(to) && to.quantization.scale[0] > 0 &&
         !same_scale(from, to);
}

void ElementCopier::operator()(int64_t source, int64_t target, int64_t count) const {
  if (size_ > 0 && !rescales_) {
    if (count == 0) return;
    std::memmove(to_.bytes() + target * size_, from_.bytes() + source * size_, count * size_);
    return;
  }
  const auto [min, max] = integer_range(to_.dtype());
  for (int64_t i = 0; i < count; ++i) {
    int64_t value = integer_at(from_, source + i);
    if (rescales_) value = std::clamp(rescale(value, from_.affine(), to_.affine()), min, max);
    set_number(to_, target + i, value);
  }
}

void read_box(const ElementCopier& copy, const StridedBox& box) { for_each_run(box, copy); }

void write_box(const ElementCopier& copy, const StridedBox& box) {
  for_each_run(box, [&](int64_t target, int64_t source, int64_t n) { copy(source, target, n); });
}

void fill_with(const MutableTensorView& tensor, const TensorView& value) {
  const int64_t count = tensor.elements(), size = tensor.element_size();
  // What is no whole byte cannot be copied as bytes.
  const int64_t first = size > 0 ? std::min<int64_t>(count, 1) : count;
  read_box(ElementCopier(value, tensor), {{first}, {0}});
  for (int64_t done = first; done < count; done *= 2)
    std::memcpy(tensor.bytes() + done * size, tensor.bytes(), std::min(done, count - done) * size);
}

void fill_with_zero(const MutableTensorView& tensor) {
  clear_bytes(tensor);
  const int32_t zero = tensor.type().is_quantized() ? tensor.affine().zero_point : 0;
  if (zero == 0) return;
  const auto [min, max] = integer_range(tensor.dtype());
  for (int64_t i = 0, count = tensor.elements(); i < count; ++i) {
    set_number(tensor, i, std::clamp<int64_t>(zero, min, max));
  }
}

void clear_bytes(const MutableTensorView& tensor) {
  std::ranges::fill(tensor.span(), std::byte{0});
}

}  // namespace oned
