#pragma once

#include <optional>

#include "core/base/reporter.h"
#include "core/import/common/cut.h"
#include "core/ir/model.h"

namespace oned::caffe {

/// Each may be binary or text.
struct Files {
  /// A network, or Caffe2's predict net.
  Bytes net;
  /// A `.caffemodel`, or the init net.
  std::optional<Bytes> weights;
  /// For messages.
  std::string weights_name;
};

bool looks_like_prototxt(const Bytes& file);
bool looks_like_caffe2(const Bytes& file);

// `cut` names blobs. Each convolution still lies between two transposes. These fail with the list
// of all that is unsupported.
Model import_caffe(const Files& files, const Cut& cut, Reporter& reporter);
Model import_caffe2(const Files& files, const Cut& cut, Reporter& reporter);

}  // namespace oned::caffe
