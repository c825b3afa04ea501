#include "core/ops/segments.h"

#include "core/ops/combine.h"
#include "core/ops/operands.h"

namespace oned {
namespace {

/// The shape of one slice of input 0.
Shape slice_shape(const Inference& io) {
  const Shape &data = io.shape(0), &ids = io.shape(1);
  require_integers(io, 1);
  require(ids.rank() <= data.rank() && !data.first(ids.rank()).conflicts_with(ids),
          "segment ids of shape ", ids, " do not fit data of shape ", data);
  return data.from(ids.rank());
}

void combine_segments(const Evaluation& io, Combine how) {
  const TensorView data = io.input(0), ids = io.input(1);
  const MutableTensorView output = io.output();
  const int64_t segments = output.dims()[0], slice = output.elements() / segments;
  visit_accumulator(data.dtype(), [&]<class T>(T) {
    const std::span<T> results = io.scratch<T>(segments * slice);
    T start = identity_of<T>(how, data.dtype());
    if constexpr (std::is_floating_point_v<T>) {  // An empty segment is finite, as in TensorFlow.
      start = std::clamp<T>(start, -std::numeric_limits<float>::max(),
                            std::numeric_limits<float>::max());
    }
    std::ranges::fill(results, start);
    for (int64_t row = 0, rows = ids.elements(); row < rows; ++row) {
      const int64_t id = integer_at(ids, row);
      require(id < segments, "segment id ", id, " is outside [0, ", segments, ")");
      for (int64_t i = 0; id >= 0 && i < slice; ++i) {
        T& result = results[id * slice + i];
        result = combine(how, result, load<T>(data, row * slice + i));
      }
    }
    for (int64_t i = 0; i < std::ssize(results); ++i) store(output, i, results[i]);
  });
}

void infer_sorted(const SegmentSum&, Inference& io) {
  io.shape(1, 1);
  const Shape slice = slice_shape(io);
  Dim segments = Dim::unknown();
  if (const std::optional<TensorView> ids = io.constant(1)) {
    int64_t last = 0;
    for (const int64_t id : to_int64(*ids)) {
      require(last <= id && id < INT32_MAX, "segment ids must ascend from 0, but ", id, " follows ",
              last);
      last = id;
    }
    segments = ids->elements() == 0 ? 0 : last + 1;
  }
  io.set_output(0, io.type(0), Shape{segments} + slice);
}

template <class Op>
void infer_unsorted(const Op&, Inference& io) {
  io.set_output(0, io.type(0), Shape{size_in(io, 2)} + slice_shape(io));
}

template <class Op, Combine how>
void eval(const Op&, Evaluation& io) {
  combine_segments(io, how);
}

constexpr TypeSet kSegmentTypes = kFloat32Only | kIndexTypes;

template <class Op, Combine how>
constexpr OpDef unsorted(std::string_view name, std::string_view options) {
  return define<Op, infer_unsorted, eval<Op, how>>(
      {.name = name, .options = options, .inputs = 3, .types = kSegmentTypes});
}

}  // namespace

constinit const OpDef SegmentSum::def =
    define<SegmentSum, infer_sorted, eval<SegmentSum, Combine::kSum>>(
        {.name = "SEGMENT_SUM",
         .options = "SegmentSumOptions",
         .inputs = 2,
         .types = kSegmentTypes});
constinit const OpDef UnsortedSegmentSum::def = unsorted<UnsortedSegmentSum, Combine::kSum>(
    "UNSORTED_SEGMENT_SUM", "UnsortedSegmentSumOptions");
constinit const OpDef UnsortedSegmentProd::def = unsorted<UnsortedSegmentProd, Combine::kProduct>(
    "UNSORTED_SEGMENT_PROD", "UnsortedSegmentProdOptions");
constinit const OpDef UnsortedSegmentMax::def = unsorted<UnsortedSegmentMax, Combine::kMax>(
    "UNSORTED_SEGMENT_MAX", "UnsortedSegmentMaxOptions");
constinit const OpDef UnsortedSegmentMin::def = unsorted<UnsortedSegmentMin, Combine::kMin>(
    "UNSORTED_SEGMENT_MIN", "UnsortedSegmentMinOptions");

}  // namespace oned
