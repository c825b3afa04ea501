#include "backends/opencl/opencl_backend.h"

#include <algorithm>

#include "backends/common/families.h"
#include "backends/opencl/claims.h"

namespace oned {
namespace {

using namespace opencl;

constexpr TypeSet kBytes = {DType::kInt8, DType::kUInt8};
constexpr TypeSet kFloatsAndBytes = kFloat32Only | kBytes;
constexpr TypeSet kMovedTypes = kIntegerTypes | kFloatTypes | TypeSet{DType::kBool};
/// Kernels count bytes in an int, and may look a little past a tensor's end.
constexpr int64_t kMaxTensorBytes = int64_t{2000} << 20;

const Families<Request>& families() {
  static const Families<Request> kAll = {
      {claim_layer,
       {"BATCH_MATMUL", "BatchMatMulV2", "CONV_2D", "Convolution2DTransposeBias",
        "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"},
       kFloatsAndBytes,
       true},
      {claim_matmul, {"BATCH_MATMUL", "BatchMatMulV2", "FULLY_CONNECTED"}, kFloatsAndBytes, true},
      {claim_residual, {"ADD"}, kFloat32Only, true},
      {claim_function,
       {"ADD", "MAXIMUM", "MINIMUM", "MUL", "PRELU", "QUANTIZE", "RELU", "RELU6", "RELU_N1_TO_1",
        "SELECT_V2", "SQUARED_DIFFERENCE", "SUB"},
       kFloatsAndBytes,
       true},
      {claim_function, {"DEQUANTIZE"}, kBytes | TypeSet{DType::kFloat16}},
      {claim_function, {"CAST"}, {DType::kFloat32, DType::kFloat16, DType::kBool}},
      {claim_function,
       {"ABS",        "AddV2", "CEIL",       "COS",  "DIV",      "ELU",           "EQUAL",
        "Erf",        "EXP",   "FLOOR",      "GELU", "GREATER",  "GREATER_EQUAL", "HARD_SWISH",
        "LEAKY_RELU", "LESS",  "LESS_EQUAL", "LOG",  "LOGISTIC", "NEG",           "NOT_EQUAL",
        "POW",        "ROUND", "RSQRT",      "SIN",  "SQRT",     "SQUARE",        "TANH"},
       kFloat32Only,
       true},
      {claim_integers,
       {"ADD", "EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "MAXIMUM", "MINIMUM",
        "MUL", "NOT_EQUAL", "SELECT_V2", "SUB"},
       kIndexTypes},
      {claim_lookup,
       {"ABS", "ELU", "EXP", "GELU", "HARD_SWISH", "LEAKY_RELU", "LOGISTIC", "RSQRT", "SQRT",
        "TANH"},
       kBytes},
      {claim_pool, {"AVERAGE_POOL_2D", "MAX_POOL_2D"}, kFloatsAndBytes},
      {claim_reduction, {"MEAN", "REDUCE_MAX", "REDUCE_MIN", "SUM"}, kFloatsAndBytes},
      {claim_softmax, {"SOFTMAX"}, kFloatsAndBytes},
      {claim_norm, {"L2_NORMALIZATION", "RMS_NORM"}, kFloat32Only, true},
      {claim_rope, {"ROPE"}, kFloat32Only},
      {claim_bilinear, {"RESIZE_BILINEAR"}, kFloatsAndBytes},
      {claim_nearest, {"RESIZE_NEAREST_NEIGHBOR"}, kMovedTypes},
      {claim_gather, {"GATHER"}, kMovedTypes},
      {claim_concatenation, {"CONCATENATION", "PACK"}, kMovedTypes},
      {claim_split, {"SPLIT", "SPLIT_V", "UNPACK"}, kMovedTypes},
      {claim_pad, {"PAD", "PADV2"}, kMovedTypes},
      {claim_rearrangement,
       {"BROADCAST_TO", "DEPTH_TO_SPACE", "SLICE", "SPACE_TO_DEPTH", "STRIDED_SLICE", "TRANSPOSE"},
       kMovedTypes},
  };
  return kAll;
}

bool has_large_tensor(const Node* node) {
  const auto is_large = [](const Value* value) {
    return value && has_fixed_size(value->dtype()) && value->type.bytes() > kMaxTensorBytes;
  };
  return std::ranges::any_of(node->inputs(), is_large) ||
         std::ranges::any_of(node->outputs(), is_large);
}

/// Opens the hardware at its first use, and only once, even if that fails.
class Opener {
 public:
  explicit Opener(OpenClSettings settings) : settings_(std::move(settings)) {}

  Hardware& hardware() {
    std::call_once(tried_, [&] {
      try {
        hardware_.emplace(settings_.device, settings_.treats_as_gpu);
      } catch (const Error& error) {
        failure_ = error.what();
      }
    });
    require(hardware_.has_value(), failure_);
    return *hardware_;
  }

 private:
  OpenClSettings settings_;
  std::once_flag tried_;
  std::optional<Hardware> hardware_;
  std::string failure_;
};

class OpenClBackend : public Backend {
 public:
  OpenClBackend(std::shared_ptr<Opener> opener, BackendOptions options)
      : opener_(std::move(opener)), options_(std::move(options)) {}

  TypeSet types_for(const OpDef& op) const override { return families().types_for(op); }

  std::optional<Claim> claim(const Node& node, Fusion fusion) const override {
    if (has_large_tensor(&node)) return std::nullopt;
    std::optional<Claim> claim = families().claim(node, fusion, *device());
    if (claim && std::ranges::any_of(claim->nodes, has_large_tensor))
      return families().claim(node, Fusion::kForbidden, *device());
    return claim;
  }

  std::string why_not(const Node& node) const override {
    const OpDef& op = node.op.def();
    const TypeSet types = types_for(op);
    if (types == TypeSet{}) return "it has no kernel for this operator";
    if (const DType type = node.input(op.typed_input)->dtype(); !types.contains(type))
      return concat("it has no kernel for this operator in ", type);
    if (has_large_tensor(&node))
      return concat("its limit for a tensor is ", kMaxTensorBytes >> 20, " MiB");
    return Backend::why_not(node);
  }

  std::shared_ptr<const Backend> configured(const BackendOptions& options) const override {
    return std::make_shared<OpenClBackend>(opener_, options);
  }

  std::string identity() const override { return opener_->hardware().driver.identity(); }

  const ClDevice* device() const override {
    Hardware& hardware = opener_->hardware();
    std::call_once(made_, [&] { device_.emplace(hardware, options_); });
    return &*device_;
  }

 private:
  std::shared_ptr<Opener> opener_;
  BackendOptions options_;
  mutable std::once_flag made_;
  mutable std::optional<ClDevice> device_;
};

}  // namespace

std::shared_ptr<const Backend> make_opencl_backend(OpenClSettings settings) {
  return std::make_shared<OpenClBackend>(std::make_shared<Opener>(std::move(settings)),
                                         BackendOptions{});
}

}  // namespace oned
