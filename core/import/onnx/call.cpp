#include "core/import/onnx/call.h"

#include <algorithm>
#include <utility>

#include "core/import/onnx/scope.h"

namespace oned::onnx {

Call::Call(const SourceNode& node, Values inputs, Scope& scope)
    : opset(node.opset), scope(scope), node_(node), inputs_(std::move(inputs)) {
  const auto first = std::ranges::find_if(
      inputs_, [](const Value* input) { return input && input->dtype() == DType::kFloat32; });
  if (first != inputs_.end()) float_type = declared(first - inputs_.begin());
}

Term Call::operator[](size_t index) const { return {scope.emitter, in(index)}; }

DType Call::declared(size_t index) const {
  return in(index)->dtype() == DType::kFloat32 ? scope.find(node_.inputs[index]).float_type
                                               : in(index)->dtype();
}

Value* Call::widened(Value* result) {
  if (working_type(result->dtype()) == DType::kFloat32) float_type = result->dtype();
  return scope.widened(result).value;
}

Value* Call::in(size_t index) const {
  require(optional(index) != nullptr, "input ", index, " is missing");
  return inputs_[index];
}

std::optional<Dims> Call::constant(size_t index) const {
  const Value* input = optional(index);
  if (input == nullptr) return std::nullopt;
  require(input->is_constant() && is_integer(input->dtype()), "input ", index,
          " must be constant integers");
  return to_dims(input->view());
}

std::optional<Dims> Call::list(std::string_view attribute, size_t index) {
  const std::optional<Dims> older = integers(attribute);
  return older ? older : constant(index);
}

std::optional<Term> Call::vector(std::string_view name, size_t index) {
  Emitter& e = scope.emitter;
  const SourceAttribute* listed = attribute(name);
  if (listed == nullptr && optional(index) == nullptr) return std::nullopt;
  Term wide(e, listed ? e.constant(Tensor::of({std::ssize(listed->integers)}, listed->integers))
                      : in(index));
  if (!wide->shape().has_rank() || rank_of(wide) != 1) wide = wide.reshape({-1});
  const auto elements = e.elements_of(wide);
  const auto is_narrow = [](const Emitter::Element& element) {
    return std::in_range<int32_t>(element.number.value_or(0));
  };
  if (!elements || !std::ranges::all_of(*elements, is_narrow))
    wide = wide.at_least(-INT32_MAX).at_most(INT32_MAX);
  return wide.as(DType::kInt32);
}

int Call::choice(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string word = text(name, std::string(*words.begin()));
  const auto* found = std::ranges::find(words, word);
  require(found != words.end(), "attribute ", name, " = ", word, " is not supported");
  return static_cast<int>(found - words.begin());
}

const SourceGraph& Call::graph(std::string_view name) {
  const SourceAttribute* found = attribute(name);
  require(found && found->graph, "attribute ", name, " is missing");
  return *found->graph;
}

const SourceAttribute* Call::attribute(std::string_view name) {
  const auto found = node_.attributes.find(name);
  return found == node_.attributes.end() ? nullptr : *read_.insert(&found->second).first;
}

template <class T>
static T only_one(const std::vector<T>& values, std::string_view name) {
  require(values.size() == 1, "attribute ", name, " has a value of the wrong kind");
  return values[0];
}

int64_t Call::integer(std::string_view name, int64_t otherwise) {
  return attribute(name) != nullptr ? integer(name) : otherwise;
}

int64_t Call::integer(std::string_view name) {
  require(attribute(name) != nullptr, "attribute ", name, " is missing");
  return only_one(attribute(name)->integers, name);
}

float Call::real(std::string_view name, float otherwise) {
  return attribute(name) != nullptr ? only_one(attribute(name)->reals, name) : otherwise;
}

std::string Call::text(std::string_view name, const std::string& otherwise) {
  return attribute(name) != nullptr ? only_one(attribute(name)->texts, name) : otherwise;
}

std::optional<Dims> Call::integers(std::string_view name) {
  const SourceAttribute* found = attribute(name);
  if (found == nullptr) return std::nullopt;
  return Dims(found->integers.begin(), found->integers.end());
}

void Call::only(std::string_view name, int64_t value) {
  require(integer(name, value) == value, "attribute ", name, " = ", integer(name, value),
          " is not supported");
}

void Call::require_all_attributes_read() const {
  for (const auto& [name, attribute] : node_.attributes) {
    // The first operator set's hint for working in place.
    require(read_.contains(&attribute) || name == "consumed_inputs", "attribute ", name,
            " is not supported");
  }
}

}  // namespace oned::onnx
