#include "client/nnapi/operations.h"

#include "client/nnapi/call.h"
#include "client/nnapi/include/NeuralNetworksEx.h"

namespace oned::nnapi {
namespace {

using Values = Call::Values;

/// Its inputs are the operator's.
template <int kCount>
Values plain(const Call& call) {
  call.require_count({kCount});
  return call.finish(call.tensors(kCount));
}

/// A fused activation follows them.
template <int kCount>
Values fused(const Call& call) {
  call.require_count({kCount + 1});
  return call.finish(call.tensors(kCount), {call.activation(kCount)});
}

Attribute type_attribute(const char* name, const TensorType& type) {
  return {name, static_cast<int64_t>(type.dtype)};
}

Values concatenation(const Call& call) {
  return call.finish(call.tensors(call.count() - 1), {{"axis", call.integer(call.count() - 1)}});
}

Values blocks(const Call& call) {
  call.require_count({2});
  return call.finish(call.tensors(1), {{"block_size", call.integer(1)}});
}

Values local_response(const Call& call) {
  call.require_count({5});
  return call.finish(call.tensors(1), {{"radius", call.integer(1)},
                                       {"bias", call.real(2)},
                                       {"alpha", call.real(3)},
                                       {"beta", call.real(4)}});
}

Values resize(const Call& call) {
  call.require_count({3});
  return call.finish(
      {call.tensor(0), call.constant(Tensor::of_dims({call.integer(2), call.integer(1)}))});
}

Values softmax(const Call& call) {
  call.require_count({2});
  return call.finish(call.tensors(1), {{"beta", call.real(1)}});
}

Values batch_to_space(const Call& call) {
  call.require_count({2});
  const int64_t axes = call.integers(1).size();
  Value* no_crops = call.constant(Tensor::of({axes, 2}, std::vector<int32_t>(2 * axes)));
  return call.finish({call.tensor(0), call.tensor(1), no_crops});
}

Values reduction(const Call& call) {
  call.require_count({3});
  return call.finish(call.tensors(2), {{"keep_dims", int64_t{call.integer(2) > 0}}});
}

Values squeeze(const Call& call) {
  call.require_count({1, 2});
  const Dims axes = call.optional(1) != nullptr ? call.integers(1) : Dims();
  return call.finish(call.tensors(1), {{"squeeze_dims", std::vector(axes.begin(), axes.end())}});
}

Values transpose(const Call& call) {
  call.require_count({1, 2});
  if (call.optional(1) != nullptr) return call.finish(call.tensors(2));
  require(call.tensor(0)->shape().has_rank(), "it needs a permutation, or an input of known rank");
  Dims reversed;
  for (int axis = call.tensor(0)->shape().rank(); axis-- > 0;) reversed.push_back(axis);
  return call.finish({call.tensor(0), call.constant(Tensor::of_dims(reversed))});
}

Values strided_slice(const Call& call) {
  call.require_count({7});
  return call.finish(call.tensors(4), {{"begin_mask", call.integer(4)},
                                       {"end_mask", call.integer(5)},
                                       {"shrink_axis_mask", call.integer(6)}});
}

Values cast(const Call& call) {
  call.require_count({1});
  return call.finish(call.tensors(1), {type_attribute("in_data_type", call.tensor(0)->type),
                                       type_attribute("out_data_type", call.declared(0))});
}

Values gather(const Call& call) {
  call.require_count({3});
  return call.finish({call.tensor(0), call.tensor(2)}, {{"axis", call.integer(1)}});
}

Values split(const Call& call) {
  call.require_count({3});
  return call.finish({call.tensor(1), call.tensor(0)}, {{"num_splits", call.integer(2)}});
}

Values pack(const Call& call) {
  const int count = call.count() - 2;
  return call.finish(call.tensors(count),
                     {{"values_count", call.integer(count)}, {"axis", call.integer(count + 1)}});
}

Values unpack(const Call& call) {
  call.require_count({3});
  return call.finish(call.tensors(1), {{"num", call.integer(1)}, {"axis", call.integer(2)}});
}

Values one_hot(const Call& call) {
  call.require_count({4, 5});
  return call.finish(call.tensors(4),
                     {{"axis", call.optional(4) != nullptr ? call.integer(4) : -1}});
}

Values shape(const Call& call) {
  call.require_count({1});
  return call.finish(call.tensors(1), {type_attribute("out_type", call.declared(0))});
}

struct Lowering {
  int32_t code;
  std::string_view name;
  Values (*lower)(const Call&);
};

// clang-format off
#define SAME(NAME, LOWER) {ANEURALNETWORKS_##NAME, #NAME, LOWER}
#define EXTRA(NAME, LOWER) {ANEURALNETWORKS_##NAME##_EX, #NAME, LOWER}
constexpr Lowering kLowerings[] = {
    SAME(ADD, fused<2>), SAME(SUB, fused<2>), SAME(MUL, fused<2>), SAME(DIV, fused<2>),
    SAME(FULLY_CONNECTED, fused<3>), SAME(CONV_2D, lower_convolution),
    SAME(DEPTHWISE_CONV_2D, lower_convolution), SAME(AVERAGE_POOL_2D, lower_pool),
    SAME(L2_POOL_2D, lower_pool), SAME(MAX_POOL_2D, lower_pool), SAME(LSTM, lower_lstm),
    SAME(RNN, lower_rnn), SAME(LOCAL_RESPONSE_NORMALIZATION, local_response), SAME(SOFTMAX, softmax),

    SAME(ABS, plain<1>), SAME(DEQUANTIZE, plain<1>), SAME(EXP, plain<1>), SAME(FLOOR, plain<1>),
    SAME(L2_NORMALIZATION, plain<1>), SAME(LOG, plain<1>), SAME(LOGICAL_NOT, plain<1>),
    SAME(LOGISTIC, plain<1>), SAME(NEG, plain<1>), SAME(RELU, plain<1>), SAME(RELU6, plain<1>),
    SAME(RSQRT, plain<1>), SAME(SIN, plain<1>), SAME(SQRT, plain<1>), SAME(TANH, plain<1>),
    {ANEURALNETWORKS_RELU1, "RELU_N1_TO_1", plain<1>}, SAME(CAST, cast),

    SAME(EQUAL, plain<2>), SAME(NOT_EQUAL, plain<2>), SAME(GREATER, plain<2>),
    SAME(GREATER_EQUAL, plain<2>), SAME(LESS, plain<2>), SAME(LESS_EQUAL, plain<2>),
    SAME(LOGICAL_AND, plain<2>), SAME(LOGICAL_OR, plain<2>), SAME(MAXIMUM, plain<2>),
    SAME(MINIMUM, plain<2>), SAME(POW, plain<2>), SAME(PRELU, plain<2>), SAME(SELECT, plain<3>),

    SAME(MEAN, reduction), SAME(REDUCE_ALL, reduction), SAME(REDUCE_ANY, reduction),
    SAME(REDUCE_MAX, reduction), SAME(REDUCE_MIN, reduction), SAME(REDUCE_PROD, reduction),
    {ANEURALNETWORKS_REDUCE_SUM, "SUM", reduction}, {ANEURALNETWORKS_ARGMAX, "ARG_MAX", plain<2>},
    SAME(TOPK_V2, plain<2>),

    SAME(BATCH_TO_SPACE_ND, batch_to_space), SAME(CONCATENATION, concatenation),
    SAME(DEPTH_TO_SPACE, blocks), SAME(EMBEDDING_LOOKUP, plain<2>), SAME(EXPAND_DIMS, plain<2>),
    SAME(GATHER, gather), SAME(HASHTABLE_LOOKUP, plain<3>), SAME(PAD, plain<2>),
    SAME(RESHAPE, plain<2>), SAME(RESIZE_BILINEAR, resize), SAME(SLICE, plain<3>),
    SAME(SPACE_TO_BATCH_ND, plain<3>), SAME(SPACE_TO_DEPTH, blocks), SAME(SPLIT, split),
    SAME(SQUEEZE, squeeze), SAME(STRIDED_SLICE, strided_slice), SAME(TILE, plain<2>),
    SAME(TRANSPOSE, transpose),

    EXTRA(BROADCAST_TO, plain<2>), EXTRA(COS, plain<1>), EXTRA(FILL, plain<2>), EXTRA(ONE_HOT, one_hot),
    EXTRA(PACK, pack), EXTRA(RANGE, plain<3>), EXTRA(ROUND, plain<1>), EXTRA(SELECT_V2, plain<3>),
    EXTRA(SHAPE, shape), EXTRA(SQUARED_DIFFERENCE, plain<2>), EXTRA(UNPACK, unpack),
    EXTRA(TRANSPOSE_CONV, lower_transposed_convolution), EXTRA(ZEROS_LIKE, plain<1>),
    {ANEURALNETWORKS_REVERSE_EX, "REVERSE_V2", plain<2>},
};
// clang-format on

const Lowering& lowering_of(int32_t code) {
  const Lowering* found = std::ranges::find(kLowerings, code, &Lowering::code);
  require(found != std::end(kLowerings), "there is no operation ", code);
  return *found;
}

}  // namespace

void require_operation(int32_t code) { lowering_of(code); }

Values lower_operation(Builder& builder, int32_t code, const Values& inputs,
                       const std::vector<TensorType>& declared) {
  const Lowering& lowering = lowering_of(code);
  const Call call(builder, lowering.name, inputs, declared);
  Values results = lowering.lower(call);
  require(results.size() == declared.size(), lowering.name, " has ", results.size(), " outputs");
  for (size_t i = 0; i < results.size(); ++i) {
    Value*& result = results[i];
    // NNAPI has no tensor of rank 0, and gives such a result one element.
    if (result->shape().has_rank() && result->shape().rank() == 0 &&
        declared[i].shape.rank() == 1) {
      result = call.add("RESHAPE", {result, call.constant(Tensor::of_dims({1}))});
    }
    require(
        result->dtype() == declared[i].dtype && !result->shape().conflicts_with(declared[i].shape),
        lowering.name, " gives ", result->type, ", but its output ", i, " is ", declared[i]);
  }
  return results;
}

}  // namespace oned::nnapi
