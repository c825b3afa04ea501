#include "core/import/common/port_names.h"

namespace oned {

void name_ports(Graph& graph, const std::vector<std::string>& outputs) {
  std::unordered_set<std::string> taken;
  std::unordered_set<const Value*> named;
  const auto claim = [&](Value* value, const std::string& name) {
    if (!named.insert(value).second) return;
    std::string unique = name;
    for (int repeats = 1; !taken.insert(unique).second; ++repeats)
      unique = concat(name, '_', repeats);
    value->name = std::move(unique);
  };
  for (Value* input : graph.inputs()) claim(input, input->name);
  for (size_t i = 0; i < outputs.size(); ++i) claim(graph.outputs()[i], outputs[i]);
  for (Value* value : graph.value_list()) claim(value, value->name);
}

}  // namespace oned
