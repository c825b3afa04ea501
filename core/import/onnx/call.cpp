#include "core/import/onnx/call.h"

#include <algorithm>

namespace oned::onnx {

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
