#include "core/pipeline/inspect_step.h"

#include <map>
#include <nlohmann/json.hpp>

#include "core/ir/lexer.h"
#include "core/ir/text_form.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"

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

std::string summary_text(const Model& model) {
  Rows ports, operators;
  add_port_rows("input", model.main().inputs(), ports);
  add_port_rows("output", model.main().outputs(), ports);
  for (const auto& [name, count] : count_operators(model)) {
    operators.push_back({std::to_string(count), name});
  }
  return table_text(ports, "llll") + '\n' + table_text(operators, "rl");
}

}  // namespace

void run_inspect(const Step& step, const Backends&, Reporter& reporter) {
  const Model model = load_model(input_file(step, "model"), reporter);
  const bool wants_text = step.options.has("text");
  if (!step.options.has("json")) {
    return reporter.print(wants_text ? to_text(model) : summary_text(model));
  }
  Json report = {{"inputs", ports_json(model.main().inputs())},
                 {"outputs", ports_json(model.main().outputs())},
                 {"operators", count_operators(model)}};
  if (wants_text) report["text"] = to_text(model);
  reporter.print(json_text(report));
}

}  // namespace oned
