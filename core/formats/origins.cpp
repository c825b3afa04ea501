#include "core/formats/origins.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <unordered_map>

namespace oned {
namespace {

void append(std::string& table, size_t number) {
  const auto word = static_cast<uint32_t>(number);
  table.append(reinterpret_cast<const char*>(&word), sizeof word);
}

uint32_t take(std::string_view& table) {
  uint32_t word = 0;
  require(table.size() >= sizeof word, "metadata '", kOperatorTable, "' is truncated");
  std::memcpy(&word, table.data(), sizeof word);
  table.remove_prefix(sizeof word);
  return word;
}

}  // namespace

void start_origins(Model& model) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(model.metadata, name, &Metadata::name) > 0;
  };
  if (has(kSourceTable) && has(kOperatorTable)) return;
  std::erase_if(model.metadata, [](const Metadata& entry) {
    return entry.name == kSourceTable || entry.name == kOperatorTable;
  });
  std::string sources;
  append(sources, model.main().nodes().size());
  uint32_t id = 0;
  for (Node* node : model.main().node_list()) {
    append(sources, id);
    append(sources, node->name().size() + 1);
    sources.append(node->name()).push_back('\0');
    node->encoding.origins = {id++};
  }
  model.metadata.push_back({std::string(kSourceTable), Bytes::of(sources)});
  model.metadata.push_back({std::string(kOperatorTable), encode_origins(model.main())});
}

void restore_origins(Model& model) {
  const auto entry = std::ranges::find(model.metadata, kOperatorTable, &Metadata::name);
  if (entry == model.metadata.end()) return;
  const std::vector<Node*> nodes = model.main().node_list();
  std::string_view table = entry->data.text();
  for (uint32_t left = take(table); left > 0; --left) {
    const uint32_t index = take(table);
    std::set<uint32_t> origins;
    for (uint32_t count = take(table); count > 0; --count) origins.insert(take(table));
    if (index < nodes.size()) nodes[index]->encoding.origins.assign(origins.begin(), origins.end());
  }
}

Bytes encode_origins(const Graph& graph) {
  std::unordered_map<const Node*, std::span<const uint32_t>> origins;
  const auto inherit = [&](const Node& heir, const Node* neighbour) {
    if (origins[&heir].empty()) origins[&heir] = origins[neighbour];
  };
  for (const Node& node : graph.nodes()) {
    origins[&node] = node.encoding.origins;
    for (const Value* input : node.inputs()) inherit(node, input ? input->producer() : nullptr);
  }
  std::for_each(graph.nodes().rbegin(), graph.nodes().rend(), [&](const Node& node) {
    for (const Value* input : node.inputs()) {
      if (input && input->producer()) inherit(*input->producer(), &node);
    }
  });

  std::string table;
  append(table, graph.nodes().size());
  size_t index = 0;
  for (const Node& node : graph.nodes()) {
    append(table, index++);
    append(table, origins[&node].size());
    for (const uint32_t origin : origins[&node]) append(table, origin);
  }
  return Bytes::of(table);
}

}  // namespace oned
