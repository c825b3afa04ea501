#include "core/import/keras/importer.h"

#include <charconv>

#include "core/base/limits.h"
#include "core/import/common/port_names.h"
#include "core/import/keras/network.h"
#include "core/import/keras/saved_file.h"
#include "core/ir/builder.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"

namespace oned::keras {
namespace {

/// Nested models that call each other several times multiply. Fails past the limit.
uint64_t count_calls(const Layer& layer) {
  uint64_t calls = 1;
  for (const Layer& child : layer.children) {
    calls += std::max<size_t>(child.calls.size(), 1) * count_calls(child);
    limits::operators.check("it unfolds to at least", calls);
  }
  return calls;
}

using Ports = std::vector<Network::Port>;

/// The model's own ports, or those that the user names: a port, a layer, or `layer:output`.
Ports choose(const Network& network, const Ports& own, const std::vector<std::string>& names,
             const Cut& cut) {
  if (names.empty()) return own;
  Ports known = own, chosen;
  for (const Network::Port& port : network.layer_ports()) known.push_back(port);
  for (const std::string& name : names) {
    auto found = std::ranges::find(known, name, &Network::Port::name);
    size_t output = found != known.end() ? found->place.output : 0;
    const size_t colon = name.rfind(':');
    const char* end = name.data() + name.size();
    if (found == known.end() && colon != std::string::npos &&
        std::from_chars(&name[colon + 1], end, output).ptr == end)
      found = std::ranges::find(known, name.substr(0, colon), &Network::Port::name);
    if (found == known.end()) {
      std::vector<std::string_view> spellings;
      for (const Network::Port& port : known) spellings.push_back(port.name);
      fail("there is no layer '", name, "'", cut.suggest(name, spellings));
    }
    chosen.push_back({name, {found->place.layer, found->place.call, output}});
  }
  return chosen;
}

TensorType input_type(const Layer& layer, const std::string& name, size_t index, size_t count,
                      const Cut& cut) {
  const bool is_input = layer.type == "InputLayer";
  const Item& config = is_input ? layer.config : layer.config[""];
  require(!config["sparse"].flag() && !config["ragged"].flag(), "input '", name,
          "' is sparse or ragged, which is not supported");
  Shape declared =
      (config["batch_shape"] ? config["batch_shape"] : config["batch_input_shape"]).shape();
  TensorType type = {
      with_context("input '" + name + "'", [&] { return dtype_in(config["dtype"]); }),
      cut.shape_of(name, index, count, declared)};
  require(!declared.conflicts_with(type.shape), "input '", name, "' has shape ", declared,
          ", which cannot become ", type.shape);
  type.shape = unify(type.shape, declared);
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (!type.shape[axis].is_known())
      type.shape[axis] = Dim::symbol(axis == 0 ? "batch" : concat(name, '_', axis));
  }
  verify(type);
  return type;
}

/// Layers compute in float32, but an output has the type of its layer's policy.
Value* as_output(Emitter& e, Value* value, const Layer& layer) {
  if (layer.is_operator || !layer.config["dtype"] || !is_float(value->dtype())) return value;
  const DType type = dtype_in(layer.config["dtype"]);
  return is_float(type) ? e.cast(value, type) : value;
}

}  // namespace

DType dtype_in(const Item& name) {
  std::string word =
      name.kind == Item::kDict ? name["config"]["name"].word() : name.word("float32");
  if (word.starts_with("mixed_")) word.erase(0, word.find('_') + 1);
  const std::optional<DType> type = dtype_from_name(word);
  if (!type || !(kIntegerTypes | kFloatTypes | TypeSet{DType::kBool}).contains(*type))
    name.refuse();
  return *type;
}

Model import_model(const Bytes& file, const Cut& cut) {
  const auto [version, model] = read_saved_file(file);
  count_calls(model);
  Import import{version};
  if (model.lowering != find_layer_lowering("Functional")) {
    fail("its class ", model.type,
         " is Python code, which is never run; export a SavedModel and import that");
  }
  import.model.graphs.emplace_back();  // Loops go in after this place.
  Graph main;
  main.name = model.name;
  Emitter e(main);
  Network network(import, e, model);

  const Ports inputs = choose(network, network.inputs(), cut.inputs, cut);
  const Ports outputs = choose(network, network.outputs(), cut.outputs, cut);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, place] = inputs[i];
    const TensorType type = input_type(network.layer_at(place), name, i, inputs.size(), cut);
    network.define(place, Item::tensor(Builder(main).input(name, type)));
  }
  Items results;
  try {
    results = network.compute(outputs);
  } catch (const Listed&) {
    results.clear();
  }
  import.problems.require_none("layers");

  for (size_t i = 0; i < results.size(); ++i)
    add_output(e, as_output(e, results[i].value, network.layer_at(outputs[i].place)));
  main.remove_dead();
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &Network::Port::name);
  name_ports(main, names);
  import.model.graphs[0] = std::move(main);
  verify_calls(import.model);
  return std::move(import.model);
}

}  // namespace oned::keras
