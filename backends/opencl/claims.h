#pragma once

#include <optional>

#include "backends/common/claim_request.h"
#include "backends/opencl/recipe.h"
#include "core/ops/window.h"

namespace oned::opencl {

/// The node's tensors are small enough for kernels to count their bytes in an int.
struct Request : ClaimRequest {
  const ClDevice& device;

  /// A claim's `prepare`, from a function that gives recipes.
  template <class Recipes>
  auto preparing(const Recipes& recipes) const {
    return
        [&device = device, recipes](const Preparation&) { return variants_of(device, recipes()); };
  }
  /// The same, from a function that gives the launches for a work size's grain.
  auto preparing(std::string_view family,
                 const std::function<std::vector<Launch>(int grain)>& launches) const {
    const std::string name = kernel_name(device, family, node.output()->type);
    return preparing(
        [&device = device, name, launches] { return at_work_sizes(device, name, launches); });
  }
};

/// Throws Error if its positions do not fit an int.
Sliding sliding_of(const Window& window, int64_t images, int64_t channels);
/// An item's channels: whole vectors, about `elements` of them.
int channel_span(const ClDevice& device, int64_t channels, int64_t elements);
/// Runs rows.cl over a tensor. Its buffers are the output, the input and any factors.
Launch rows_launch(const ClDevice& device, RowArgs args, std::vector<Slot> buffers, int grain);

// Each claims a node of its family, if it has a kernel for its attributes. opencl_backend.cpp lists
// their operators and types.
std::optional<Claim> claim_bilinear(const Request& request);
std::optional<Claim> claim_concatenation(const Request& request);
std::optional<Claim> claim_function(const Request& request);
std::optional<Claim> claim_gather(const Request& request);
std::optional<Claim> claim_integers(const Request& request);
std::optional<Claim> claim_layer(const Request& request);
std::optional<Claim> claim_lookup(const Request& request);
std::optional<Claim> claim_matmul(const Request& request);
std::optional<Claim> claim_nearest(const Request& request);
std::optional<Claim> claim_norm(const Request& request);
std::optional<Claim> claim_pad(const Request& request);
std::optional<Claim> claim_pool(const Request& request);
std::optional<Claim> claim_rearrangement(const Request& request);
std::optional<Claim> claim_reduction(const Request& request);
std::optional<Claim> claim_residual(const Request& request);
std::optional<Claim> claim_rope(const Request& request);
std::optional<Claim> claim_softmax(const Request& request);
std::optional<Claim> claim_split(const Request& request);

}  // namespace oned::opencl
