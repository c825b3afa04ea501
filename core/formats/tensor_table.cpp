#include "core/formats/tensor_table.h"

#include "proto/models/circle_generated.h"

namespace oned {
namespace {

Shape read_shape(const circle::Tensor& tensor) {
  const std::vector<int32_t> sizes = flat::values(tensor.shape());
  std::vector<int32_t> signature = flat::values(tensor.shape_signature());
  // Some converters mark an unknown rank with the signature [-1].
  if (sizes.empty()) return tensor.has_rank() ? Shape() : Shape::unranked();
  // Nothing ever resizes a variable.
  if (signature.empty() || tensor.is_variable()) signature = sizes;
  require(signature.size() == sizes.size(), "its shape has ", sizes.size(),
          " axes, but its shape signature has ", signature.size());
  Shape shape;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    require(sizes[axis] >= -1, "axis ", axis, " has size ", sizes[axis]);
    shape.push_back(signature[axis] < 0 || sizes[axis] < 0 ? Dim::unknown() : Dim(sizes[axis]));
  }
  return shape;
}

Quantization read_quantization(const circle::QuantizationParameters* table, int rank) {
  if (table == nullptr) return {};
  require(table->details_type() == circle::QuantizationDetails::NONE,
          "blockwise and custom quantization are not supported");
  Quantization q{.scale = flat::values(table->scale()),
                 .min = flat::values(table->min()),
                 .max = flat::values(table->max())};
  if (q.empty()) return q;
  q.zero_point = flat::values(table->zero_point());
  if (q.zero_point.size() <= 1) {  // Converters store equal zero points once, or not at all.
    q.zero_point.assign(q.scale.size(), q.zero_point.empty() ? 0 : int64_t{q.zero_point[0]});
  }
  q.axis = rank == 1 ? 0 : table->quantized_dimension();  // Real biases carry their weights' axis.
  return q;
}

std::vector<int32_t> read_sparse_indices(circle::SparseIndexVector type, const void* table) {
  const auto widened = [](const auto* vector) {
    const auto values = flat::values(vector->values());
    return std::vector<int32_t>(values.begin(), values.end());
  };
  if (table == nullptr) return {};
  switch (type) {
    case circle::SparseIndexVector::NONE:
      return {};
    case circle::SparseIndexVector::Int32Vector:
      return widened(static_cast<const circle::Int32Vector*>(table));
    case circle::SparseIndexVector::Uint16Vector:
      return widened(static_cast<const circle::Uint16Vector*>(table));
    case circle::SparseIndexVector::Uint8Vector:
      return widened(static_cast<const circle::Uint8Vector*>(table));
  }
  fail("its sparse indices are of an unknown type");
}

std::shared_ptr<const Sparsity> read_sparsity(const circle::SparsityParameters* table) {
  if (table == nullptr) return nullptr;
  Sparsity sparsity{flat::values(table->traversal_order()), flat::values(table->block_map())};
  for (const circle::DimensionMetadata* level : flat::tables(table->dim_metadata())) {
    sparsity.levels.push_back(
        {level->format() != circle::DimensionType::DENSE, level->dense_size(),
         read_sparse_indices(level->array_segments_type(), level->array_segments()),
         read_sparse_indices(level->array_indices_type(), level->array_indices())});
  }
  return std::make_shared<const Sparsity>(std::move(sparsity));
}

/// Where circle has `compression_type`, TFLite has the wider `external_buffer`.
void require_plain_storage(const circle::Tensor& tensor, ModelFormat format, const Bytes& file) {
  if (format == ModelFormat::kCircle) {
    return require(tensor.compression_type() == circle::CompressionType::NONE,
                   "compressed elements are not supported");
  }
  constexpr auto kSlot = circle::Tensor::VT_COMPRESSION_TYPE;
  const flat::Table& slots = flat::slots(tensor);
  require(slots.VerifyField<uint32_t>(flat::verifier_of(file), kSlot, sizeof(uint32_t)),
          "the file is truncated or corrupt");
  require(slots.GetField<uint32_t>(kSlot, 0) == 0, "elements in another file are not supported");
}

flat::Offset<circle::QuantizationParameters> write_quantization(flat::Builder& builder,
                                                                const Quantization& q, int rank) {
  if (q.empty() && q.min.empty() && q.max.empty()) return {};
  const auto min = flat::vector_if_any(builder, q.min);
  const auto max = flat::vector_if_any(builder, q.max);
  const auto scale = flat::vector_if_any(builder, q.scale);
  const auto zero_point = flat::vector_if_any(builder, q.zero_point);
  return circle::CreateQuantizationParameters(builder, min, max, scale, zero_point,
                                              circle::QuantizationDetails::NONE, {},
                                              q.empty() || rank == 1 ? 0 : q.axis);
}

/// In the narrowest type that holds them.
std::pair<circle::SparseIndexVector, flat::Offset<void>> write_sparse_indices(
    flat::Builder& builder, const std::vector<int32_t>& indices) {
  if (indices.empty()) return {};
  const auto [min, max] = std::ranges::minmax(indices);
  if (min >= 0 && std::in_range<uint8_t>(max)) {
    const std::vector<uint8_t> narrow(indices.begin(), indices.end());
    return {circle::SparseIndexVector::Uint8Vector,
            circle::CreateUint8VectorDirect(builder, &narrow).Union()};
  }
  if (min >= 0 && std::in_range<uint16_t>(max)) {
    const std::vector<uint16_t> narrow(indices.begin(), indices.end());
    return {circle::SparseIndexVector::Uint16Vector,
            circle::CreateUint16VectorDirect(builder, &narrow).Union()};
  }
  return {circle::SparseIndexVector::Int32Vector,
          circle::CreateInt32VectorDirect(builder, &indices).Union()};
}

flat::Offset<circle::SparsityParameters> write_sparsity(flat::Builder& builder,
                                                        const Sparsity* sparsity) {
  if (sparsity == nullptr) return {};
  std::vector<flat::Offset<circle::DimensionMetadata>> levels;
  for (const Sparsity::Level& level : sparsity->levels) {
    const auto [segments_type, segments] = write_sparse_indices(builder, level.segments);
    const auto [indices_type, indices] = write_sparse_indices(builder, level.indices);
    levels.push_back(circle::CreateDimensionMetadata(
        builder,
        level.compressed ? circle::DimensionType::SPARSE_CSR : circle::DimensionType::DENSE,
        level.dense_size, segments_type, segments, indices_type, indices));
  }
  return circle::CreateSparsityParametersDirect(builder, &sparsity->traversal_order,
                                                &sparsity->block_map, &levels);
}

std::vector<int32_t> sizes_of(const Shape& shape, int32_t for_unknown) {
  std::vector<int32_t> sizes;
  for (const Dim& dim : shape) sizes.push_back(static_cast<int32_t>(dim.value_or(for_unknown)));
  return sizes;
}

}  // namespace

ValueInfo read_tensor(const circle::Tensor& tensor, ModelFormat format, const Bytes& file) {
  require_plain_storage(tensor, format, file);
  ValueInfo value{
      .name = flat::text(tensor.name()),
      .type = {dtype_in(format, static_cast<int64_t>(tensor.type())), read_shape(tensor)},
      .sparsity = read_sparsity(tensor.sparsity()),
      .is_variable = tensor.is_variable()};
  value.type.quantization = read_quantization(tensor.quantization(), value.type.shape.rank());
  return value;
}

flat::Offset<circle::Tensor> write_tensor(flat::Builder& builder, const ValueInfo& value,
                                          ModelFormat format, uint32_t buffer) {
  const Shape& shape = value.type.shape;
  const auto name = builder.CreateString(value.name);
  const auto sizes = builder.CreateVector(sizes_of(shape, 1));
  const auto signature = flat::vector_if_any(
      builder, shape.is_static() ? std::vector<int32_t>() : sizes_of(shape, -1));
  const auto quantization = write_quantization(builder, value.type.quantization, shape.rank());
  const auto sparsity = write_sparsity(builder, value.sparsity.get());

  circle::TensorBuilder table(builder);
  table.add_name(name);
  table.add_shape(sizes);
  table.add_shape_signature(signature);
  table.add_quantization(quantization);
  table.add_sparsity(sparsity);
  table.add_buffer(buffer);
  table.add_type(static_cast<circle::TensorType>(dtype_code(format, value.type.dtype)));
  table.add_is_variable(value.is_variable);
  // Stored even when false, so that the reader knows that this writer tells ranks.
  builder.AddElement<uint8_t>(circle::Tensor::VT_HAS_RANK, shape.has_rank());
  return table.Finish();
}

}  // namespace oned
