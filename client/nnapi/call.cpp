#include "client/nnapi/call.h"

#include "client/nnapi/include/NeuralNetworks.h"
#include "core/ops/registry.h"

namespace oned::nnapi {

void Call::require_count(std::initializer_list<int> allowed) const {
  require(std::ranges::count(allowed, count()) > 0, "it takes ", join(allowed, " or "),
          " inputs, not ", count());
}

const TensorType& Call::declared(size_t output) const {
  require(output < declared_.size(), "it has too few outputs");
  return declared_[output];
}

Value* Call::tensor(int place) const {
  require(place >= 0 && optional(place) != nullptr, "its input ", place, " is missing");
  return inputs_[place];
}

Call::Values Call::tensors(int how_many) const {
  Values values;
  for (int place = 0; place < how_many; ++place) values.push_back(tensor(place));
  return values;
}

TensorView Call::elements(int place) const {
  require(tensor(place)->is_constant(), "its input ", place, " must be a constant");
  return tensor(place)->view();
}

Dims Call::integers(int place) const {
  const TensorView values = elements(place);
  require(!is_float(values.dtype()), "its input ", place, " must be of integers");
  return to_dims(values);
}

int64_t Call::integer(int place) const {
  const Dims values = integers(place);
  require(values.size() == 1, "its input ", place, " must be one integer");
  return values[0];
}

float Call::real(int place) const {
  const TensorView values = elements(place);
  require(values.dtype() == DType::kFloat32 && values.elements() == 1, "its input ", place,
          " must be one float");
  return values.as<float>()[0];
}

Attribute Call::activation(int place) const {
  const int64_t code = integer(place);
  require(0 <= code && code <= ANEURALNETWORKS_FUSED_RELU6, "there is no fused activation ", code);
  return {"fused_activation_function", code};
}

Value* Call::add(std::string_view op, const Values& inputs, const Attributes& attributes) const {
  return add_as({inputs[0]->dtype(), Shape::unranked(), inputs[0]->type.quantization}, op, inputs,
                attributes);
}

Value* Call::add_as(const TensorType& type, std::string_view op, const Values& inputs,
                    const Attributes& attributes) const {
  return builder_.add_node(find_operator(op)->create(attributes), inputs, {type})->output();
}

Call::Values Call::finish(const Values& inputs, const Attributes& attributes) const {
  const Node* node = builder_.add_node(find_operator(name_)->create(attributes), inputs, declared_);
  return {node->outputs().begin(), node->outputs().end()};
}

}  // namespace oned::nnapi
