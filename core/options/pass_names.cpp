#include "core/options/pass_names.h"

#include "core/base/error.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

using enum PassResult;

constexpr PassName kPasses[] = {
    {"common_subexpression_elimination", kExact, kInAuto | kInO1,
     "merge equal operators that have equal inputs"},
    {"convert_nchw_to_nhwc", kRounds, kInAuto,
     "move TRANSPOSEs through the graph until the fewest are left"},
    {"decompose_hardswish", kRounds, 0, "spell out HARD_SWISH as `x * relu6(x + 3) / 6`"},
    {"decompose_softmax", kRounds, 0, "spell out SOFTMAX with REDUCE_MAX, SUB, EXP, SUM and DIV"},
    {"dynamic_batch_to_single_batch", kChangesInterface, 0,
     "fix the unknown first size of inputs of rank 4 at 1"},
    {"expand_broadcast_const", kExact, 0,
     "enlarge a constant that an ADD, SUB, MUL or DIV broadcasts"},
    {"fold_add_v2", kExact, kInO1, "compute a custom AddV2 of constants"},
    {"fold_cast", kExact, kInO1, "compute a CAST of a constant"},
    {"fold_constants", kRounds, kInAuto,
     "compute any operator on constants, unless the model would grow"},
    {"fold_densify", kExact, kInO1, "turn a DENSIFY of a sparse constant into a dense one"},
    {"fold_dequantize", kExact, kInO1,
     "turn a DEQUANTIZE of a constant, or of rows gathered from one, into float32"},
    {"fold_dwconv", kRounds, kInO1, "compute a DEPTHWISE_CONV_2D of constants"},
    {"fold_fully_connected", kRounds, kInO1, "compute a FULLY_CONNECTED of constants"},
    {"fold_gather", kExact, kInO1, "compute a GATHER of constants"},
    {"fold_mul", kExact, kInO1, "compute a MUL of constants"},
    {"fold_reshape", kExact, kInO1, "compute a RESHAPE of a constant"},
    {"fold_shape", kExact, kInO1, "turn the SHAPE of a tensor of known sizes into a constant"},
    {"fold_sparse_to_dense", kExact, kInO1,
     "compute a SPARSE_TO_DENSE that has no indices, or only constants"},
    {"fold_squeeze", kExact, kInO1, "compute a SQUEEZE of a constant"},
    {"forward_reshape_to_unaryop", kExact, kInO1,
     "move a RESHAPE behind a NEG, ABS, LOGISTIC, scaling or MEAN"},
    {"forward_transpose_op", kExact, kInO1,
     "move TRANSPOSEs behind an elementwise operator or a PAD"},
    {"fuse_activation_function", kExact, kInAuto | kInO1,
     "make a RELU, RELU6 or RELU_N1_TO_1 part of the operator before it"},
    {"fuse_add_to_fullyconnected_bias", kRounds, kInO1,
     "fold a constant ADD into the FULLY_CONNECTED after it"},
    {"fuse_add_with_conv", kRounds, kInAuto | kInO1,
     "fold a per-channel ADD or SUB into the CONV_2D before it"},
    {"fuse_add_with_dwconv", kRounds, kInAuto,
     "fold a per-channel ADD or SUB into the DEPTHWISE_CONV_2D before it"},
    {"fuse_add_with_fully_connected", kRounds, kInAuto | kInO1,
     "fold a per-channel ADD or SUB into the FULLY_CONNECTED before it"},
    {"fuse_add_with_tconv", kRounds, kInAuto | kInO1,
     "fold a per-channel ADD or SUB into the TRANSPOSE_CONV before it"},
    {"fuse_batchnorm_with_conv", kRounds, kInAuto | kInO1,
     "fold a per-channel MUL and ADD into the CONV_2D before them"},
    {"fuse_batchnorm_with_dwconv", kRounds, kInAuto | kInO1,
     "fold a per-channel MUL and ADD into the DEPTHWISE_CONV_2D before them"},
    {"fuse_batchnorm_with_tconv", kRounds, kInAuto | kInO1,
     "fold a per-channel MUL and ADD into the TRANSPOSE_CONV before them"},
    {"fuse_bcq", kChangesInterface, kInOldO1,
     "use the binary codes from `import bcq` in place of their weights, and drop those outputs"},
    {"fuse_gelu", kRounds, kInAuto | kInO1, "recognize GELU, written with Erf or with TANH"},
    {"fuse_hardswish", kRounds, kInAuto, "recognize HARD_SWISH"},
    {"fuse_horizontal_fc_layers", kRounds, kInAuto | kInO1,
     "make one FULLY_CONNECTED of the sum of two on one input"},
    {"fuse_instnorm", kRounds, kInAuto | kInO1 | kInOldO1,
     "recognize INSTANCE_NORM; by name, also where epsilon lies outside the root, which changes "
     "the values"},
    {"fuse_layernorm", kRounds, kInAuto,
     "turn a normalization over the last axis into MEAN, SUB, RMS_NORM and ADD"},
    {"fuse_mean_with_mean", kRounds, kInAuto | kInO1, "make one MEAN of two in a row"},
    {"fuse_mul_to_conv_weights", kRounds, kInAuto,
     "fold a per-channel MUL into the CONV_2D after it"},
    {"fuse_mul_to_fullyconnected_weights", kRounds, kInAuto | kInO1,
     "fold a constant MUL into the FULLY_CONNECTED after it"},
    {"fuse_mul_with_conv", kRounds, kInAuto | kInO1,
     "fold a per-channel MUL or DIV into the CONV_2D before it"},
    {"fuse_mul_with_div", kRounds, kInAuto | kInO1,
     "merge a constant MUL with a DIV that has a constant operand"},
    {"fuse_mul_with_dwconv", kRounds, kInAuto,
     "fold a per-channel MUL or DIV into the DEPTHWISE_CONV_2D before it"},
    {"fuse_mul_with_fullyconnected", kRounds, kInAuto | kInO1,
     "fold a per-channel MUL or DIV into the FULLY_CONNECTED before it"},
    {"fuse_mul_with_mul", kRounds, kInAuto, "merge two constant MULs in a row"},
    {"fuse_mul_with_rmsnorm", kRounds, kInAuto | kInO1,
     "fold a per-channel MUL into the RMS_NORM before it"},
    {"fuse_mul_with_tconv", kRounds, kInAuto,
     "fold a per-channel MUL or DIV into the TRANSPOSE_CONV before it"},
    {"fuse_pad_with_conv", kExact, kInAuto,
     "turn a PAD ahead of a CONV_2D or DEPTHWISE_CONV_2D into its SAME padding"},
    {"fuse_preactivation_batchnorm", kRounds, 0,
     "move the MUL and ADD ahead of a RELU into the convolutions around them"},
    {"fuse_prelu", kRounds, kInAuto | kInO1, "recognize PRELU"},
    {"fuse_reshape_with_fully_connected", kExact, kInAuto,
     "let a FULLY_CONNECTED keep its axes in place of RESHAPEs around it"},
    {"fuse_reshape_with_mean", kExact, kInAuto,
     "let a MEAN keep or drop its axes in place of a RESHAPE after it"},
    {"fuse_rmsnorm", kRounds, kInAuto | kInO1, "recognize RMS_NORM"},
    {"fuse_rope", kRounds, kInAuto | kInO1, "recognize a rotary position embedding as ROPE"},
    {"fuse_rsqrt", kRounds, kInAuto | kInO1, "turn `1 / sqrt(x)` into RSQRT"},
    {"fuse_slice_with_tconv", kExact, kInAuto | kInO1,
     "make a crop part of the TRANSPOSE_CONV before it"},
    {"fuse_transpose_with_mean", kRounds, kInAuto | kInO1,
     "let a MEAN do without the TRANSPOSE before it"},
    {"make_batchnorm_gamma_positive", kChangesValues, 0,
     "make the negative factors of a batch normalization ahead of a RELU 1e-10"},
    {"nchw_to_nhwc_input_shape", kChangesInterface, 0, "give inputs of rank 4 their channels last"},
    {"nchw_to_nhwc_output_shape", kChangesInterface, 0,
     "give outputs of rank 4 their channels last"},
    {"remove_duplicate_const", kExact, kInAuto,
     "let operators share equal constants; in --auto, those above 1 KiB"},
    {"remove_fakequant", kChangesValues, 0, "drop FAKE_QUANT"},
    {"remove_gather_guard", kChangesValues, 0,
     "drop the operators that wrap a GATHER's negative indices"},
    {"remove_qdq_for_mpo", kChangesValues, 0,
     "drop a QUANTIZE and DEQUANTIZE pair that follows one of another type"},
    {"remove_quantdequant", kChangesValues, 0,
     "drop a QUANTIZE of floats and the DEQUANTIZE after it"},
    {"remove_redundant_quantize", kChangesValues, 0,
     "keep only the last of two QUANTIZEs in a row"},
    {"remove_redundant_reshape", kExact, kInAuto | kInO1,
     "merge a RESHAPE with the RESHAPE, SQUEEZE or EXPAND_DIMS before it"},
    {"remove_redundant_transpose", kExact, kInAuto | kInO1 | kInOldO1,
     "merge or cancel two TRANSPOSEs in a row"},
    {"remove_unnecessary_add", kExact, kInAuto | kInO1, "drop `x + 0` and `x - 0`"},
    {"remove_unnecessary_cast", kExact, kInAuto | kInO1, "drop a CAST to the same type"},
    {"remove_unnecessary_div", kExact, kInAuto | kInO1, "drop `x / 1`"},
    {"remove_unnecessary_mul", kExact, kInAuto | kInO1, "drop `x * 1`"},
    {"remove_unnecessary_reshape", kExact, kInAuto | kInO1,
     "drop RESHAPEs that keep the shape, or cancel around elementwise operators"},
    {"remove_unnecessary_slice", kExact, kInAuto | kInO1, "drop a SLICE that takes everything"},
    {"remove_unnecessary_split", kExact, kInAuto | kInO1, "drop a SPLIT into one part"},
    {"remove_unnecessary_strided_slice", kExact, kInAuto | kInO1,
     "drop a STRIDED_SLICE that takes everything"},
    {"remove_unnecessary_transpose", kExact, kInAuto | kInO1,
     "drop TRANSPOSEs that move nothing, or cancel around a RESHAPE"},
    {"replace_cw_mul_add_with_depthwise_conv", kRounds, 0,
     "turn a per-channel MUL and ADD into a DEPTHWISE_CONV_2D"},
    {"replace_non_const_fc_with_batch_matmul", kRounds, kInO1,
     "turn a FULLY_CONNECTED with computed weights into BATCH_MATMUL"},
    {"replace_sub_with_add", kExact, 0, "turn `x - c` into `x + (-c)`"},
    {"replace_with_fc_gelu_fc", kRounds, kInAuto | kInO1,
     "recognize a GELU whose factors were folded into the FULLY_CONNECTEDs around it"},
    {"resolve_customop_add", kExact, kInAuto | kInO1 | kInOldO1,
     "turn a custom AddV2 into ADD, without a needless BroadcastTo"},
    {"resolve_customop_batchmatmul", kExact, kInAuto | kInO1 | kInOldO1,
     "turn a custom BatchMatMulV2 into BATCH_MATMUL"},
    {"resolve_customop_matmul", kRounds, kInAuto | kInO1 | kInOldO1,
     "turn a custom MatMul into FULLY_CONNECTED"},
    {"resolve_customop_max_pool_with_argmax", kExact, kInO1,
     "spell out a custom MaxPoolWithArgmax in builtins"},
    {"resolve_customop_splitv", kExact, kInAuto | kInO1, "turn a custom SplitV into SPLIT_V"},
    {"resolve_former_customop", kExact, kInAuto | kInO1,
     "turn a custom BroadcastTo or All into its builtin"},
    {"shuffle_weight_to_16x1float32", kExact, 0,
     "store a FULLY_CONNECTED's weights in blocks of 16 rows"},
    {"substitute_expand_dims_to_reshape", kExact, kInAuto | kInO1,
     "turn an EXPAND_DIMS into a RESHAPE"},
    {"substitute_pack_to_reshape", kExact, kInAuto | kInO1 | kInOldO1,
     "turn a PACK of one input into a RESHAPE"},
    {"substitute_padv2_to_pad", kExact, kInAuto | kInO1,
     "turn a PADV2 into a PAD where zeros do as well"},
    {"substitute_splitv_to_split", kExact, kInO1, "turn a SPLIT_V into equal parts into a SPLIT"},
    {"substitute_squeeze_to_reshape", kExact, kInAuto | kInO1, "turn a SQUEEZE into a RESHAPE"},
    {"substitute_strided_slice_to_reshape", kExact, kInAuto | kInO1,
     "turn a STRIDED_SLICE that keeps every element into a RESHAPE"},
    {"substitute_transpose_to_reshape", kExact, kInAuto | kInO1,
     "turn a TRANSPOSE that moves only axes of size 1 into a RESHAPE"},
    {"transform_min_max_to_relu6", kExact, kInAuto | kInO1,
     "turn a MINIMUM with 6 and a MAXIMUM with 0 into RELU6"},
    {"transform_min_relu_to_relu6", kExact, kInAuto | kInO1,
     "turn a MINIMUM with 6 and a RELU into RELU6"},
    {"transform_sqrt_div_to_rsqrt_mul", kRounds, kInO1, "turn `a / sqrt(x)` into `a * rsqrt(x)`"},
    {"unroll_unidirseqlstm", kRounds, 0,
     "spell out each step of a UNIDIRECTIONAL_SEQUENCE_LSTM, from a state of zeros"},
};

}  // namespace

std::span<const PassName> pass_names() { return kPasses; }

const PassName& find_pass(std::string_view name) {
  const std::string wanted = with_underscores(name);
  std::vector<std::string_view> known;
  for (const PassName& pass : kPasses) {
    if (pass.name == wanted) return pass;
    known.push_back(pass.name);
  }
  fail_as(ErrorKind::kUsage, "there is no pass '", name, "'", did_you_mean(name, known));
}

std::vector<std::string_view> find_passes(std::string_view names) {
  std::vector<std::string_view> found;
  for (const std::string& name : comma_list(names)) found.push_back(find_pass(name).name);
  return found;
}

std::string pass_table() {
  constexpr std::string_view kResults[] = {"exact", "rounds", "changes values", "changes ports"};
  std::string table = "| Pass | Result | In | What it does |\n|---|---|---|---|\n";
  for (const PassName& pass : kPasses) {
    std::vector<std::string_view> groups;
    if ((pass.groups & kInAuto) != 0) groups.emplace_back("--auto");
    if ((pass.groups & kInO1) != 0) groups.emplace_back("-O1");
    if ((pass.groups & kInOldO1) != 0) groups.emplace_back("--O1");
    table += concat("| `", pass.name, "` | ", kResults[static_cast<int>(pass.result)], " | ",
                    join(groups, " "), " | ", pass.summary, " |\n");
  }
  return table;
}

}  // namespace oned
