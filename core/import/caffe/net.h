#pragma once

#include <optional>

#include "core/import/caffe/message.h"
#include "core/import/common/cut.h"
#include "core/ir/model.h"

namespace oned::caffe {

struct Lowering;

/// A layer of Caffe, or an operator of Caffe2.
struct Layer {
  std::string type;
  std::string name;
  /// Null if it is not supported.
  const Lowering* lowering;
  std::vector<std::string> bottoms;
  std::vector<std::string> tops;
  /// As the file has it.
  Message settings;
  /// Caffe's weights.
  std::vector<Message> blobs;
};

struct NetInput {
  std::string name;
  /// Without a rank if the file gives none.
  Shape shape = Shape::unranked();
};

/// Layers in the order in which they run. A blob's name means what was last written to it.
struct Net {
  std::string name;
  std::vector<NetInput> inputs;
  std::vector<Layer> layers;
  std::vector<std::string> outputs;
  /// The format's word for its layers.
  std::string_view noun;
  /// What a layer that lacks its weights says.
  std::string without_weights;
};

/// The blobs that are written last and not read afterwards, sorted.
std::vector<std::string> unread_blobs(const std::vector<Layer>& layers);

/// Lowers the layers that the outputs need.
Model lower_net(const Net& net, const Cut& cut);

}  // namespace oned::caffe
