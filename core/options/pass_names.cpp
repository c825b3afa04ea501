#include "core/options/pass_names.h"

#include <algorithm>

namespace oned {
namespace {

constexpr PassName kPasses[] = {
    {"fuse_activation_function", "make a RELU the fused activation of the operator before it"},
    {"fuse_batchnorm_with_conv", "fold a per-channel MUL and ADD into the CONV_2D before them"},
};

constexpr std::string_view kMissingOnePasses[] = {"fuse_instnorm"};

}  // namespace

std::span<const PassName> pass_names() { return kPasses; }

bool is_missing_one_pass(std::string_view name) {
  return std::ranges::find(kMissingOnePasses, name) != std::end(kMissingOnePasses);
}

}  // namespace oned
