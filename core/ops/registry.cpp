#include "core/ops/registry.h"

#include <algorithm>

#include "core/ir/text_form.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/bcq.h"
#include "core/ops/binary.h"
#include "core/ops/call_graph.h"
#include "core/ops/comparison.h"
#include "core/ops/complex.h"
#include "core/ops/control_flow.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/convolution_3d.h"
#include "core/ops/cropping.h"
#include "core/ops/densify.h"
#include "core/ops/detection.h"
#include "core/ops/diagonals.h"
#include "core/ops/einsum.h"
#include "core/ops/extensions.h"
#include "core/ops/filling.h"
#include "core/ops/fully_connected.h"
#include "core/ops/indexing.h"
#include "core/ops/legacy_customs.h"
#include "core/ops/lookup.h"
#include "core/ops/lstm.h"
#include "core/ops/movement.h"
#include "core/ops/normalization.h"
#include "core/ops/pooling.h"
#include "core/ops/random.h"
#include "core/ops/rearrangement.h"
#include "core/ops/reduction.h"
#include "core/ops/repetition.h"
#include "core/ops/reshaping.h"
#include "core/ops/resize.h"
#include "core/ops/resources.h"
#include "core/ops/rnn.h"
#include "core/ops/rope.h"
#include "core/ops/segments.h"
#include "core/ops/selection.h"
#include "core/ops/shape_queries.h"
#include "core/ops/skip_gram.h"
#include "core/ops/slicing.h"
#include "core/ops/svdf.h"
#include "core/ops/transposed_convolution.h"
#include "core/ops/unary.h"
#include "core/ops/unpooling.h"

namespace oned {

static constexpr const OpDef* kAll[] = {
    &Abs::def,
    &Add::def,
    &AddN::def,
    &AddV2::def,
    &All::def,
    &ArgMax::def,
    &ArgMin::def,
    &AssignVariable::def,
    &Atan2::def,
    &AveragePool2D::def,
    &BatchMatMul::def,
    &BatchMatMulV2::def,
    &BatchToSpace::def,
    &BcqFullyConnected::def,
    &BcqGather::def,
    &BidirectionalLstm::def,
    &BidirectionalRnn::def,
    &Bitcast::def,
    &BitwiseXor::def,
    &BroadcastArgs::def,
    &BroadcastTo::def,
    &Bucketize::def,
    &CallOnce::def,
    &Cast::def,
    &Ceil::def,
    &ComplexAbs::def,
    &Concatenation::def,
    &Conv2D::def,
    &Conv3D::def,
    &Conv3DTranspose::def,
    &Convolution2DTransposeBias::def,
    &Cos::def,
    &CropAndResize::def,
    &Cumsum::def,
    &CustomBroadcastTo::def,
    &CustomMatMul::def,
    &CustomSplitV::def,
    &Densify::def,
    &DepthToSpace::def,
    &DepthwiseConv2D::def,
    &Dequantize::def,
    &DetectionPostProcess::def,
    &Dilate::def,
    &Div::def,
    &DynamicUpdateSlice::def,
    &Einsum::def,
    &Elu::def,
    &EmbeddingLookup::def,
    &EmbeddingLookupSparse::def,
    &Equal::def,
    &Erf::def,
    &Exp::def,
    &ExpandDims::def,
    &FakeQuant::def,
    &Fill::def,
    &Floor::def,
    &FloorDiv::def,
    &FloorMod::def,
    &FullyConnected::def,
    &FusedBatchNormV3::def,
    &Gather::def,
    &GatherNd::def,
    &Gelu::def,
    &Greater::def,
    &GreaterEqual::def,
    &Gru::def,
    &HardSwish::def,
    &Hashtable::def,
    &HashtableFind::def,
    &HashtableImport::def,
    &HashtableLookup::def,
    &HashtableSize::def,
    &If::def,
    &ImaginaryPart::def,
    &InstanceNorm::def,
    &L2Normalization::def,
    &L2Pool2D::def,
    &LeakyRelu::def,
    &Less::def,
    &LessEqual::def,
    &LocalResponseNormalization::def,
    &Log::def,
    &LogicalAnd::def,
    &LogicalNot::def,
    &LogicalOr::def,
    &Logistic::def,
    &LogSoftmax::def,
    &LshProjection::def,
    &Lstm::def,
    &MatrixBandPart::def,
    &MatrixDiag::def,
    &MatrixSetDiag::def,
    &Maximum::def,
    &MaxPool2D::def,
    &MaxPoolWithArgmax::def,
    &MaxPoolingWithArgmax2D::def,
    &MaxUnpooling2D::def,
    &Mean::def,
    &Minimum::def,
    &MirrorPad::def,
    &Mul::def,
    &Multinomial::def,
    &Neg::def,
    &NonMaxSuppressionV4::def,
    &NonMaxSuppressionV5::def,
    &NotEqual::def,
    &OneHot::def,
    &Pack::def,
    &Pad::def,
    &PadV2::def,
    &Pow::def,
    &Prelu::def,
    &Quantize::def,
    &RandomStandardNormal::def,
    &RandomUniform::def,
    &RangeOf::def,
    &RankOf::def,
    &ReadVariable::def,
    &RealPart::def,
    &ReduceAll::def,
    &ReduceAny::def,
    &ReduceMax::def,
    &ReduceMin::def,
    &ReduceProd::def,
    &ReduceWindow::def,
    &Relu0To1::def,
    &Relu6::def,
    &Relu::def,
    &ReluN1To1::def,
    &Reshape::def,
    &ResizeBilinear::def,
    &ResizeNearestNeighbor::def,
    &Reverse::def,
    &ReverseSequence::def,
    &Rfft2D::def,
    &RightShift::def,
    &RmsNorm::def,
    &Rnn::def,
    &Rope::def,
    &Round::def,
    &Rsqrt::def,
    &ScatterNd::def,
    &SegmentSum::def,
    &Select::def,
    &SelectV2::def,
    &SequenceLstm::def,
    &SequenceRnn::def,
    &ShapeOf::def,
    &Sign::def,
    &Sin::def,
    &SkipGram::def,
    &Slice::def,
    &Softmax::def,
    &SpaceToBatch::def,
    &SpaceToDepth::def,
    &SparseToDense::def,
    &Split::def,
    &SplitV::def,
    &Sqrt::def,
    &Square::def,
    &SquaredDifference::def,
    &Squeeze::def,
    &StatelessRandomUniform::def,
    &StridedSlice::def,
    &Sub::def,
    &Sum::def,
    &Svdf::def,
    &Tanh::def,
    &Tile::def,
    &TopK::def,
    &Transpose::def,
    &TransposeConv::def,
    &Unique::def,
    &Unpack::def,
    &UnsortedSegmentMax::def,
    &UnsortedSegmentMin::def,
    &UnsortedSegmentProd::def,
    &UnsortedSegmentSum::def,
    &VarHandle::def,
    &Where::def,
    &While::def,
    &ZerosLike::def,
};

std::span<const OpDef* const> all_operators() {
  static const std::vector<const OpDef*> all = [] {
    std::vector<const OpDef*> list(std::begin(kAll), std::end(kAll));
    list.insert(list.end(), extension_operators().begin(), extension_operators().end());
    return list;
  }();
  return all;
}

const OpDef* find_operator(std::string_view name) {
  const auto found = std::ranges::find(all_operators(), name, &OpDef::name);
  return found == all_operators().end() ? nullptr : *found;
}

Model parse_model(std::string_view text) {
  Model model = parse_model(text, all_operators());
  verify_calls(model);
  return model;
}

}  // namespace oned
