#include "core/quantize/judge.h"

#include "core/ops/conversion.h"
#include "core/ops/elements.h"
#include "core/ops/integer_math.h"
#include "core/quantize/extremes.h"

namespace oned {
namespace {

constexpr Deviation kFarthest = {INFINITY, INFINITY, INFINITY, INFINITY, 0, 1, 0, 0};

/// Of equal elements, the earlier counts as the larger.
std::vector<size_t> largest(std::span<const float> elements, size_t count) {
  std::vector<size_t> places;
  for (size_t i = 0; i < elements.size(); ++i) {
    if (places.size() == count && elements[i] <= elements[places.back()]) continue;
    if (places.size() == count) places.pop_back();
    const auto is_below = [&](size_t place) { return elements[place] < elements[i]; };
    places.insert(std::ranges::find_if(places, is_below), i);
  }
  return places;
}

double top_match(std::span<const float> expected, std::span<const float> actual, size_t count) {
  const std::vector<size_t> wanted = largest(expected, count), found = largest(actual, count);
  const auto matches =
      std::ranges::count_if(wanted, [&](size_t it) { return std::ranges::count(found, it) > 0; });
  return static_cast<double>(matches) / static_cast<double>(wanted.size());
}

}  // namespace

Deviation Deviation::between(std::span<const float> expected, std::span<const float> actual) {
  if (expected.size() != actual.size()) return kFarthest;
  if (expected.empty()) return {};
  Deviation result;
  double peak = 0, dot = 0, expected_squares = 0, actual_squares = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double want = expected[i], got = actual[i], error = std::abs(want - got);
    if (std::isinf(want) && want == got) continue;
    result.mae += error;
    result.mape += error > 0 ? 100 * error / std::abs(want) : 0;
    result.mse += error * error;
    peak = std::max(peak, error);
    dot += want * got;
    expected_squares += want * want;
    actual_squares += got * got;
  }
  if (!std::isfinite(result.mse)) return kFarthest;
  if (result.mse == 0) return {};
  result.relative = std::min(std::sqrt(result.mse / expected_squares), 1.0);
  result.cosine = dot == 0 ? 0 : dot / std::sqrt(expected_squares * actual_squares);
  for (double* sum : {&result.mae, &result.mape, &result.mse}) {
    *sum /= static_cast<double>(expected.size());
  }
  const auto [min, max] = extremes(expected);
  result.mpeir = peak / (max > min ? double{max} - min : 1);
  result.top1_match = top_match(expected, actual, 1);
  result.top5_match = top_match(expected, actual, 5);
  return result;
}

double mean_of(std::span<const Deviation> samples, double Deviation::* metric) {
  double sum = 0;
  for (const Deviation& sample : samples) sum += sample.*metric;
  return sum / static_cast<double>(samples.size());
}

double mean_of(const Deviations& outputs, double Deviation::* metric) {
  double sum = 0;
  for (const std::vector<Deviation>& output : outputs) sum += mean_of(output, metric);
  return sum / static_cast<double>(std::max<size_t>(outputs.size(), 1));
}

std::vector<float> reals_of(const TensorView& tensor) {
  if (tensor.dtype() == DType::kFloat32)
    return {tensor.as<float>().begin(), tensor.as<float>().end()};
  const DType type = tensor.dtype();
  if (!is_float(type) && !is_integer(type) && type != DType::kBool) return {};
  std::vector<float> reals(tensor.elements());
  const Quantization& quantization = tensor.type().quantization;
  if (is_narrow_integer(tensor.dtype()) && !quantization.is_per_channel()) {
    visit_narrow_integer(tensor.dtype(), [&, affine = quantization.affine()]<class T>(T) {
      std::ranges::transform(tensor.as<T>(), reals.begin(),
                             [&](T q) { return dequantize(q, affine); });
    });
    return reals;
  }
  for (int64_t i = 0; i < std::ssize(reals); ++i) {
    reals[i] = tensor.type().is_quantized() ? real_at(tensor, i)
                                            : static_cast<float>(number_at(tensor, i));
  }
  return reals;
}

Model with_float_ports(const Model& model) {
  Model copy = model.clone();
  Graph& graph = copy.main();
  const auto add_port = [&](const Value* inner) {
    return graph.add_value({inner->name, {DType::kFloat32, inner->shape()}});
  };
  Node* first = graph.nodes().empty() ? nullptr : graph.node_list().front();
  for (int i = 0; i < std::ssize(graph.inputs()); ++i) {
    Value* inner = graph.inputs()[i];
    if (!inner->type.is_quantized()) continue;
    Value* port = add_port(inner);
    graph.set_input(i, port);
    graph.add_node(Quantize{}, std::span(&port, 1), std::span(&inner, 1), first);
  }
  for (int i = 0; i < std::ssize(graph.outputs()); ++i) {
    Value* inner = graph.outputs()[i];
    if (!inner->type.is_quantized()) continue;
    Value* port = add_port(inner);
    graph.add_node(Dequantize{}, std::span(&inner, 1), std::span(&port, 1));
    graph.set_use({nullptr, i}, port);
  }
  return copy;
}

Judge::Judge(const Model& floats, Samples samples, Bench bench)
    : samples_(std::move(samples)),
      bench_(std::move(bench)),
      expected_(outputs_of(floats, samples_, bench_)) {}

SampleOutputs Judge::run(const Model& model) const {
  return outputs_of(with_float_ports(model), samples_, bench_);
}

Deviations Judge::compare(const SampleOutputs& actual) const {
  Deviations outputs(expected_.front().size());
  for (size_t sample = 0; sample < expected_.size(); ++sample) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].push_back(Deviation::between(reals_of(expected_[sample][i].view()),
                                              reals_of(actual[sample][i].view())));
    }
  }
  return outputs;
}

}  // namespace oned
