#include "core/pipeline/inspect_step.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/base/names.h"
#include "core/formats/circle.h"
#include "core/ir/dot.h"
#include "core/ir/lexer.h"
#include "core/ir/text_form.h"
#include "core/ops/call_graph.h"
#include "core/ops/conversion.h"
#include "core/ops/cost.h"
#include "core/ops/ggml_blocks.h"
#include "core/outline/outline.h"
#include "core/pipeline/entry_point.h"
#include "core/pipeline/package_annotations.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"
#include "core/runtime/footprint.h"
#include "core/runtime/pinning.h"

namespace oned {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::map<std::string, int64_t> count_operators(const Model& model) {
  std::map<std::string, int64_t> counts;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) ++counts[std::string(node.op.name())];
  }
  return counts;
}

Json ports_json(std::span<Value* const> ports) {
  Json list = Json::array();
  for (const Value* port : ports) {
    Json shape = port->shape().has_rank() ? Json::array() : Json();
    for (const Dim& dim : port->shape()) shape.push_back(dim.value_or(-1));
    Json entry = {{"name", port->name}, {"dtype", numpy_name(port->dtype())}, {"shape", shape}};
    if (port->type.is_quantized()) {
      const Quantization& q = port->type.quantization;
      entry["quantization"] = {{"scale", q.scale}, {"zero_point", q.zero_point}, {"axis", q.axis}};
    }
    list.push_back(std::move(entry));
  }
  return list;
}

std::string quantization_text(const TensorType& type) {
  if (!type.is_quantized()) return "";
  const Quantization& q = type.quantization;
  if (q.is_per_channel()) return concat(q.scale.size(), " scales along axis ", q.axis);
  return concat("scale ", spell_number(q.scale[0]), ", zero point ", q.zero_point[0]);
}

void add_port_rows(std::string_view role, std::span<Value* const> ports, Rows& rows) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const Value& port = *ports[i];
    rows.push_back({concat(role, ' ', i), concat(port.dtype(), port.shape()), port.name,
                    quantization_text(port.type)});
  }
}

struct Totals {
  /// The elements of the float and quantized constants. Shared ones count once.
  int64_t parameters = 0;
  int64_t parameter_bytes = 0;
  /// Of the entry's own operators.
  Dim multiply_adds = 0;
  std::optional<Footprint> footprint;
  /// Whether those two take an unknown batch size as 1.
  bool assumes_batch = false;
};

Totals totals_of(const Model& model, const Graph& as_written, const Backends& backends) {
  const std::optional<Graph> pinned = with_batch_of_one(as_written);
  const Graph& entry = pinned ? *pinned : as_written;
  Totals totals{.footprint = static_footprint(entry, backends),
                .assumes_batch = pinned.has_value()};
  std::set<const std::byte*> seen;
  for (const Graph& graph : model.graphs) {
    for (const Value& value : graph.values()) {
      const bool is_real = is_float(value.dtype()) || value.type.is_quantized() ||
                           kGgmlTypes.contains(value.dtype());
      if (!value.data || !is_real || !seen.insert(value.data->data()).second) continue;
      totals.parameters += value.type.elements();
      totals.parameter_bytes += std::ssize(*value.data);
    }
  }
  for (const Node& node : entry.nodes()) {
    totals.multiply_adds =
        totals.multiply_adds + (called_graphs(node).empty() ? multiply_adds(node) : Dim::unknown());
  }
  return totals;
}

/// How many layers there are of each kind, such as "int8 activations, int8 weights per channel".
std::map<std::string, int64_t> count_schemes(const Model& model) {
  std::map<std::string, int64_t> counts;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) {
      if (multiply_adds(node).is(0)) continue;
      const Value* weights = node.input(1) != nullptr ? node.input(1) : node.input(2);
      if (weights == nullptr) continue;
      if (weights->producer() && weights->producer()->as<Dequantize>())
        weights = weights->producer()->input(0);
      const Quantization& q = weights->type.quantization;
      ++counts[concat(node.input(node.op.def().typed_input)->dtype(), " activations, ",
                      weights->dtype(), " weights",
                      q.empty()            ? ""
                      : q.is_per_channel() ? " per channel"
                                           : " per tensor")];
    }
  }
  return counts;
}

std::string counts_text(const std::map<std::string, int64_t>& counts) {
  Rows rows;
  for (const auto& [name, count] : counts) rows.push_back({std::to_string(count), name});
  return rows.empty() ? "" : '\n' + table_text(rows, "rl");
}

std::string summary_text(const Model& model, const Graph& entry, const Totals& totals,
                         const Annotations& annotations) {
  constexpr const char* kUnknown = "known only when it runs";
  const char* batch = totals.assumes_batch ? " for a batch of 1" : "";
  Rows ports;
  add_port_rows("input", entry.inputs(), ports);
  add_port_rows("output", entry.outputs(), ports);
  Rows figures = {
      {"parameters", concat(totals.parameters, " in ", totals.parameter_bytes, " bytes")},
      {"MACs", totals.multiply_adds.is_known() ? concat(totals.multiply_adds, batch) : kUnknown},
      {"arena",
       totals.footprint ? concat(totals.footprint->arena_bytes, " bytes", batch) : kUnknown}};
  for (const Signature& signature : model.signatures)
    figures.push_back({"signature", signature.key});
  for (const auto& [name, text] : annotations.preprocessing) figures.push_back({name, text});
  if (const std::vector<std::string>& labels = annotations.labels; !labels.empty())
    figures.push_back({"labels", concat(labels.size(), ": ", first_names(labels))});
  return table_text(ports, "llll") + counts_text(count_operators(model)) +
         counts_text(count_schemes(model)) + '\n' + table_text(figures, "ll");
}

Json signatures_json(const Model& model) {
  const auto places = [](const std::vector<Signature::Port>& ports) {
    Json object = Json::object();
    for (const Signature::Port& port : ports) object[port.name] = port.index;
    return object;
  };
  Json all = Json::object();
  for (const Signature& signature : model.signatures) {
    all[signature.key] = {{"inputs", places(signature.inputs)},
                          {"outputs", places(signature.outputs)}};
  }
  return all;
}

Json summary_json(const Model& model, const Graph& entry, const Totals& totals) {
  const std::optional<Footprint>& footprint = totals.footprint;
  return {{"inputs", ports_json(entry.inputs())},
          {"outputs", ports_json(entry.outputs())},
          {"operators", count_operators(model)},
          {"quantization", count_schemes(model)},
          {"signatures", signatures_json(model)},
          {"parameters", totals.parameters},
          {"parameter_bytes", totals.parameter_bytes},
          {"assumed_batch", totals.assumes_batch ? Json(1) : Json()},
          {"macs", totals.multiply_adds.is_known() ? Json(totals.multiply_adds.value()) : Json()},
          {"arena_bytes", footprint ? Json(footprint->arena_bytes) : Json()},
          {"peak_live_bytes", footprint ? Json(footprint->live_bytes) : Json()}};
}

Model load_model_or_outline(const InputFile& file, const Backends& backends, Reporter& reporter) {
  std::error_code unreadable;
  if (!is_regular_file(file.path, unreadable) || !is_outline(map_input(file)))
    return load_with_settings(file, reporter, {}, &backends).model;
  return with_context(file.name, [&] { return read_model(fill_outline(map_input(file))); });
}

}  // namespace

void run_inspect(const Step& step, const Backends& backends, Reporter& reporter) {
  const Options& options = step.options;
  const InputFile& file = input_file(step, "model");
  const Model model = load_model_or_outline(file, backends, reporter);
  const Graph& entry = *EntryPoint(model, options).graph;
  const std::string text = options.has("text") ? to_text(model) : "";
  const std::string dot = options.has("dot") ? to_dot(model) : "";
  if (!options.has("json") && (options.has("text") || options.has("dot")))
    return reporter.print(text + dot);

  const Totals totals = with_context(file.name, [&] { return totals_of(model, entry, backends); });
  const Annotations annotations = recorded_annotations(file);
  if (!options.has("json")) return reporter.print(summary_text(model, entry, totals, annotations));
  Json report = summary_json(model, entry, totals);
  report["preprocessing"] = annotations.preprocessing;
  report["labels"] = annotations.labels;
  if (options.has("text")) report["text"] = text;
  if (options.has("dot")) report["dot"] = dot;
  reporter.print(json_text(report));
}

}  // namespace oned
