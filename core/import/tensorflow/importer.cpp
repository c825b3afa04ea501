#include "core/import/tensorflow/importer.h"

#include <utility>

#include "core/import/tensorflow/ports.h"
#include "core/import/tensorflow/regions.h"
#include "core/import/tensorflow/state.h"
#include "core/ir/builder.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/ops/control_flow.h"

namespace oned::tensorflow {
namespace {

/// Before this version, an empty shape also stood for an unknown one.
constexpr int kFirstWithScalarPlaceholders = 22;

/// Reads each variable once, and only if it is needed.
VariableReader variable_reader(const Source& source, const FileOpener& open) {
  struct Cache {
    std::optional<Checkpoint> checkpoint;
    std::map<std::string, Tensor> values;
  };
  return [&source, &open, cache = std::make_shared<Cache>()](const std::string& name) {
    require(open != nullptr,
            "the graph is not frozen, so its variables have no values; freeze it, or import the "
            "SavedModel");
    if (!cache->checkpoint) cache->checkpoint.emplace(source, open);
    if (!cache->values.contains(name)) cache->values[name] = cache->checkpoint->read(name);
    return cache->values[name];
  };
}

/// The element type of a node's output, as far as its attributes tell.
DType declared_dtype(const SourceNode& node, int output) {
  for (const char* name : {"dtype", "DstT", "out_type", "output_type", "output_types",
                           "component_types", "Tout", "T", "Tparams"}) {
    const std::vector<int64_t>& types = node.attribute(name).integers;
    if (!types.empty()) return dtype_of(types[std::min<size_t>(output, types.size() - 1)]);
  }
  constexpr std::string_view kImageDecoders[] = {"DecodeBmp", "DecodeGif", "DecodeJpeg",
                                                 "DecodePng"};
  return std::ranges::count(kImageDecoders, node.type) > 0 ? DType::kUInt8 : DType::kFloat32;
}

class EntryBuilder {
 public:
  EntryBuilder(Import& import, const Entry& entry)
      : import_(import), entry_(entry), nodes_(import.source.nodes) {}

  Graph build() && {
    for (const Port& output : entry_.outputs) graph_.fresh_name(output.name);
    const Objects results = lower();
    import_.require_success(results);
    for (size_t i = 0; i < results.size(); ++i) {
      const Port& port = entry_.outputs[i];
      require(results[i].is_tensor(), "output '", port.name,
              "' is a list or a resource, not a tensor");
      Value* result = results[i].parts[0];
      if (result->dtype() == DType::kFloat32)
        result = emitter_.cast(result, float_type_at(port.edge));
      const bool is_input = std::ranges::count(entry_.inputs, port.name, &Port::name) > 0;
      add_output(emitter_, result)->name = is_input ? graph_.fresh_name(port.name) : port.name;
    }
    graph_.name = entry_.key.empty() ? "main" : entry_.key;
    graph_.remove_dead();
    return std::move(graph_);
  }

 private:
  Objects lower() {
    Routine routine;
    Objects arguments;
    for (const Port& port : entry_.outputs) routine.results.push_back(port.edge);
    for (const Port& port : entry_.inputs) {
      const TensorType type =
          with_context("input '" + port.name + "'", [&] { return type_of(port); });
      arguments.emplace_back(
          emitter_.cast(Builder(graph_).input(port.name, type), working_type(type.dtype)));
      routine.arguments.push_back(cut(port.edge, routine));
    }
    std::vector<int> roots;
    roots.reserve(routine.results.size());
    for (const Edge result : routine.results) roots.push_back(result.node);
    import_.follows_controls = import_.has_effects(nodes_, nodes_before(nodes_, roots));
    nest_control_flow(nodes_, routine);
    return import_.run(emitter_, nodes_, routine, arguments);
  }

  /// Makes all that read `edge` read a new node without inputs.
  Edge cut(Edge edge, Routine& routine) {
    const Edge fed{static_cast<int>(nodes_.size())};
    for (SourceNode& node : nodes_) {
      std::ranges::replace(node.inputs, edge, fed);
      std::erase(node.controls, edge.node);
    }
    std::ranges::replace(routine.results, edge, fed);
    nodes_.push_back({"Placeholder", nodes_[edge.node].name});
    return fed;
  }

  TensorType type_of(const Port& port) const {
    const SourceNode& node = import_.source.nodes[port.edge.node];
    const bool is_placeholder = node.type.starts_with("Placeholder");
    require(!is_placeholder || port.edge.output == 0, "a placeholder has one output");
    const std::optional<TensorType> computed = is_placeholder ? std::nullopt : computed_type(port);
    TensorType type = computed
                          ? *computed
                          : TensorType{declared_dtype(node, port.edge.output), Shape::unranked()};
    const std::vector<Shape>& declared = node.attribute("shape").shapes;
    if (is_placeholder && !declared.empty()) type.shape = declared[0];
    const bool is_vague =
        type.shape.rank() == 0 && import_.source.producer < kFirstWithScalarPlaceholders;
    if (port.shape && is_placeholder && !is_vague) {
      require(!type.shape.conflicts_with(*port.shape), "its shape ", type.shape, " cannot become ",
              *port.shape);
      type.shape = unify(type.shape, *port.shape);
    } else if (port.shape) {
      type.shape = *port.shape;
    }
    verify(type);
    return type;
  }

  /// What the part of the graph that is cut off gives, if that can be imported.
  std::optional<TensorType> computed_type(const Port& port) const {
    try {
      Import trial(import_.source, import_.read_variable);
      const Entry upstream{"", find_inputs(import_.source.nodes, {port}), {{"", port.edge}}};
      return EntryBuilder(trial, upstream).build().outputs()[0]->type;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// 16-bit floats were widened on the way.
  DType float_type_at(Edge edge) const {
    const SourceNode& node = import_.source.nodes[edge.node];
    const DType declared = declared_dtype(node, edge.output);
    return working_type(declared) == DType::kFloat32 ? declared : DType::kFloat32;
  }

  Import& import_;
  const Entry& entry_;
  SourceNodes nodes_;
  Graph graph_;
  Emitter emitter_{graph_};
};

/// Makes each entry graph start by setting variables and filling tables, once.
void add_initializer(Import& import, size_t entries) {
  const Source& source = import.source;
  Graph graph;
  graph.name = "initializer";
  Emitter emitter(graph);
  emit_initial_values(import, emitter);
  if (!import.tables.empty()) {
    Routine routine;
    for (int i = 0; i < std::ssize(source.nodes); ++i) {
      if (fills_table(source.nodes[i])) routine.effects.push_back(i);
    }
    if (const auto own = source.signatures.find("__saved_model_init_op");
        own != source.signatures.end()) {
      for (const auto& [key, name] : own->second.outputs) {
        if (const std::optional<Edge> edge = find_tensor(source.nodes, name))
          routine.effects.push_back(edge->node);
      }
    }
    require(!routine.effects.empty(),
            "it reads a table that nothing fills; keep the table's initializer in the graph");
    import.follows_controls = true;
    import.require_success(import.run(emitter, source.nodes, routine, {}));
  }
  graph.remove_dead();
  const CallOnce call{static_cast<int32_t>(import.model.graphs.size())};
  import.model.graphs.push_back(std::move(graph));
  for (Graph& entry : std::span(import.model.graphs).first(entries))
    entry.add_node(call, {}, {}, entry.nodes().empty() ? nullptr : entry.node_list().front());
}

Signature signature_of(const Entry& entry, int graph) {
  Signature signature{entry.key, graph};
  for (const Port& port : entry.inputs)
    signature.inputs.push_back({port.name, static_cast<int>(signature.inputs.size())});
  for (const Port& port : entry.outputs)
    signature.outputs.push_back({port.name, static_cast<int>(signature.outputs.size())});
  return signature;
}

}  // namespace

Model import_model(const Source& source, const FileOpener& open, const ImportOptions& options,
                   Reporter& reporter) {
  const std::vector<Entry> entries = choose_entries(source, options, reporter);
  Import import(source, variable_reader(source, open));
  // A variable may be read before the import learns that it is assigned, too.
  for (size_t known = -1; std::exchange(known, import.assigned.size()) != import.assigned.size();) {
    import.model = {};
    import.model.graphs.resize(entries.size());
    for (int i = 0; i < std::ssize(entries); ++i) {
      Graph graph = EntryBuilder(import, entries[i]).build();
      import.model.graphs[i] = std::move(graph);
      if (!entries[i].key.empty()) import.model.signatures.push_back(signature_of(entries[i], i));
    }
  }
  if (!import.assigned.empty() || !import.tables.empty()) add_initializer(import, entries.size());
  for (const std::string& warning : import.warnings) reporter.warn(warning);
  verify_calls(import.model);
  return std::move(import.model);
}

}  // namespace oned::tensorflow
