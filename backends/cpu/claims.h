#pragma once

#include "backends/cpu/kernels/table.h"
#include "core/runtime/backend.h"

namespace oned::cpu {

struct Request {
  const Node& node;
  Fusion fusion;
  const KernelTable& table;

  /// The operator that writes `value`, if nothing else reads that and the two may be fused.
  const Node* fusable_producer(const Value& value) const {
    return fusion == Fusion::kAllowed && value.has_one_use() ? value.producer() : nullptr;
  }
};

/// Claims the node if it is of this family, and of types and attributes that its kernel has.
using Claimer = std::optional<Claim> (*)(const Request&);

std::optional<Claim> claim_binary(const Request& request);
std::optional<Claim> claim_concatenation(const Request& request);
std::optional<Claim> claim_conversion(const Request& request);
std::optional<Claim> claim_depthwise(const Request& request);
std::optional<Claim> claim_gemm(const Request& request);
std::optional<Claim> claim_mean(const Request& request);
std::optional<Claim> claim_pad(const Request& request);
std::optional<Claim> claim_pool(const Request& request);
std::optional<Claim> claim_softmax(const Request& request);

}  // namespace oned::cpu
