#include "backends/reference/reference_backend.h"

#include "core/ir/evaluation.h"

namespace oned {
namespace {

class ReferenceKernel : public Kernel {
 public:
  explicit ReferenceKernel(const Node& node) : node_(node) {}

  std::string name() const override { return "reference"; }
  void run(const Operands& operands, int64_t /*tile*/, std::byte* /*scratch*/) const override {
    Evaluation(node_, operands.inputs, operands.outputs, operands.state).run();
  }

 private:
  const Node& node_;
};

/// An elementwise kernel reads each position before it writes it.
std::vector<int> overwritable_inputs(const Node& node) {
  std::vector<int> indices;
  if (node.op.def().kind != OpKind::kElementwise || node.outputs().size() != 1) return indices;
  const int64_t size = element_size(node.output()->dtype());
  for (int i = 0; i < std::ssize(node.inputs()); ++i) {
    if (node.input(i) && size > 0 && element_size(node.input(i)->dtype()) == size) {
      indices.push_back(i);
    }
  }
  return indices;
}

class ReferenceBackend : public Backend {
 public:
  std::optional<Claim> claim(const Node& node, Fusion /*fusion*/) const override {
    return Claim{.nodes = {&node},
                 .inputs = {node.inputs().begin(), node.inputs().end()},
                 .overwritable = overwritable_inputs(node),
                 .prepare = [&node](const Preparation&) {
                   return Variants{std::make_shared<ReferenceKernel>(node)};
                 }};
  }
};

}  // namespace

std::shared_ptr<const Backend> make_reference_backend() {
  return std::make_shared<ReferenceBackend>();
}

}  // namespace oned
