#include "core/import/tensorflow/call.h"

#include <cctype>

namespace oned::tensorflow {
namespace {

template <class T>
T only_one(const std::vector<T>& values, std::string_view name, std::optional<T> otherwise) {
  require(values.size() == 1 || (values.empty() && otherwise), "attribute ", name,
          " is missing, or not one value");
  return values.empty() ? *otherwise : values[0];
}

/// Types and counts follow from the inputs. The others steer TensorFlow's own execution.
bool cannot_change_results(std::string_view name) {
  constexpr std::string_view kHints[] = {"allowed_devices",
                                         "clear_after_read",
                                         "container",
                                         "debug_name",
                                         "dtype",
                                         "element_dtype",
                                         "grad_a",
                                         "grad_b",
                                         "grad_x",
                                         "grad_y",
                                         "identical_element_shapes",
                                         "incompatible_shape_error",
                                         "index_type",
                                         "message",
                                         "shape_type",
                                         "shared_name",
                                         "tensor_array_name",
                                         "use_cudnn_on_gpu",
                                         "use_node_name_sharing",
                                         "validate_indices",
                                         "validate_shape",
                                         "a_is_sparse",
                                         "b_is_sparse",
                                         "experimental_is_anonymous"};
  return name.empty() || name[0] == '_' || std::isupper(name[0] & 0xff) != 0 ||
         std::ranges::count(kHints, name) > 0;
}

}  // namespace

const Object& Call::object(int index) const {
  require(0 <= index && index < count(), "input ", index, " is missing");
  return inputs_[index];
}

Value* Call::in(int index) const {
  require(object(index).is_tensor(), "input ", index, " is a list or a resource, not a tensor");
  return inputs_[index].parts[0];
}

Values Call::tensors(int first, int end) const {
  Values values = {in(first)};
  for (int i = first + 1; i < std::min(end, count()); ++i) values.push_back(in(i));
  return values;
}

Dims Call::constant(int index) const {
  require(in(index)->is_constant() && is_integer(in(index)->dtype()), "input ", index,
          " must be constant; --input_shapes may make it so");
  return to_dims(in(index)->view());
}

int64_t Call::constant_integer(int index) const {
  require(constant(index).size() == 1, "input ", index, " must be one number");
  return constant(index)[0];
}

const SourceAttribute& Call::attribute(std::string_view name) {
  return **read_.insert(&node.attribute(name)).first;
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> otherwise) {
  return only_one(attribute(name).integers, name, otherwise);
}

float Call::real(std::string_view name, std::optional<float> otherwise) {
  return only_one(attribute(name).reals, name, otherwise);
}

std::string Call::text(std::string_view name, std::optional<std::string> otherwise) {
  return only_one(attribute(name).texts, name, std::move(otherwise));
}

Dims Call::integers(std::string_view name) {
  return {attribute(name).integers.begin(), attribute(name).integers.end()};
}

DType Call::dtype(std::string_view name, std::optional<DType> otherwise) {
  return otherwise && attribute(name).integers.empty() ? *otherwise : dtype_of(integer(name));
}

Shape Call::shape(std::string_view name) {
  const Shape shape = only_one(attribute(name).shapes, name, {Shape::unranked()});
  require(shape.rank() < kMaxRank, "attribute ", name, " has too many axes");
  return shape;
}

bool Call::has_channels_first() {
  const std::string format = text("data_format", "NHWC");
  if (format == "NHWC" || format == "NDHWC") return false;
  require(format == "NCHW" || format == "NCDHW", "data_format ", format, " is not supported");
  return true;
}

void Call::require_all_attributes_read() const {
  for (const auto& [name, attribute] : node.attributes) {
    require(read_.contains(&attribute) || cannot_change_results(name), "attribute ", name,
            " is not supported");
  }
}

const std::vector<Lowering>& all_lowerings() {
  static const std::vector<Lowering> kAll = [] {
    std::vector<Lowering> all;
    for (const auto family :
         {control_lowerings, elementwise_lowerings, image_lowerings, indexing_lowerings,
          list_lowerings, quantization_lowerings, reduction_lowerings, shape_lowerings,
          state_lowerings, window_lowerings}) {
      all.insert(all.end(), family().begin(), family().end());
    }
    std::ranges::sort(all, {}, &Lowering::type);
    return all;
  }();
  return kAll;
}

const Lowering* find_lowering(std::string_view type) {
  const auto found = std::ranges::lower_bound(all_lowerings(), type, {}, &Lowering::type);
  return found != all_lowerings().end() && found->type == type ? &*found : nullptr;
}

bool is_control(const Lowering& lowering) {
  return std::ranges::count(control_lowerings(), lowering.lower, &Lowering::lower) > 0;
}

Results same_in_circle(Call& c, Emitter& e) { return e.emit(c.target, c.tensors()); }

Values emit_typed(Emitter& e, std::string_view op, const Values& inputs,
                  const Attributes& attributes, const std::vector<DType>& types) {
  std::vector<TensorType> declared;
  declared.reserve(types.size());
  for (const DType type : types) declared.push_back({type, Shape::unranked()});
  return e.emit_many(op, inputs, attributes, std::move(declared));
}

Term narrowed(Emitter& e, Value* integers) {
  const Term x(e, integers);
  require(is_integer(x->dtype()), "an operand is ", x->dtype(), ", but must hold integers");
  const bool saturates = x->is_constant() && x->dtype() == DType::kInt64;
  return (saturates ? x.at_least(-INT32_MAX).at_most(INT32_MAX) : x).as(DType::kInt32);
}

Shape listed_shape(Emitter& e, const Value* sizes) {
  const auto elements = e.elements_of(sizes);
  const int64_t rank = sizes->shape().elements().value_or(-1);
  require(rank <= kMaxRank, "rank ", rank, " is past the limit of ", kMaxRank);
  if (!elements) return rank < 0 ? Shape::unranked() : Shape::unknown(static_cast<int>(rank));
  Shape shape;
  for (const auto& [number, size] : *elements)
    shape.push_back(number.value_or(-1) >= 0 ? Dim(*number) : size);
  return shape;
}

Term known_as(Emitter& e, Value* tensor, const Shape& shape) {
  tensor->type.shape = unify(tensor->shape(), shape);
  return {e, tensor};
}

Term filled(Emitter& e, Value* sizes, Value* value) {
  sizes = narrowed(e, sizes);
  return known_as(e, e.emit("FILL", {sizes, value}), listed_shape(e, sizes));
}

Value* to_channels_last(Call& c, Emitter& e, Value* x, int rank) {
  x = e.with_rank(x, rank);
  if (!c.has_channels_first()) return x;
  return e.transpose(x, rank == 4 ? Dims{0, 2, 3, 1} : Dims{0, 2, 3, 4, 1});
}

Value* to_data_format(Call& c, Emitter& e, Value* y) {
  if (!c.has_channels_first()) return y;
  return e.transpose(y, rank_of(y) == 4 ? Dims{0, 3, 1, 2} : Dims{0, 4, 1, 2, 3});
}

}  // namespace oned::tensorflow
