#include "core/pipeline/connected_parts.h"

#include <algorithm>
#include <set>

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/options/connections.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

using Member = Connections::Member;

/// Keeps the listed order where that can run.
std::vector<const Member*> in_running_order(const Connections& connections) {
  std::set<std::string_view> ready(connections.source.inputs.begin(),
                                   connections.source.inputs.end());
  const auto is_missing = [&](const std::string& name) { return !ready.contains(name); };
  std::list<const Member*> waiting;
  for (const Member& part : connections.parts) waiting.push_back(&part);
  std::vector<const Member*> order;
  while (!waiting.empty()) {
    const auto next = std::ranges::find_if(waiting, [&](const Member* part) {
      return std::ranges::none_of(part->inputs, is_missing);
    });
    if (next == waiting.end()) {
      fail(waiting.front()->file, " needs '",
           *std::ranges::find_if(waiting.front()->inputs, is_missing),
           "', which neither the source's inputs nor a part that can run gives");
    }
    order.push_back(*next);
    ready.insert((*next)->outputs.begin(), (*next)->outputs.end());
    waiting.erase(next);
  }
  return order;
}

Model read_part(const Member& part, const InputFile& list) {
  const Bytes bytes = map_file(list.path.parent_path() / part.file, part.file);
  return with_context(part.file, [&] {
    Model model = read_model(bytes);
    const Graph& graph = model.main();
    require(std::ranges::equal(graph.inputs(), part.inputs, {}, &Value::name) &&
                std::ranges::equal(graph.outputs(), part.outputs, {}, &Value::name),
            "its inputs and outputs are not the listed ones; partition the model again");
    return model;
  });
}

}  // namespace

ConnectedParts::ConnectedParts(const InputFile& file) {
  const Connections connections = Connections::read(map_input(file).text(), file.name);
  with_context(file.name, [&] {
    std::map<std::string, PackagePort> first_readers, writers;
    const auto writer_of = [&](const std::string& name) {
      if (writers.contains(name)) return writers[name];
      require(first_readers.contains(name), "no part gives '", name, "'");
      const PackagePort reader = first_readers[name];
      Graph& graph = models[reader.model].main();
      graph.add_output(graph.inputs()[reader.index]);
      return writers[name] = {reader.model, graph.outputs().size() - 1};
    };
    for (const Member* part : in_running_order(connections)) {
      const size_t place = models.size();
      models.push_back(read_part(*part, file));
      wiring.models.push_back({part->file});
      for (size_t i = 0; i < part->inputs.size(); ++i) {
        const std::string& name = part->inputs[i];
        if (!writers.contains(name) && first_readers.emplace(name, PackagePort{place, i}).second)
          continue;
        wiring.edges.push_back({writer_of(name), {place, i}});
      }
      for (size_t i = 0; i < part->outputs.size(); ++i) {
        writers.emplace(part->outputs[i], PackagePort{place, i});
      }
    }
    for (const std::string& name : connections.source.inputs) {
      require(first_readers.contains(name), "no part takes the input '", name, "'");
      wiring.inputs.push_back(first_readers[name]);
    }
    for (const std::string& name : connections.source.outputs)
      wiring.outputs.push_back(writer_of(name));
  });
}

}  // namespace oned
