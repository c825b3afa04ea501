#include "core/options/pass_names.h"

#include <algorithm>

namespace oned {
namespace {

constexpr PassName kPasses[] = {
    {"fold_constants", "compute any operator on constants, unless the model would grow"},
    {"fold_dequantize", "turn a DEQUANTIZE of a constant into a float32 constant"},
    {"fold_dwconv", "compute a DEPTHWISE_CONV_2D of constants"},
    {"fold_fully_connected", "compute a FULLY_CONNECTED of constants"},
    {"fold_mul", "compute a MUL of constants"},
    {"fold_reshape", "compute a RESHAPE of a constant"},
    {"fold_squeeze", "compute a SQUEEZE of a constant"},
    {"fuse_activation_function",
     "make a RELU, RELU6 or RELU_N1_TO_1 part of the operator before it"},
    {"fuse_add_to_fullyconnected_bias", "fold a constant ADD into the FULLY_CONNECTED after it"},
    {"fuse_add_with_conv", "fold a per-channel ADD into the CONV_2D before it"},
    {"fuse_add_with_dwconv", "fold a per-channel ADD into the DEPTHWISE_CONV_2D before it"},
    {"fuse_add_with_fully_connected", "fold a per-channel ADD into the FULLY_CONNECTED before it"},
    {"fuse_batchnorm_with_conv", "fold a per-channel MUL and ADD into the CONV_2D before them"},
    {"fuse_batchnorm_with_dwconv",
     "fold a per-channel MUL and ADD into the DEPTHWISE_CONV_2D before them"},
    {"fuse_mul_to_fullyconnected_weights", "fold a constant MUL into the FULLY_CONNECTED after it"},
    {"fuse_mul_with_conv", "fold a per-channel MUL into the CONV_2D before it"},
    {"fuse_mul_with_dwconv", "fold a per-channel MUL into the DEPTHWISE_CONV_2D before it"},
    {"fuse_mul_with_fullyconnected", "fold a per-channel MUL into the FULLY_CONNECTED before it"},
    {"remove_redundant_reshape", "merge a RESHAPE with the RESHAPE or SQUEEZE before it"},
    {"remove_redundant_transpose", "merge or cancel two TRANSPOSEs in a row"},
    {"remove_unnecessary_reshape",
     "drop RESHAPEs that keep the shape, or cancel around elementwise operators"},
    {"remove_unnecessary_transpose",
     "drop TRANSPOSEs that move nothing, or cancel around a RESHAPE"},
    {"substitute_squeeze_to_reshape", "turn a SQUEEZE into a RESHAPE"},
    {"substitute_transpose_to_reshape",
     "turn a TRANSPOSE that moves only axes of size 1 into a RESHAPE"},
};

constexpr std::string_view kMissingOnePasses[] = {
    "common_subexpression_elimination",
    "convert_nchw_to_nhwc",
    "decompose_hardswish",
    "decompose_softmax",
    "dynamic_batch_to_single_batch",
    "expand_broadcast_const",
    "fold_add_v2",
    "fold_cast",
    "fold_densify",
    "fold_gather",
    "fold_shape",
    "fold_sparse_to_dense",
    "forward_reshape_to_unaryop",
    "forward_transpose_op",
    "fuse_add_with_tconv",
    "fuse_batchnorm_with_tconv",
    "fuse_bcq",
    "fuse_gelu",
    "fuse_horizontal_fc_layers",
    "fuse_instnorm",
    "fuse_mean_with_mean",
    "fuse_mul_with_div",
    "fuse_mul_with_rmsnorm",
    "fuse_preactivation_batchnorm",
    "fuse_prelu",
    "fuse_rmsnorm",
    "fuse_rope",
    "fuse_rsqrt",
    "fuse_slice_with_tconv",
    "fuse_transpose_with_mean",
    "make_batchnorm_gamma_positive",
    "nchw_to_nhwc_input_shape",
    "nchw_to_nhwc_output_shape",
    "remove_duplicate_const",
    "remove_fakequant",
    "remove_gather_guard",
    "remove_qdq_for_mpo",
    "remove_quantdequant",
    "remove_redundant_quantize",
    "remove_unnecessary_add",
    "remove_unnecessary_cast",
    "remove_unnecessary_div",
    "remove_unnecessary_mul",
    "remove_unnecessary_slice",
    "remove_unnecessary_split",
    "remove_unnecessary_strided_slice",
    "replace_cw_mul_add_with_depthwise_conv",
    "replace_non_const_fc_with_batch_matmul",
    "replace_sub_with_add",
    "replace_with_fc_gelu_fc",
    "resolve_customop_add",
    "resolve_customop_batchmatmul",
    "resolve_customop_matmul",
    "resolve_customop_max_pool_with_argmax",
    "resolve_customop_splitv",
    "resolve_former_customop",
    "shuffle_weight_to_16x1float32",
    "substitute_expand_dims_to_reshape",
    "substitute_pack_to_reshape",
    "substitute_padv2_to_pad",
    "substitute_splitv_to_split",
    "substitute_strided_slice_to_reshape",
    "transform_min_max_to_relu6",
    "transform_min_relu_to_relu6",
    "transform_sqrt_div_to_rsqrt_mul",
    "unroll_unidirseqlstm",
};

}  // namespace

std::span<const PassName> pass_names() { return kPasses; }

std::span<const std::string_view> missing_one_passes() { return kMissingOnePasses; }

bool is_missing_one_pass(std::string_view name) {
  return std::ranges::find(kMissingOnePasses, name) != std::end(kMissingOnePasses);
}

}  // namespace oned
