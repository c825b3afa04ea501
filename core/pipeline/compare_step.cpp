#include "core/pipeline/compare_step.h"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/evaluate/comparison.h"
#include "core/ops/elements.h"
#include "core/options/spelling.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/package_annotations.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

/// Above what another order of float sums does to a tensor.
constexpr double kRounding = 1e-4;

/// A model on a backend.
struct Side {
  Model model;
  Runner runner;
  Probe probe;
};

/// For each of `ours`, its place among `theirs`: by name if they have the same names, else in
/// order.
std::vector<size_t> pair_ports(std::span<Value* const> ours, std::span<Value* const> theirs,
                               std::string_view what) {
  require(ours.size() == theirs.size(), "the models' ", what, " do not pair up: one has ",
          describe(ours), ", and the other ", describe(theirs));
  std::vector<size_t> in_order(ours.size()), by_name;
  std::iota(in_order.begin(), in_order.end(), 0);
  for (const Value* port : ours) {
    by_name.push_back(std::ranges::find(theirs, port->name, &Value::name) - theirs.begin());
  }
  return std::ranges::is_permutation(by_name, in_order) ? by_name : in_order;
}

/// The same real numbers, as a port that is quantized otherwise takes them.
Tensor for_port(const Tensor& given, const Value& source, const Value& port) {
  const TensorType from{given.type.dtype, given.type.shape, source.type.quantization};
  const TensorType to{port.dtype(), given.type.shape, port.type.quantization};
  const auto is_real = [](const TensorType& it) { return is_float(it.dtype) || it.is_quantized(); };
  const bool is_same = from.dtype == to.dtype && from.quantization == to.quantization;
  require(!to.shape.conflicts_with(port.shape()) && (is_same || (is_real(from) && is_real(to))),
          "input ", describe(source), " of one model does not fit ", describe(port),
          " of the other");
  if (is_same) return given;
  Buffer elements(to.bytes());
  for (int64_t i = 0, count = to.elements(); i < count; ++i) {
    set_real({to, elements.as<std::byte>()}, i, real_at({from, given.data.span()}, i));
  }
  return {to, std::move(elements).freeze()};
}

std::array<Side, 2> load_sides(const Step& step, const Backends& backends, Reporter& reporter) {
  const std::vector<std::string> names = comma_list(step.options.text("backends"));
  const bool has_two_models = !input_files(step, "other").empty();
  if (names.size() > 2 || names.size() < (has_two_models ? 1 : 2)) {
    fail_as(ErrorKind::kUsage, "give two models, or two backends as in --backends reference,cpu");
  }
  Model first = load_model(input_file(step, "model"), reporter);
  Model second = has_two_models ? load_model(input_file(step, "other"), reporter) : first.clone();
  return {Side{std::move(first), {backends.preferring(names.front()), step.threads}},
          Side{std::move(second), {backends.preferring(names.back()), step.threads}}};
}

/// A package is often held against the model that it was made of, which records no preprocessing.
const InputFile& source_of_preprocessing(const Step& step) {
  const InputFile& model = input_file(step, "model");
  const std::span<const InputFile> other = input_files(step, "other");
  return other.empty() || !recorded_annotations(model).preprocessing.empty() ? model : other[0];
}

Json to_json(const std::string& name, const Difference& difference) {
  return {{"name", name},
          {"max_error", difference.max_error},
          {"mean_error", difference.mean_error},
          {"relative_error", difference.relative},
          {"cosine", difference.cosine}};
}

std::string brief(double number) { return concat(std::setprecision(3), number); }

}  // namespace

void run_compare(const Step& step, const Backends& backends, Reporter& reporter) {
  auto [a, b] = load_sides(step, backends, reporter);
  const Graph &ours = a.model.main(), &theirs = b.model.main();
  const std::vector<size_t> inputs = pair_ports(theirs.inputs(), ours.inputs(), "inputs");
  const std::vector<size_t> outputs = pair_ports(ours.outputs(), theirs.outputs(), "outputs");
  ImageFiles images(step, source_of_preprocessing(step), reporter);
  Sample sample;
  if (input_files(step, "input").empty()) {
    sample = seeded_sample(a.model, 0, a.runner);
  } else {
    sample.probe = {bind_inputs(EntryPoint(a.model, {}), input_files(step, "input"), images)};
    sample.outputs = a.runner.run(a.model, sample.probe);
  }
  images.warn_if_idle();
  for (size_t i = 0; i < inputs.size(); ++i) {
    b.probe.inputs.push_back(
        for_port(sample.probe.inputs[inputs[i]], *ours.inputs()[inputs[i]], *theirs.inputs()[i]));
  }
  const std::vector<Tensor> actual = b.runner.run(b.model, b.probe);

  const bool is_a_check = step.options.has("tolerance");
  const double tolerance = is_a_check ? step.options.real("tolerance") : kRounding;
  Json json = {{"outputs", Json::array()}, {"first_difference", nullptr}};
  std::vector<std::vector<std::string>> rows = {
      {"output", "max error", "mean error", "relative", "cosine"}};
  double worst = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = ours.outputs()[i]->name;
    const Tensor &want = sample.outputs[i], &got = actual[outputs[i]];
    if (!want.type.shape.same_as(got.type.shape)) {
      reporter.warn(
          concat("output '", name, "' has shape ", want.type.shape, " against ", got.type.shape));
    }
    const Difference difference = Difference::between(want, got);
    worst = std::max(worst, difference.relative);
    json["outputs"].push_back(to_json(name, difference));
    rows.push_back({name, brief(difference.max_error), brief(difference.mean_error),
                    brief(difference.relative), with_decimals(difference.cosine, 6)});
  }

  std::string verdict = concat("the outputs agree within ", tolerance, " of their magnitudes");
  if (worst > tolerance) {
    const auto parting = first_parting(Trace(a.model, sample.probe, a.runner),
                                       Trace(b.model, b.probe, b.runner), tolerance);
    verdict = "they part at no tensor whose name and shape both have";
    if (parting) {
      const Node* writer = parting->value->producer();
      json["first_difference"] = to_json(parting->value->name, parting->difference);
      json["first_difference"]["operator"] = writer ? Json(writer->op.name()) : Json();
      verdict = concat("they first part at ", writer_of(*parting->value), ", by ",
                       brief(parting->difference.relative), " of its magnitude");
    }
  }
  reporter.print(step.options.has("json")
                     ? json_text(json)
                     : table_text(rows, "lrrrr") + table_text({{verdict}}, "l"));
  if (is_a_check && worst > tolerance) {
    fail_as(ErrorKind::kCheckFailed, "an output is off by ", brief(worst),
            " of its magnitude, and --tolerance is ", tolerance);
  }
}

}  // namespace oned
