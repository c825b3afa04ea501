#include "core/evaluate/comparison.h"

#include <cmath>
#include <limits>
#include <map>
#include <unordered_set>

#include "core/ops/elements.h"

namespace oned {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Difference kIncomparable = {kInfinity, kInfinity, kInfinity, 0};

bool holds_numbers(DType type) {
  return (kFloatTypes | kIntegerTypes).contains(type) || type == DType::kBool;
}

double real_number(const Tensor& tensor, int64_t index) {
  return tensor.type.is_quantized() ? real_at(tensor.view(), index)
                                    : number_at(tensor.view(), index);
}

/// Complex numbers as pairs of reals.
Tensor as_reals(const Tensor& tensor) {
  if (tensor.type.dtype != DType::kComplex64) return tensor;
  return {{DType::kFloat32, {2 * tensor.type.elements()}}, tensor.data};
}

bool are_identical(const Tensor& a, const Tensor& b) {
  if (a.type.dtype != b.type.dtype) return false;
  if (a.type.dtype != DType::kString) return a.data == b.data;
  return std::ranges::equal(a.data.as<std::string_view>(), b.data.as<std::string_view>());
}

Difference between_numbers(const Tensor& expected, const Tensor& actual) {
  Difference result;
  double magnitude = 0, dot = 0, expected_squares = 0, actual_squares = 0;
  const int64_t count = expected.type.elements();
  for (int64_t i = 0; i < count; ++i) {
    const double want = real_number(expected, i), got = real_number(actual, i);
    if (!std::isfinite(want) || !std::isfinite(got)) {
      if (want == got || (std::isnan(want) && std::isnan(got))) continue;
      return kIncomparable;
    }
    result.max_error = std::max(result.max_error, std::abs(got - want));
    result.mean_error += std::abs(got - want) / static_cast<double>(count);
    magnitude = std::max(magnitude, std::abs(want));
    dot += want * got;
    expected_squares += want * want;
    actual_squares += got * got;
  }
  if (result.max_error == 0) return result;
  const bool is_real = is_float(expected.type.dtype) || expected.type.is_quantized();
  result.relative = is_real && magnitude > 0 ? result.max_error / magnitude : 1;
  result.cosine = dot == 0 ? 0 : dot / std::sqrt(expected_squares * actual_squares);
  return result;
}

/// By name, with null for a name that several have.
std::map<std::string_view, const Tensor*> by_name(const Trace& trace) {
  std::map<std::string_view, const Tensor*> tensors;
  for (const auto& [value, tensor] : trace.entries()) {
    if (!tensors.emplace(value->name, &tensor).second) tensors[value->name] = nullptr;
  }
  return tensors;
}

}  // namespace

Difference Difference::between(const Tensor& expected, const Tensor& actual) {
  if (!expected.type.shape.same_as(actual.type.shape)) return kIncomparable;
  const Tensor want = as_reals(expected), got = as_reals(actual);
  if (holds_numbers(want.type.dtype) && holds_numbers(got.type.dtype) &&
      want.type.shape.same_as(got.type.shape)) {
    return between_numbers(want, got);
  }
  return are_identical(expected, actual) ? Difference() : kIncomparable;
}

double Difference::worst(const std::vector<Tensor>& expected, const std::vector<Tensor>& actual) {
  if (expected.size() != actual.size()) return kInfinity;
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    worst = std::max(worst, between(expected[i], actual[i]).relative);
  }
  return worst;
}

Trace::Trace(const Model& model, const Probe& probe, const Runner& runner) {
  std::unordered_set<const Value*> seen;
  runner.run(model, probe, [&](const Value& value, const TensorView& elements) {
    if (seen.insert(&value).second) entries_.push_back({&value, Tensor::copy_of(elements)});
  });
}

const Tensor* Trace::find(const Value* value) const {
  const auto found = std::ranges::find(entries_, value, &Entry::value);
  return found == entries_.end() ? nullptr : &found->tensor;
}

std::optional<Parting> first_parting(const Trace& expected, const Trace& actual, double tolerance) {
  auto ours = by_name(expected), theirs = by_name(actual);
  for (const auto& [value, tensor] : expected.entries()) {
    const Tensor* partner = theirs[value->name];
    if (!ours[value->name] || !partner || !partner->type.shape.same_as(tensor.type.shape)) continue;
    const Difference difference = Difference::between(tensor, *partner);
    if (difference.relative > tolerance) return Parting{value, difference};
  }
  return std::nullopt;
}

std::string writer_of(const Value& value) {
  const Node* node = value.producer();
  return concat(node ? node->op.name() : "input", " '", value.name, "'");
}

}  // namespace oned
