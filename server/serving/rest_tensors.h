#pragma once

// The bodies of REST inference, to and from the messages that gRPC has.

#include "core/pipeline/served_description.h"
#include "proto/oned/v1/inference.pb.h"

namespace oned {

/// `json_bytes` is the length of the JSON that starts the body, and binary tensors follow it. Fails
/// as bad input.
void parse_infer_body(std::string_view body, size_t json_bytes, inference::InferRequest& request);
/// For a body that is only the bytes of the model's one input.
void parse_bare_body(std::string body, const ServedDescription& model,
                     inference::InferRequest& request);

struct InferBody {
  std::string bytes;
  /// Set if binary tensors follow the JSON.
  std::optional<size_t> json_bytes;
};
InferBody format_infer_body(const inference::InferRequest& request,
                            const inference::InferResponse& response);

}  // namespace oned
