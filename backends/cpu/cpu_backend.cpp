#include "backends/cpu/cpu_backend.h"

#include <algorithm>

#include "backends/cpu/claims.h"
#include "backends/cpu/dispatch.h"
#include "core/ops/activation.h"

namespace oned {
namespace {

template <cpu::Claimer kCopying>
std::optional<Claim> rescaling(const cpu::Request& request) {
  const std::optional<Claim> claim = kCopying(request);
  return claim ? cpu::with_rescaling(*claim, request.table) : claim;
}

struct Family {
  cpu::Claimer claim;
  std::vector<std::string_view> operators;
  TypeSet types = kFloatOrQuantized;
  /// Whether it heeds Request::trailing.
  bool takes_activation = false;

  bool has(const OpDef& op) const { return std::ranges::count(operators, op.name) > 0; }
};

/// For one operator, the more specialized come first.
const std::vector<Family>& families() {
  using namespace cpu;
  static const std::vector<Family> kAll = {
      {claim_depthwise, {"CONV_2D", "DEPTHWISE_CONV_2D"}, kFloatOrQuantized, true},
      {claim_gemm,
       {"BATCH_MATMUL", "BatchMatMulV2", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"},
       kFloatOrQuantized,
       true},
      {claim_hybrid,
       {"BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"},
       kFloat32Only,
       true},
      {claim_matmul, {"BATCH_MATMUL", "BatchMatMulV2", "FULLY_CONNECTED"}, kFloatOrQuantized, true},
      {claim_gemm, {"Convolution2DTransposeBias", "TRANSPOSE_CONV"}, kFloatOrQuantized, true},
      {claim_bcq_product, {"BCQ_FULLY_CONNECTED"}, kFloat32Only, true},
      {claim_bcq_gather, {"BCQ_GATHER"}, kFloat32Only},
      {claim_lstm, {"LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"}, {DType::kFloat32, DType::kInt8}},
      {claim_shifted_norm, {"ADD"}, kFloat32Only, true},
      {claim_residual, {"ADD"}, kFloat32Only, true},
      {claim_binary,
       {"ADD", "DIV", "MAXIMUM", "MINIMUM", "MUL", "PRELU", "SQUARED_DIFFERENCE", "SUB"},
       kFloatOrQuantized,
       true},
      {claim_binary, {"AddV2"}, kFloat32Only, true},
      {claim_conversion, {"DEQUANTIZE", "QUANTIZE", "RELU", "RELU6", "RELU_N1_TO_1"}},
      {claim_unary,
       {"ABS", "ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOGISTIC", "NEG", "RSQRT", "SQRT",
        "SQUARE", "TANH"},
       kFloat32Only},
      {claim_table,
       {"ABS",        "CEIL",       "COS", "ELU",      "EXP",    "FLOOR", "GELU",
        "HARD_SWISH", "LEAKY_RELU", "LOG", "LOGISTIC", "NEG",    "POW",   "RELU_0_TO_1",
        "ROUND",      "RSQRT",      "SIN", "SQRT",     "SQUARE", "TANH"},
       kQuantizedTypes},
      {claim_pool, {"AVERAGE_POOL_2D", "MAX_POOL_2D"}},
      {claim_reduction, {"MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"}},
      {claim_softmax, {"SOFTMAX"}},
      {claim_log_softmax, {"LOG_SOFTMAX"}},
      {claim_instance_norm, {"INSTANCE_NORM"}, kFloatOrQuantized, true},
      {claim_rope, {"ROPE"}, kFloat32Only},
      {claim_l2_norm, {"L2_NORMALIZATION"}, kFloatOrQuantized, true},
      {claim_rms_norm, {"RMS_NORM"}, kFloatOrQuantized, true},
      {claim_select, {"SELECT_V2"}, kFloat32Only},
      {rescaling<claim_gather>, {"GATHER"}, kAnyType},
      {claim_bilinear, {"RESIZE_BILINEAR"}},
      {rescaling<claim_nearest>, {"RESIZE_NEAREST_NEIGHBOR"}, kAnyType},
      {claim_concatenation, {"CONCATENATION", "PACK"}, kAnyType},
      {rescaling<claim_split>, {"SPLIT", "SPLIT_V", "UNPACK"}, kAnyType},
      {claim_pad, {"PAD"}, kAnyType},
      {rescaling<claim_rearrangement>,
       {"BROADCAST_TO", "DEPTH_TO_SPACE", "SLICE", "SPACE_TO_DEPTH", "STRIDED_SLICE", "TRANSPOSE"},
       kAnyType},
  };
  return kAll;
}

std::optional<Claim> first_claim(const cpu::Request& request) {
  const OpDef& op = request.node.op.def();
  for (const Family& family : families()) {
    if (!family.has(op) || !family.types.contains(request.node.input(op.typed_input)->dtype()))
      continue;
    if (request.trailing != Activation::kNone && !family.takes_activation) continue;
    if (std::optional<Claim> claim = family.claim(request)) return claim;
  }
  return std::nullopt;
}

/// A float RELU or its like, as the last step of the kernel before it.
std::optional<Claim> claim_with_producer(const cpu::Request& request) {
  const Node& node = request.node;
  const std::optional<Activation> activation = as_activation(node.op);
  if (!activation || node.output()->dtype() != DType::kFloat32) return std::nullopt;
  const Node* producer = request.fusable_producer(*node.input(0));
  if (producer == nullptr) return std::nullopt;
  std::optional<Claim> claim =
      first_claim({{*producer, request.fusion, *activation}, request.table});
  if (claim) claim->nodes.push_back(&node);
  return claim;
}

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const cpu::KernelTable& table) : table_(table) {}

  TypeSet types_for(const OpDef& op) const override {
    TypeSet types = {};
    for (const Family& family : families()) {
      if (family.has(op)) types = types | family.types;
    }
    return types;
  }

  std::optional<Claim> claim(const Node& node, Fusion fusion) const override {
    const cpu::Request request{{node, fusion}, table_};
    std::optional<Claim> fused = claim_with_producer(request);
    return fused ? fused : first_claim(request);
  }

 private:
  const cpu::KernelTable& table_;
};

}  // namespace

std::shared_ptr<const Backend> make_cpu_backend() {
  return make_cpu_backend(*cpu::native_tables().front());
}

std::shared_ptr<const Backend> make_exact_cpu_backend() {
  return make_cpu_backend(cpu::exact_form(cpu::native_tables().front()));
}

std::shared_ptr<const Backend> make_cpu_backend(const cpu::KernelTable& table) {
  return std::make_shared<CpuBackend>(table);
}

}  // namespace oned
