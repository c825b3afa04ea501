#include "backends/plugin/operator_view.h"

#include <algorithm>

#include "core/ir/verifier.h"

namespace oned::plugin {
namespace {

static_assert(ONED_MAX_RANK == kMaxRank);

oned_tensor view_of(const Value* value) {
  if (value == nullptr) return {};
  const Quantization& q = value->type.quantization;
  oned_tensor tensor{.name = value->name.c_str(),
                     .type = static_cast<int32_t>(value->dtype()),
                     .shape = {value->shape().has_rank() ? value->shape().rank() : -1},
                     .scale_count = q.scale.size(),
                     .scales = q.scale.data(),
                     .zero_points = q.zero_point.data(),
                     .quantized_axis = q.axis,
                     .constant = value->is_constant() ? value->data->data() : nullptr};
  std::ranges::transform(value->shape(), tensor.shape.dims,
                         [](const Dim& dim) { return dim.value_or(-1); });
  return tensor;
}

std::vector<oned_tensor> views_of(std::span<Value* const> values) {
  std::vector<oned_tensor> views(values.size());
  std::ranges::transform(values, views.begin(), view_of);
  return views;
}

std::vector<double> numbers_in(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> std::vector<double> {
        if constexpr (std::is_arithmetic_v<T>) {
          return {static_cast<double>(value)};
        } else if constexpr (std::is_same_v<T, std::string>) {
          return {};
        } else {
          return {value.begin(), value.end()};
        }
      },
      attribute.value);
}

}  // namespace

OperatorView::OperatorView(const Node& node)
    : type_(node.op.name()),
      attributes_(node.op.attributes()),
      inputs_(views_of(node.inputs())),
      outputs_(views_of(node.outputs())) {
  numbers_.reserve(attributes_.size());
  for (const Attribute& attribute : attributes_) {
    const std::vector<double>& numbers = numbers_.emplace_back(numbers_in(attribute));
    const auto* text = std::get_if<std::string>(&attribute.value);
    attribute_views_.push_back(
        {attribute.name.c_str(), numbers.size(), numbers.data(), text ? text->c_str() : nullptr});
  }
  const auto* opaque = node.as<Opaque>();
  const Bytes& data = opaque ? opaque->custom_options : node.encoding.custom_options;
  view_ = {type_.c_str(),           inputs_.size(),  inputs_.data(),
           outputs_.size(),         outputs_.data(), attribute_views_.size(),
           attribute_views_.data(), data.size(),     data.data()};
}

Shape shape_from(const oned_shape& shape) {
  require(0 <= shape.rank && shape.rank <= kMaxRank, "it gives a tensor of rank ", shape.rank);
  const Dims dims(shape.dims, shape.dims + shape.rank);
  require(std::ranges::none_of(dims, [](int64_t size) { return size < 0; }), "it gives the shape ",
          dims);
  return Shape(dims);
}

TensorType type_from(const oned_tensor& tensor) {
  const std::optional<DType> dtype = dtype_from_code(tensor.type);
  require(dtype.has_value(), "it gives the unknown element type ", tensor.type);
  const size_t count = tensor.scale_count;
  require(count == 0 || (tensor.scales && tensor.zero_points),
          "it gives a scale_count, but no scales or zero points");
  TensorType type{*dtype,
                  shape_from(tensor.shape),
                  {{tensor.scales, tensor.scales + count},
                   {tensor.zero_points, tensor.zero_points + count},
                   tensor.quantized_axis}};
  verify(type);
  return type;
}

}  // namespace oned::plugin
