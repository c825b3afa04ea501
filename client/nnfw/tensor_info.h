#pragma once

#include "client/nnfw/include/nnfw.h"
#include "core/ir/tensor.h"

namespace oned::nnfw {

/// A failure with a status of its own. An Error gives NNFW_STATUS_ERROR.
class Failure : public std::runtime_error {
 public:
  Failure(NNFW_STATUS status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  NNFW_STATUS status() const { return status_; }

 private:
  NNFW_STATUS status_;
};

/// Unknown sizes are 1.
nnfw_tensorinfo info_of(const TensorType& type);
Shape shape_of(const nnfw_tensorinfo& info);

}  // namespace oned::nnfw
