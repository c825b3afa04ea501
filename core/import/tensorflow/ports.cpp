#include "core/import/tensorflow/ports.h"

#include "core/import/tensorflow/state.h"

namespace oned::tensorflow {
namespace {

using Ports = std::vector<Port>;
using NamesByKey = std::map<std::string, std::string>;

constexpr const char* kDefaultSignature = "serving_default";

std::string quoted_names(const Ports& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back("'" + port.name + "'");
  return names.empty() ? "none" : join(names);
}

Port port_at(const SourceNodes& nodes, Edge edge) {
  const std::string& name = nodes[edge.node].name;
  return {edge.output == 0 ? name : concat(name, ':', edge.output), edge};
}

/// Whether a node that nothing reads is a leftover, or serves saving, training or logging.
bool is_no_result(const SourceNodes& nodes, const SourceNode& node) {
  constexpr std::string_view kStarts[] = {"Apply",
                                          "Assert",
                                          "Assign",
                                          "Const",
                                          "Initialize",
                                          "IsVariable",
                                          "LookupTableImport",
                                          "MergeV2",
                                          "NoOp",
                                          "Placeholder",
                                          "PrintV2",
                                          "ResourceApply",
                                          "Restore",
                                          "Save",
                                          "Switch",
                                          "Var"};
  const bool is_pivot = node.type == "Identity" && !node.inputs.empty() &&
                        nodes[node.inputs[0].node].type == "Switch";
  return is_pivot || node.type.ends_with("Summary") ||
         std::ranges::any_of(kStarts, [&](auto start) { return node.type.starts_with(start); });
}

/// The nodes that nothing reads, and that follow from `inputs`, or else from any placeholder.
Ports find_outputs(const SourceNodes& nodes, const Ports& inputs) {
  std::vector<std::vector<int>> readers(nodes.size());
  std::vector<bool> is_awaited(nodes.size()), follows(nodes.size());
  std::vector<int> reached;
  for (const Port& input : inputs) reached.push_back(input.edge.node);
  for (int i = 0; i < std::ssize(nodes); ++i) {
    for (const Edge input : nodes[i].inputs) readers[input.node].push_back(i);
    for (const int control : nodes[i].controls) is_awaited[control] = true;
    if (inputs.empty() && nodes[i].type == "Placeholder") reached.push_back(i);
  }
  if (reached.empty()) follows.flip();
  while (!reached.empty()) {
    const int node = reached.back();
    reached.pop_back();
    if (follows[node]) continue;
    follows[node] = true;
    reached.insert(reached.end(), readers[node].begin(), readers[node].end());
  }
  Ports ends, exits;
  for (int i = 0; i < std::ssize(nodes); ++i) {
    if (!follows[i] || !readers[i].empty() || is_awaited[i] || is_no_result(nodes, nodes[i]))
      continue;
    // Each variable of a loop has an exit, wanted or not.
    (nodes[i].type == "Exit" ? exits : ends).push_back(port_at(nodes, {i}));
  }
  require(!ends.empty() || !exits.empty(),
          "it has no evident output; name one with --output_arrays");
  return ends.empty() ? exits : ends;
}

class Chooser {
 public:
  Chooser(const Source& source, const Cut& cut, Reporter& reporter)
      : source_(source), cut_(cut), reporter_(reporter) {}

  Entry without_signature() const {
    Entry entry{"", named(cut_.inputs, {}), named(cut_.outputs, {})};
    if (entry.outputs.empty()) {
      entry.outputs = find_outputs(source_.nodes, entry.inputs);
      reporter_.info("took as outputs: " + quoted_names(entry.outputs));
    }
    if (entry.inputs.empty()) {
      entry.inputs = find_inputs(source_.nodes, entry.outputs);
      reporter_.info("took as inputs: " + quoted_names(entry.inputs));
    }
    return with_shapes(std::move(entry));
  }

  Entry of_signature(const std::string& key) const {
    require(source_.signatures.contains(key), "it has no signature '", key,
            "'; --signature can choose ",
            source_.signatures.empty() ? "none" : join(signature_keys(source_)));
    const auto chosen = [&](std::vector<std::string> names, const NamesByKey& keys) {
      if (names.empty()) {
        for (const auto& [port, tensor] : keys) names.push_back(port);
      }
      return named(names, keys);
    };
    const auto& [inputs, outputs] = source_.signatures.at(key);
    return with_shapes({key, chosen(cut_.inputs, inputs), chosen(cut_.outputs, outputs)});
  }

 private:
  Ports named(const std::vector<std::string>& names, const NamesByKey& keys) const {
    Ports ports;
    for (const std::string& name : names) {
      const bool is_key = keys.contains(name);
      require(!is_key || !keys.at(name).empty(), "'", name,
              "' is a sparse or ragged tensor, which is not supported");
      const std::optional<Edge> edge = find_tensor(source_.nodes, is_key ? keys.at(name) : name);
      if (!edge) fail("it has no tensor '", name, "'", suggestion(name, keys));
      Port port = is_key ? Port{name, *edge} : port_at(source_.nodes, *edge);
      require(std::ranges::count(ports, port.name, &Port::name) == 0, "'", name,
              "' is listed twice");
      ports.push_back(std::move(port));
    }
    return ports;
  }

  std::string suggestion(const std::string& name, const NamesByKey& keys) const {
    std::vector<std::string_view> known;
    for (const auto& [key, tensor] : keys) known.push_back(key);
    for (const SourceNode& node : source_.nodes) {
      // Scopes are easily left out.
      if (node.name.ends_with("/" + name)) return "; did you mean '" + node.name + "'?";
      known.push_back(node.name);
    }
    std::string near = cut_.suggest(name, known);
    if (!near.empty()) return near;
    return keys.empty() ? "; without -I and -O, the import finds the ports itself"
                        : "; the signature has " + join(std::span(known).first(keys.size()));
  }

  Entry with_shapes(Entry entry) const {
    const std::vector<Shape>& shapes = cut_.shapes;
    if (!shapes.empty() && shapes.size() != entry.inputs.size()) {
      fail_as(ErrorKind::kUsage, "--input_shapes needs one shape for each input (",
              quoted_names(entry.inputs), "), but has ", shapes.size());
    }
    for (size_t i = 0; i < shapes.size(); ++i) entry.inputs[i].shape = shapes[i];
    return entry;
  }

  const Source& source_;
  const Cut& cut_;
  Reporter& reporter_;
};

}  // namespace

std::vector<Entry> choose_entries(const Source& source, const ImportOptions& options,
                                  Reporter& reporter) {
  const Chooser chooser(source, options.cut, reporter);
  std::vector<std::string> keys = options.signatures;
  if (keys.empty()) {
    keys = signature_keys(source);
    const bool is_evident = keys.size() == 1 || source.signatures.contains(kDefaultSignature);
    if (!is_evident && !options.cut.outputs.empty()) keys.clear();
    require(is_evident || keys.empty(), "it has several signatures; choose with --signature among ",
            join(keys));
    require(!keys.empty() || !options.cut.outputs.empty() || source.signatures.empty(),
            "it has no signature; save it again with tf.saved_model.save(..., signatures=...)");
    if (keys.empty()) return {chooser.without_signature()};
    if (keys.size() > 1) reporter.info("took the signature " + keys[0] + ", of " + join(keys));
    keys.resize(1);
  }
  std::vector<Entry> entries;
  for (const std::string& key : keys) {
    require(std::ranges::count(keys, key) == 1, "the signature '", key, "' is listed twice");
    entries.push_back(chooser.of_signature(key));
  }
  return entries;
}

std::vector<Port> find_inputs(const SourceNodes& nodes, const std::vector<Port>& outputs) {
  std::vector<int> roots;
  roots.reserve(outputs.size());
  for (const Port& output : outputs) roots.push_back(output.edge.node);
  Ports inputs;
  for (const int place : nodes_before(nodes, roots)) {
    const SourceNode& node = nodes[place];
    // Freezing leaves a placeholder of type resource for a variable that nothing reads.
    const bool is_resource = node.attribute("dtype").integers == std::vector<int64_t>{20};
    if (node.type == "Placeholder" && !is_training_switch(node) && !is_resource)
      inputs.push_back(port_at(nodes, {place}));
  }
  return inputs;
}

std::vector<std::string> signature_keys(const Source& source) {
  std::vector<std::string> keys;
  for (const auto& [key, signature] : source.signatures) {
    if (key.starts_with("__saved_model")) continue;
    keys.insert(key == kDefaultSignature ? keys.begin() : keys.end(), key);
  }
  return keys;
}

}  // namespace oned::tensorflow
