#include "client/nnfw/custom_backend.h"

#include "client/nnfw/tensor_info.h"
#include "core/runtime/backend.h"

namespace oned::nnfw {
namespace {

class CustomKernel : public Kernel {
 public:
  CustomKernel(const Node& node, nnfw_custom_eval eval) : node_(node), eval_(eval) {}

  std::string name() const override { return "custom"; }

  void run(const Operands& operands, int64_t /*tile*/, std::byte* /*scratch*/) const override {
    const auto describe = [](std::span<Value* const> values, const auto& addresses) {
      std::vector<nnfw_operand> all(values.size());
      for (size_t i = 0; i < all.size(); ++i) {
        if (values[i]) all[i] = {info_of(values[i]->type), const_cast<std::byte*>(addresses[i])};
      }
      return all;
    };
    std::vector inputs = describe(node_.inputs(), operands.inputs);
    std::vector outputs = describe(node_.outputs(), operands.outputs);
    nnfw_custom_kernel_params params = {inputs.size(), inputs.data(), outputs.size(),
                                        outputs.data()};
    std::string options(
        node_.as<Opaque>()->custom_options.text());  // The function may write to it.
    eval_(&params, options.data(), options.size());
  }

 private:
  const Node& node_;
  nnfw_custom_eval eval_;
};

class CustomBackend : public Backend {
 public:
  explicit CustomBackend(CustomOperators operators) : operators_(std::move(operators)) {}

  bool supplies(const Node& node) const override {
    return node.as<Opaque>() != nullptr && operators_.contains(node.as<Opaque>()->name);
  }

  std::optional<Claim> claim(const Node& node, Fusion /*fusion*/) const override {
    if (!supplies(node)) return std::nullopt;
    return Claim{
        {&node}, {node.inputs().begin(), node.inputs().end()}, {}, [&](const Preparation&) {
          return Variants{
              std::make_shared<CustomKernel>(node, operators_.at(node.as<Opaque>()->name))};
        }};
  }

 private:
  CustomOperators operators_;
};

}  // namespace

Backends with_custom_operators(const Backends& backends, CustomOperators operators) {
  if (operators.empty()) return backends;
  // Under the name that ONE runs them on.
  std::vector<Backends::Entry> spare = {
      {"builtin", std::make_shared<CustomBackend>(std::move(operators))}};
  for (const Backends::Entry& entry : backends.all()) {
    if (std::ranges::count(backends.entries(), entry.name, &Backends::Entry::name) == 0)
      spare.push_back(entry);
  }
  return Backends(backends.entries(), std::move(spare));
}

}  // namespace oned::nnfw
