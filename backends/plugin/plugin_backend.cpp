#include "backends/plugin/plugin_backend.h"

#include <algorithm>

#include "backends/plugin/library.h"
#include "backends/plugin/operator_view.h"
#include "core/runtime/backend.h"

namespace oned {
namespace {

using plugin::Library;
using plugin::OperatorView;

/// Opaque::builtin_code of a custom operator, and of a precompiled member. No file can spell the
/// second, so a plug-in's members always have the ports that it described.
constexpr int32_t kCustomCode = 32;
constexpr int32_t kMemberCode = -1;

bool lists(const char* const* names, std::string_view name) {
  for (; names != nullptr && *names != nullptr; ++names) {
    if (*names == name) return true;
  }
  return false;
}

/// Strings, resources and variables have no form in the C interface.
bool has_plain_operands(const Node& node) {
  const auto is_plain = [](const Value* value) {
    constexpr TypeSet kIndirect = {DType::kString, DType::kResource, DType::kVariant};
    return !value ||
           (!value->is_variable && !value->sparsity && !kIndirect.contains(value->dtype()));
  };
  return std::ranges::all_of(node.inputs(), is_plain) &&
         std::ranges::all_of(node.outputs(), is_plain);
}

class PluginKernel : public Kernel {
 public:
  PluginKernel(const Library& library, const Node& node)
      : library_(library), plugin_(library.opened()), node_(node), view_(node) {
    library_.check(plugin_.prepare(view_.get(), &kernel_));
  }
  PluginKernel(const PluginKernel&) = delete;
  PluginKernel& operator=(const PluginKernel&) = delete;
  ~PluginKernel() override {
    if (plugin_.release != nullptr) plugin_.release(kernel_);
  }

  std::string name() const override { return "plugin"; }

  void run(const Operands& operands, int64_t /*tile*/, std::byte* /*scratch*/) const override {
    const oned_error error =
        plugin_.run(kernel_, reinterpret_cast<const void* const*>(operands.inputs.data()),
                    reinterpret_cast<void* const*>(operands.outputs.data()));
    if (error != nullptr) with_context(node_, [&] { library_.check(error); });
  }

 private:
  const Library& library_;
  const oned_plugin& plugin_;
  const Node& node_;
  OperatorView view_;
  void* kernel_ = nullptr;
};

class PluginBackend : public Backend {
 public:
  explicit PluginBackend(std::filesystem::path file) : library_(std::move(file)) {}

  std::optional<Claim> claim(const Node& node, Fusion /*fusion*/) const override {
    const oned_plugin& plugin = library_.opened();
    const auto claims_builtin = [&] {
      return plugin.claims != nullptr && !node.has_effects() && has_plain_operands(node) &&
             plugin.claims(OperatorView(node).get()) != 0;
    };
    if (!supplies(node) && !claims_builtin()) return std::nullopt;
    return Claim{
        {&node}, {node.inputs().begin(), node.inputs().end()}, {}, [&](const Preparation&) {
          return Variants{std::make_shared<PluginKernel>(library_, node)};
        }};
  }

  std::string why_not(const Node& /*node*/) const override {
    return "the plug-in does not claim it";
  }

  std::string identity() const override { return library_.identity(); }

  const Device* device() const override {
    library_.opened();
    return nullptr;
  }

  bool supplies(const Node& node) const override {
    const auto* op = node.as<Opaque>();
    const oned_plugin* plugin = op != nullptr ? library_.loaded() : nullptr;
    if (plugin == nullptr || !has_plain_operands(node)) return false;
    if (op->builtin_code == kMemberCode) return lists(plugin->member_types, op->name);
    return op->builtin_code == kCustomCode && lists(plugin->custom_operators, op->name);
  }

  std::vector<Shape> output_shapes(const Node& node) const override {
    const oned_plugin& plugin = library_.opened();
    if (plugin.infer_shapes == nullptr || node.as<Opaque>()->builtin_code == kMemberCode) return {};
    const OperatorView view(node);
    std::vector<oned_shape> given(node.outputs().size());
    for (size_t i = 0; i < given.size(); ++i) given[i] = view.get()->outputs[i].shape;
    library_.check(plugin.infer_shapes(view.get(), given.data()));
    std::vector<Shape> shapes(given.size());
    with_context("its plug-in",
                 [&] { std::ranges::transform(given, shapes.begin(), plugin::shape_from); });
    return shapes;
  }

  std::optional<Graph> open_precompiled(std::string_view type, const Bytes& file) const override {
    if (library_.loaded() == nullptr || !lists(library_.loaded()->member_types, type))
      return std::nullopt;
    const auto ports = std::make_unique<oned_ports>();
    const std::string name(type);
    library_.check(
        library_.opened().describe_member(name.c_str(), file.data(), file.size(), ports.get()));
    Graph graph;
    const auto add_values = [&](const oned_tensor* tensors, size_t count, const char* role) {
      require(count <= ONED_MAX_PORTS, "it gives more than ", ONED_MAX_PORTS, " ports");
      std::vector<Value*> values;
      for (const oned_tensor& tensor : std::span(tensors, count))
        values.push_back(graph.add_value(
            {graph.fresh_name(tensor.name ? tensor.name : role), plugin::type_from(tensor)}));
      return values;
    };
    with_context("its plug-in", [&] {
      const auto inputs = add_values(ports->inputs, ports->input_count, "input");
      const auto outputs = add_values(ports->outputs, ports->output_count, "output");
      require(!outputs.empty(), "it gives no outputs");
      graph.add_node(Opaque{.name = name, .builtin_code = kMemberCode, .custom_options = file},
                     inputs, outputs);
      for (Value* input : inputs) graph.add_input(input);
      for (Value* output : outputs) graph.add_output(output);
    });
    return graph;
  }

 private:
  Library library_;
};

}  // namespace

std::shared_ptr<const Backend> make_plugin_backend(std::filesystem::path file) {
  return std::make_shared<PluginBackend>(std::move(file));
}

std::vector<Backends::Entry> find_plugins(const std::filesystem::path& folder) {
  constexpr std::string_view kPrefix = "libbackend_";
  std::vector<Backends::Entry> plugins;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
    const std::string stem = file.path().stem();
    if (stem.starts_with(kPrefix) && stem != kPrefix && file.path().extension() == ".so")
      plugins.push_back({stem.substr(kPrefix.size()), make_plugin_backend(file.path())});
  }
  require(!error, "cannot list ", folder.native(), ": ", error.message());
  std::ranges::sort(plugins, {}, &Backends::Entry::name);
  return plugins;
}

}  // namespace oned
