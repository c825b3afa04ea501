#include "core/ops/registry.h"

#include <algorithm>

#include "core/ir/text_form.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/convolution_3d.h"
#include "core/ops/filling.h"
#include "core/ops/fully_connected.h"
#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/pooling.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"
#include "core/ops/resize.h"
#include "core/ops/selection.h"
#include "core/ops/shape_queries.h"
#include "core/ops/slicing.h"
#include "core/ops/transposed_convolution.h"

namespace oned {

std::span<const OpDef* const> all_operators() {
  static constexpr const OpDef* kAll[] = {
      &Add::def,
      &AveragePool2D::def,
      &BatchMatMul::def,
      &BatchMatMulV2::def,
      &Bitcast::def,
      &BroadcastArgs::def,
      &Concatenation::def,
      &Conv2D::def,
      &Conv3D::def,
      &Conv3DTranspose::def,
      &Convolution2DTransposeBias::def,
      &DepthwiseConv2D::def,
      &Dequantize::def,
      &DynamicUpdateSlice::def,
      &ExpandDims::def,
      &Fill::def,
      &FullyConnected::def,
      &Gather::def,
      &GatherNd::def,
      &MaxPool2D::def,
      &Mean::def,
      &MirrorPad::def,
      &Mul::def,
      &OneHot::def,
      &Pack::def,
      &Pad::def,
      &PadV2::def,
      &Quantize::def,
      &RangeOf::def,
      &RankOf::def,
      &Relu::def,
      &Relu6::def,
      &ReluN1To1::def,
      &Reshape::def,
      &ResizeBilinear::def,
      &ResizeNearestNeighbor::def,
      &ScatterNd::def,
      &Select::def,
      &SelectV2::def,
      &ShapeOf::def,
      &Slice::def,
      &Softmax::def,
      &SparseToDense::def,
      &Split::def,
      &SplitV::def,
      &Squeeze::def,
      &StridedSlice::def,
      &Sub::def,
      &TopK::def,
      &Transpose::def,
      &TransposeConv::def,
      &Unique::def,
      &Unpack::def,
      &Where::def,
      &ZerosLike::def,
  };
  return kAll;
}

const OpDef* find_operator(std::string_view name) {
  const auto found = std::ranges::find(all_operators(), name, &OpDef::name);
  return found == all_operators().end() ? nullptr : *found;
}

Model parse_model(std::string_view text) { return parse_model(text, all_operators()); }

}  // namespace oned
