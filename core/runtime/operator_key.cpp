#include "core/runtime/operator_key.h"

#include <algorithm>
#include <cctype>
#include <limits>

#include "core/ir/graph.h"

namespace oned {
namespace {

struct Spelling {
  std::string_view schema_name;
  std::string_view name;
  /// Empty if it is the name.
  std::string_view kind;
};

constexpr std::string_view kActivation = "ElementwiseActivation";
constexpr std::string_view kArithmetic = "BinaryArithmetic";
constexpr std::string_view kBinary = "ElementwiseBinary";
constexpr std::string_view kUnary = "ElementwiseUnary";

/// The others are the schema's words, capitalized and joined.
constexpr Spelling kSpellings[] = {
    {"ABS", "Abs", kUnary},
    {"ADD", "Add", kArithmetic},
    {"ARG_MAX", "ArgMinMax"},
    {"ARG_MIN", "ArgMinMax"},
    {"AVERAGE_POOL_2D", "AvgPool2D", "Pool2D"},
    {"BATCH_MATMUL", "BatchMatMul"},
    {"BATCH_TO_SPACE_ND", "BatchToSpaceND"},
    {"BCQ_FULLY_CONNECTED", "BCQFullyConnected"},
    {"BCQ_GATHER", "BCQGather"},
    {"CAST", "Cast", kUnary},
    {"CONCATENATION", "Concat"},
    {"COS", "Cos", kUnary},
    {"DEQUANTIZE", "Dequantize", kUnary},
    {"DIV", "Div", kArithmetic},
    {"ELU", "ELU", kActivation},
    {"EQUAL", "Comparison"},
    {"EXP", "Exp", kUnary},
    {"FLOOR", "Floor", kUnary},
    {"FLOOR_DIV", "FloorDiv", kBinary},
    {"FLOOR_MOD", "FloorMod", kBinary},
    {"GELU", "GELU", kActivation},
    {"GREATER", "Comparison"},
    {"GREATER_EQUAL", "Comparison"},
    {"L2_POOL_2D", "L2Pool2D", "Pool2D"},
    {"LEAKY_RELU", "LeakyRelu", kActivation},
    {"LESS", "Comparison"},
    {"LESS_EQUAL", "Comparison"},
    {"LOG", "Log", kUnary},
    {"LOGICAL_AND", "LogicalAnd", kBinary},
    {"LOGICAL_NOT", "LogicalNot", kUnary},
    {"LOGICAL_OR", "LogicalOr", kBinary},
    {"LOGISTIC", "Logistic", kActivation},
    {"LSTM", "LSTM"},
    {"MAXIMUM", "Max", kBinary},
    {"MAX_POOL_2D", "MaxPool2D", "Pool2D"},
    {"MEAN", "ReduceMean", "Reduce"},
    {"MINIMUM", "Min", kBinary},
    {"MUL", "Mul", kArithmetic},
    {"NEG", "Neg", kUnary},
    {"NOT_EQUAL", "Comparison"},
    {"PADV2", "Pad"},
    {"PRELU", "PReLU"},
    {"QUANTIZE", "Quantize", kUnary},
    {"REDUCE_ALL", "ReduceAll", "Reduce"},
    {"REDUCE_ANY", "ReduceAny", "Reduce"},
    {"REDUCE_MAX", "ReduceMax", "Reduce"},
    {"REDUCE_MIN", "ReduceMin", "Reduce"},
    {"REDUCE_PROD", "ReduceProd", "Reduce"},
    {"RELU", "ReLU", kActivation},
    {"RELU6", "ReLU", kActivation},
    {"RELU_0_TO_1", "ReLU", kActivation},
    {"RELU_N1_TO_1", "ReLU", kActivation},
    {"RNN", "RNN"},
    {"ROPE", "RoPE"},
    {"ROUND", "Round", kUnary},
    {"RSQRT", "RSqrt", kUnary},
    {"SELECT_V2", "Select"},
    {"SIN", "Sin", kUnary},
    {"SPACE_TO_BATCH_ND", "SpaceToBatchND"},
    {"SQRT", "Sqrt", kUnary},
    {"SQUARE", "Square", kUnary},
    {"SUB", "Sub", kArithmetic},
    {"SUM", "ReduceSUM", "Reduce"},
    {"TANH", "Tanh", kActivation},
    {"TOPK_V2", "TopKV2"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "LSTM"},
    {"ZEROS_LIKE", "ZerosLike", kUnary},
};

/// CONV_2D becomes Conv2D. A custom operator's code that has small letters stays as it is.
std::string camel_case(std::string_view name) {
  if (std::ranges::any_of(name, [](unsigned char c) { return std::islower(c); })) {
    return std::string(name);
  }
  std::string joined;
  unsigned char before = '_';
  for (const unsigned char letter : name) {
    if (letter != '_')
      joined += static_cast<char>(std::isalpha(before) ? std::tolower(letter) : letter);
    before = letter;
  }
  return joined;
}

}  // namespace

OneNames one_names(std::string_view schema_name) {
  const auto* found = std::ranges::find(kSpellings, schema_name, &Spelling::schema_name);
  if (found == std::end(kSpellings)) return {camel_case(schema_name), camel_case(schema_name)};
  return {std::string(found->name), std::string(found->kind.empty() ? found->name : found->kind)};
}

OperatorKey key_of(const Node& node) {
  std::string form(node.op.name());
  int64_t bytes = 0;
  const auto add = [&](std::span<Value* const> values) {
    for (const Value* value : values) {
      if (value == nullptr) continue;
      form += concat(value->data ? " const " : " ", short_name(value->dtype()), value->shape());
      if (has_fixed_size(value->dtype())) bytes += value->type.bytes();
    }
  };
  add(node.inputs());
  form += " ->";
  add(node.outputs());
  const Value* first = node.input(0);
  return {one_names(node.op.name()).name,
          first != nullptr && first->dtype() == DType::kUInt8 && first->type.is_quantized(),
          static_cast<uint32_t>(std::min<int64_t>(bytes, std::numeric_limits<uint32_t>::max())),
          std::move(form)};
}

}  // namespace oned
