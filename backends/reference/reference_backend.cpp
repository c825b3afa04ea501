#include "backends/reference/reference_backend.h"

#include "core/ir/evaluation.h"

namespace oned {
namespace {

class ReferenceKernel : public Kernel {
 public:
  explicit ReferenceKernel(const Node& node) : node_(node) {}

  std::string name() const override { return "reference"; }
  void run(const Operands& operands, int64_t /*tile*/, std::byte* /*scratch*/) const override {
    Evaluation(node_, operands.inputs, operands.outputs).run();
  }

 private:
  const Node& node_;
};

class ReferenceBackend : public Backend {
 public:
  std::optional<Claim> claim(const Node& node, Fusion /*fusion*/) const override {
    return Claim{.nodes = {&node},
                 .inputs = {node.inputs().begin(), node.inputs().end()},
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
