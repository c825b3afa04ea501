#include "core/quantize/precisions.h"

#include <map>
#include <set>

#include "core/base/names.h"
#include "core/base/problem_list.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

using Names = std::vector<std::string>;

const Names& fitting_set(const LayerChoice& choice, const std::set<std::string_view>& known) {
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  const Names* fitting = nullptr;
  for (const Names& names : choice.name_sets) {
    if (!std::ranges::all_of(names, is_known)) continue;
    require(!fitting || *fitting == names, "quant_config: more than one set of names fits the ",
            "model, among them the one with ", first_names(names));
    fitting = &names;
  }
  if (fitting) return *fitting;
  fail("quant_config: no operator writes '",
       *std::ranges::find_if_not(choice.name_sets.front(), is_known),
       choice.name_sets.size() > 1 ? "', and no alternate fits" : "'",
       "; `onecc inspect` shows the names");
}

std::map<std::string_view, Precision> chosen_by_name(const Model& model,
                                                     std::span<const LayerChoice> layers) {
  std::set<std::string_view> known;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) known.insert(node.name());
  }
  std::map<std::string_view, Precision> chosen;
  for (const LayerChoice& choice : layers) {
    for (const std::string& name : fitting_set(choice, known)) {
      require(chosen.emplace(name, choice.precision).second, "quant_config names '", name,
              "' twice");
    }
  }
  return chosen;
}

/// Quantizing ahead of it would only round earlier, and often more elements.
bool only_moves_floats(const Node& node, const Recipe& recipe, const Graph& main) {
  if (!moves_data(node)) return false;
  bool reads_activation = false;
  for (const Value* input : node.inputs()) {
    if (!holds_floats(input) || input->is_constant()) continue;
    if (std::ranges::count(main.inputs(), input) > 0) return false;
    if (recipe.precision_of(input->producer()).scheme->is_integer()) return false;
    reads_activation = true;
  }
  return reads_activation;
}

}  // namespace

void assign_precisions(Recipe& recipe, const FloatModel& floats, const PrecisionOptions& options,
                       Reporter& reporter) {
  const std::map<std::string_view, Precision> chosen =
      chosen_by_name(floats.model(), options.layers);
  ProblemList without_form;
  for (const Node* node : floats.nodes()) {
    const auto choice = chosen.find(node->name());
    const Precision precision = choice == chosen.end() ? options.base : choice->second;
    if (precision.scheme->is_integer()) {
      if (floats.stays_as_it_is(*node)) continue;
      if (choice == chosen.end() && only_moves_floats(*node, recipe, floats.model().main()))
        continue;
      if (const std::string why = floats.obstacle(*node, *precision.scheme); !why.empty()) {
        without_form.add(node->op.name(), why, node->name());
        continue;
      }
    }
    recipe.precisions.insert_or_assign(node, precision);
  }
  if (without_form.empty()) return;
  require(options.float_fallback, "these operators cannot be quantized:", without_form.lines(),
          "\nWith --float_fallback they stay in float.");
  reporter.info("these operators stay in float:" + without_form.lines());
}

bool has_ranges(const Node& node, const Recipe& recipe) {
  const auto is_known = [&](const Value* value) {
    return !holds_floats(value) || value->is_constant() || recipe.ranges.contains(value);
  };
  return std::ranges::all_of(node.inputs(), is_known) &&
         std::ranges::all_of(node.outputs(), is_known);
}

void drop_unreached(Recipe& recipe, const FloatModel& floats, Reporter& reporter) {
  Names names;
  for (const Node* node : floats.nodes()) {
    if (!recipe.precision_of(node).scheme->is_integer() || has_ranges(*node, recipe)) continue;
    recipe.precisions.erase(node);
    names.emplace_back(node->name());
  }
  if (names.empty()) return;
  reporter.warn(concat("no sample reached ", names.size(), " operators (", first_names(names),
                       "), so they stay in float"));
}

std::vector<const Scheme*> port_schemes(std::span<Value* const> ports, std::span<const DType> asked,
                                        const Scheme& base, std::string_view option) {
  if (asked.size() > 1 && asked.size() != ports.size()) {
    fail_as(ErrorKind::kUsage, option, " has ", asked.size(), " types, but needs one, or ",
            ports.size(), " for one each");
  }
  std::vector<const Scheme*> schemes;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Value& port = *ports[i];
    const bool is_real = holds_floats(&port);
    const DType for_floats = asked.empty() ? base.activations : asked[0];
    const DType type = asked.size() > 1 ? asked[i] : is_real ? for_floats : port.dtype();
    if (!is_real && type != port.dtype()) {
      fail_as(ErrorKind::kUsage, option, ": '", port.name, "' must stay ", port.dtype());
    }
    if (is_real && !kFloatOrQuantized.contains(type)) {
      fail_as(ErrorKind::kUsage, option, ": '", port.name,
              "' can be uint8, int8, int16 or float32, not ", type);
    }
    schemes.push_back(&scheme_of_port(is_real ? type : DType::kFloat32, base.convention));
  }
  return schemes;
}

}  // namespace oned
