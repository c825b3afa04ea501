#pragma once

#include <optional>

#include "backends/common/claim_request.h"
#include "backends/cpu/kernels/table.h"

namespace oned::cpu {

struct Request : ClaimRequest {
  const KernelTable& table;
};

/// Claims a node of its family, if it has a kernel for its attributes. cpu_backend.cpp lists each
/// one's operators and types.
using Claimer = std::optional<Claim> (*)(const Request&);

std::optional<Claim> claim_bcq_gather(const Request& request);
std::optional<Claim> claim_bcq_product(const Request& request);
std::optional<Claim> claim_bilinear(const Request& request);
std::optional<Claim> claim_binary(const Request& request);
std::optional<Claim> claim_concatenation(const Request& request);
std::optional<Claim> claim_conversion(const Request& request);
std::optional<Claim> claim_widening(const Request& request);
std::optional<Claim> claim_gather(const Request& request);
std::optional<Claim> claim_hybrid(const Request& request);
std::optional<Claim> claim_instance_norm(const Request& request);
std::optional<Claim> claim_l2_norm(const Request& request);
std::optional<Claim> claim_log_softmax(const Request& request);
std::optional<Claim> claim_lstm(const Request& request);
std::optional<Claim> claim_matmul(const Request& request);
std::optional<Claim> claim_nearest(const Request& request);
std::optional<Claim> claim_pad(const Request& request);
std::optional<Claim> claim_pool(const Request& request);
std::optional<Claim> claim_rearrangement(const Request& request);
std::optional<Claim> claim_reduction(const Request& request);
std::optional<Claim> claim_rope(const Request& request);
std::optional<Claim> claim_rms_norm(const Request& request);
std::optional<Claim> claim_select(const Request& request);
std::optional<Claim> claim_shifted_norm(const Request& request);
std::optional<Claim> claim_softmax(const Request& request);
std::optional<Claim> claim_split(const Request& request);
std::optional<Claim> claim_table(const Request& request);
std::optional<Claim> claim_unary(const Request& request);

/// A layer, or an elementwise operator after one, with all before it that one kernel can do.
std::optional<Claim> claim_layers(const Request& request);
/// The same for attention's last operator, and for elementwise operators that follow no layer.
std::optional<Claim> claim_attention(const Request& request);
std::optional<Claim> claim_element_chain(const Request& request);

/// Attention that is exported from PyTorch puts a number in place of each NaN of its softmax. If
/// the request's node does that: the comparison before it.
const Node* nan_test_of(const Request& request);

/// For a claim that copies elements of its first input: brings them to the outputs' scales.
std::optional<Claim> with_rescaling(Claim copying, const KernelTable& table);

}  // namespace oned::cpu
