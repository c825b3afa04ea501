#pragma once

#include <optional>

#include "core/ir/tensor.h"

namespace oned::nnfw {

/// An input or an output, between the model's form of it and the caller's.
class Port {
 public:
  explicit Port(TensorType declared) : type(std::move(declared)) {}

  /// As the caller has it.
  TensorType outer_type() const;
  void set_outer_shape(const Shape& shape);
  bool is_omitted() const { return buffer && buffer->data() == nullptr; }

  /// The caller's elements in the model's form. They last until the next call.
  TensorView read();
  /// Takes on the result's shape. False, with nothing written, if the buffer is too small.
  bool write(const TensorView& result);
  /// The same, but to memory of its own.
  void keep(const TensorView& result);
  const std::byte* kept() const { return converted_.data(); }

  /// As the model has it, with the shape of the next run or the last.
  TensorType type;
  bool is_channels_first = false;
  bool is_float = false;
  std::optional<std::span<std::byte>> buffer;

 private:
  bool is_permuted() const { return is_channels_first && type.shape.rank() == 4; }
  bool is_converted() const { return is_float && type.is_quantized(); }
  size_t outer_bytes() const;
  void convert(const TensorView& from, const MutableTensorView& to, bool is_inward) const;
  void export_to(const TensorView& result, std::byte* target) const;

  Buffer converted_;
};

}  // namespace oned::nnfw
