#pragma once

#include <vector>

#include "backends/plugin/oned_plugin.h"
#include "core/ir/graph.h"

// Translates between the IR and the types of oned_plugin.h.
namespace oned::plugin {

/// A node as a plug-in sees it. It points into the node.
class OperatorView {
 public:
  explicit OperatorView(const Node& node);
  OperatorView(const OperatorView&) = delete;
  OperatorView& operator=(const OperatorView&) = delete;

  const oned_operator* get() const { return &view_; }

 private:
  std::string type_;
  Attributes attributes_;
  std::vector<std::vector<double>> numbers_;
  std::vector<oned_attribute> attribute_views_;
  std::vector<oned_tensor> inputs_;
  std::vector<oned_tensor> outputs_;
  oned_operator view_;
};

/// These two fail unless a plug-in's answer is valid and static.
Shape shape_from(const oned_shape& shape);
TensorType type_from(const oned_tensor& tensor);

}  // namespace oned::plugin
