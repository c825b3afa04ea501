#pragma once

// From the protocol's messages to a lane's request, and from its outputs back.

#include "proto/oned/v1/inference.pb.h"
#include "server/serving/served_version.h"
#include "server/serving/shared_regions.h"

namespace oned {

/// Typed reading of a request's or a tensor's parameters. Each refuses a value of another type.
class Parameters {
 public:
  explicit Parameters(const google::protobuf::Map<std::string, inference::Parameter>& values)
      : values_(values) {}

  /// The results for an absent one are false, 0 and empty.
  bool flag(const std::string& name) const;
  uint64_t count(const std::string& name) const;
  std::string text(const std::string& name) const;
  /// A text, or a count other than 0.
  std::string identifier(const std::string& name) const;

 private:
  const inference::Parameter* find(const std::string& name) const;

  const google::protobuf::Map<std::string, inference::Parameter>& values_;
};

struct BindingParts {
  const Caller& caller;
  SharedRegions& regions;
  /// Of a tensor in shared memory.
  size_t max_bytes;
};

/// Checks all that can be checked before running. The result refers to both messages, and fills
/// `response` when it is delivered. It has no `done` and no sequence yet.
RequestPtr bind_request(const inference::InferRequest& message, inference::InferResponse& response,
                        const VersionPtr& version, const BindingParts& parts);

}  // namespace oned
