#include "core/formats/package_linker.h"

#include <set>
#include <unordered_map>

#include "core/formats/circle.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/ops/control_flow.h"
#include "core/ops/conversion.h"
#include "core/ops/resources.h"

namespace oned {
namespace {

class Linker {
 public:
  explicit Linker(const Package& package) : package_(package) { linked_.graphs.emplace_back(); }

  Model link(std::vector<Model> models) && {
    for (size_t i = 0; i < models.size(); ++i) {
      with_context(package_.models[i].name, [&] { add(std::move(models[i])); });
    }
    for (const PackagePort& port : package_.inputs) linked_.main().add_input(take_input(port));
    for (const Package::Edge& edge : package_.edges) {
      with_context(concat("the edge from ", edge.from, " to ", edge.to), [&] { connect(edge); });
    }
    for (const PackagePort& port : package_.outputs) linked_.main().add_output(output_at(port));
    require_all_inputs_fed();
    for (const auto& [port, ends] : identities_)
      linked_.main().replace_uses(ends.second, ends.first);
    linked_.main().remove_dead();
    infer_shapes(linked_.main());
    return std::move(linked_);
  }

 private:
  struct Member {
    std::vector<Value*> inputs;
    std::vector<Value*> outputs;
    /// The place of its first operator.
    size_t start;
  };

  void add(Model model) {
    for (Graph& graph : model.graphs) {
      for (Node* node : graph.node_list()) {
        require(!node->as<Opaque>() || model.graphs.size() == 1, *node,
                " is unknown, so its model's subgraphs cannot be renumbered");
        node->op = relocated(*node);
      }
    }
    Graph& main = linked_.main();
    std::unordered_map<const Value*, Value*> twins = {{nullptr, nullptr}};
    for (const Value& value : model.main().values()) twins[&value] = main.add_value(value);
    const auto twins_of = [&](std::span<Value* const> values) {
      std::vector<Value*> all(values.size());
      std::ranges::transform(values, all.begin(),
                             [&](const Value* value) { return twins.at(value); });
      return all;
    };
    members_.push_back(
        {twins_of(model.main().inputs()), twins_of(model.main().outputs()), nodes_.size()});
    for (const Node& node : model.main().nodes()) {
      nodes_.push_back(main.add_node(node.op, twins_of(node.inputs()), twins_of(node.outputs())));
      nodes_.back()->encoding = node.encoding;
    }
    std::move(model.graphs.begin() + 1, model.graphs.end(), std::back_inserter(linked_.graphs));
  }

  /// With the subgraphs' new numbers, and with names for its state that no other model has.
  Operator relocated(const Node& node) {
    require(std::ranges::count(called_graphs(node), 0) == 0, node, " calls the main subgraph");
    const auto shift = static_cast<int32_t>(linked_.graphs.size() - 1);
    if (const auto* op = node.as<If>()) return If{op->then_graph + shift, op->else_graph + shift};
    if (const auto* op = node.as<While>()) return While{op->condition + shift, op->body + shift};
    if (const auto* op = node.as<CallOnce>()) return CallOnce{op->graph + shift};
    if (const auto* op = node.as<VarHandle>()) {
      return VarHandle{concat(members_.size(), '/', op->container), op->shared_name};
    }
    if (const auto* op = node.as<Hashtable>()) {
      const auto entry =
          table_ids_.try_emplace({members_.size(), op->table_id}, table_ids_.size()).first;
      return Hashtable{entry->second, op->key_dtype, op->value_dtype};
    }
    return node.op;
  }

  Value* port_of(const PackagePort& port, std::vector<Value*> Member::* ports,
                 const char* what) const {
    require(port.model < members_.size() && port.index < (members_[port.model].*ports).size(),
            "there is no ", what, " ", port);
    return (members_[port.model].*ports)[port.index];
  }
  Value* output_at(const PackagePort& port) const {
    return port_of(port, &Member::outputs, "output");
  }
  Value* take_input(const PackagePort& port) {
    require(fed_.insert(port).second, "input ", port, " is fed twice");
    return port_of(port, &Member::inputs, "input");
  }

  void connect(const Package::Edge& edge) {
    Value *from = output_at(edge.from), *to = take_input(edge.to);
    require(edge.from.model < edge.to.model, "it must lead to a later model");
    const auto is_real = [](const Value* end) {
      return end->dtype() == DType::kFloat32 || end->type.is_quantized();
    };
    const bool is_same =
        from->dtype() == to->dtype() && from->type.quantization == to->type.quantization;
    require(
        !from->shape().conflicts_with(to->shape()) && (is_same || (is_real(from) && is_real(to))),
        from->type, " does not fit ", to->type);
    if (is_same) {
      identities_[edge.to] = {from, to};
      return;
    }
    const size_t start = members_[edge.to.model].start;
    linked_.main().add_node(to->type.is_quantized() ? Operator(Quantize{}) : Dequantize{},
                            std::array{from}, std::array{to},
                            start < nodes_.size() ? nodes_[start] : nullptr);
  }

  void require_all_inputs_fed() const {
    for (size_t model = 0; model < members_.size(); ++model) {
      for (size_t index = 0; index < members_[model].inputs.size(); ++index) {
        require(fed_.contains({model, index}), "input ", PackagePort{model, index},
                R"( is in neither "pkg-inputs" nor "model-connect")");
      }
    }
  }

  const Package& package_;
  Model linked_;
  std::vector<Member> members_;
  std::vector<Node*> nodes_;
  std::set<PackagePort> fed_;
  /// The last model's first, since an input may itself be the start of a later edge.
  std::map<PackagePort, std::pair<Value*, Value*>, std::greater<>> identities_;
  std::map<std::pair<size_t, int32_t>, int32_t> table_ids_;
};

Model read_member(const Package::File& file, const MemberOpener& open_member) {
  // As in onert, the extension stands in for a missing type.
  const std::string extension = std::filesystem::path(file.name).extension();
  const std::string type =
      file.type.empty() && !extension.empty() ? extension.substr(1) : file.type;
  if (type == "circle" || type == "tflite") return read_model(file.bytes);
  if (std::optional<Graph> graph = open_member ? open_member(type, file.bytes) : std::nullopt) {
    Model model;
    model.graphs.push_back(std::move(*graph));
    return model;
  }
  require(file.type.empty(), "model type '", type, "' is not 'circle' or 'tflite', ",
          open_member ? "and no plug-in runs it" : "so the package can only be run, by a plug-in");
  return read_model(file.bytes);
}

}  // namespace

Model link_models(const Package& wiring, std::vector<Model> models) {
  return Linker(wiring).link(std::move(models));
}

Model link_package(const Package& package, const MemberOpener& open_member) {
  std::vector<Model> models;
  models.reserve(package.models.size());
  for (const Package::File& file : package.models) {
    models.push_back(with_context(file.name, [&] { return read_member(file, open_member); }));
  }
  return models.size() > 1 ? link_models(package, std::move(models)) : std::move(models[0]);
}

}  // namespace oned
