#include "core/pipeline/entry_point.h"

#include <algorithm>

namespace oned {
namespace {

std::optional<size_t> find_port(const std::string& name, std::span<Value* const> ports,
                                const std::vector<const Signature*>& signatures,
                                std::vector<Signature::Port> Signature::* side) {
  auto found = std::ranges::find(ports, name, &Value::name);
  if (found != ports.end()) return found - ports.begin();
  for (const Signature* signature : signatures) {
    const auto port = std::ranges::find(signature->*side, name, &Signature::Port::name);
    if (port != (signature->*side).end()) return port->index;
  }
  found = std::ranges::find(ports, name, as_one_spells);
  return found != ports.end() ? std::optional<size_t>(found - ports.begin()) : std::nullopt;
}

}  // namespace

std::string as_one_spells(const Value* value) {
  std::string name = value->name;
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == ':' || c == '/'; }, '_');
  return name;
}

EntryPoint::EntryPoint(const Model& model, const Options& options) {
  const bool is_chosen = options.has("signature");
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures) {
    keys.push_back(concat("'", signature.key, "'"));
    if (is_chosen ? signature.key != options.text("signature") : signature.graph != 0) continue;
    index = signature.graph;
    signatures.push_back(&signature);
    if (is_chosen) break;
  }
  if (is_chosen && signatures.empty()) {
    fail("the model has no signature '", options.text("signature"), "'; it has ",
         keys.empty() ? "none" : join(keys));
  }
  graph = &model.graphs[index];
}

std::optional<size_t> EntryPoint::find_input(const std::string& name) const {
  return find_port(name, graph->inputs(), signatures, &Signature::inputs);
}

std::optional<size_t> EntryPoint::find_output(const std::string& name) const {
  return find_port(name, graph->outputs(), signatures, &Signature::outputs);
}

std::string describe(const Value& port) {
  return concat("'", port.name, "' (", port.dtype(), port.shape(), ")");
}

std::string describe(std::span<Value* const> ports) {
  std::vector<std::string> all;
  for (const Value* port : ports) all.push_back(describe(*port));
  return all.empty() ? "none" : join(all);
}

}  // namespace oned
