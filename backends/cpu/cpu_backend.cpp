#include "backends/cpu/cpu_backend.h"

#include "backends/common/families.h"
#include "backends/cpu/claims.h"
#include "backends/cpu/dispatch.h"

namespace oned {
namespace {

template <cpu::Claimer kCopying>
std::optional<Claim> rescaling(const cpu::Request& request) {
  const std::optional<Claim> claim = kCopying(request);
  return claim ? cpu::with_rescaling(*claim, request.table) : claim;
}

const Families<cpu::Request>& families() {
  using namespace cpu;
  static const Families<Request> kAll = {
      {claim_layers,
       {"BATCH_MATMUL", "BatchMatMulV2", "CONV_2D", "Convolution2DTransposeBias",
        "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"},
       kFloatOrQuantized,
       true},
      {claim_hybrid,
       {"BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"},
       kFloat32Only,
       true},
      {claim_matmul, {"BATCH_MATMUL", "BatchMatMulV2", "FULLY_CONNECTED"}, kFloatOrQuantized, true},
      {claim_bcq_product, {"BCQ_FULLY_CONNECTED"}, kFloat32Only, true},
      {claim_bcq_gather, {"BCQ_GATHER"}, kFloat32Only},
      {claim_lstm, {"LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"}, {DType::kFloat32, DType::kInt8}},
      {claim_shifted_norm, {"ADD"}, kFloat32Only, true},
      {claim_binary,
       {"ADD", "DIV", "MAXIMUM", "MINIMUM", "MUL", "PRELU", "SQUARED_DIFFERENCE", "SUB"},
       kFloatOrQuantized,
       true},
      {claim_binary, {"AddV2"}, kFloat32Only, true},
      {claim_conversion, {"DEQUANTIZE", "QUANTIZE", "RELU", "RELU6", "RELU_N1_TO_1"}},
      {claim_widening, {"CAST"}, {DType::kFloat16}},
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

class CpuBackend : public Backend {
 public:
  CpuBackend(const cpu::KernelTable& table, const cpu::BfloatKernels* bfloat)
      : table_(table), bfloat_(bfloat) {}

  TypeSet types_for(const OpDef& op) const override { return families().types_for(op); }

  std::optional<Claim> claim(const Node& node, Fusion fusion) const override {
    for (const auto fuse : {cpu::claim_layers, cpu::claim_attention, cpu::claim_element_chain}) {
      if (std::optional<Claim> fused = fuse({{node, fusion}, table_})) return fused;
    }
    return families().claim(node, fusion, table_);
  }

  bool has_bfloat16() const override { return bfloat_ != nullptr; }
  std::shared_ptr<const Backend> configured(const BackendOptions& options) const override {
    if (!options.bfloat16 || bfloat_ == nullptr) return nullptr;
    cpu::KernelTable table = table_;
    table.bfloat = bfloat_;
    return std::make_shared<CpuBackend>(table, bfloat_);
  }

 private:
  cpu::KernelTable table_;
  const cpu::BfloatKernels* bfloat_;
};

}  // namespace

std::shared_ptr<const Backend> make_cpu_backend() {
  return make_cpu_backend(*cpu::native_tables().front());
}

std::shared_ptr<const Backend> make_exact_cpu_backend() {
  return make_cpu_backend(cpu::exact_form(cpu::native_tables().front()));
}

std::shared_ptr<const Backend> make_cpu_backend(const cpu::KernelTable& table) {
  return make_cpu_backend(table, cpu::native_bfloat_kernels(table));
}

std::shared_ptr<const Backend> make_cpu_backend(const cpu::KernelTable& table,
                                                const cpu::BfloatKernels* bfloat) {
  return std::make_shared<CpuBackend>(table, bfloat);
}

}  // namespace oned
