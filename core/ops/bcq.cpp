#include "core/ops/bcq.h"

#include "core/ops/elements.h"
#include "core/ops/operands.h"

namespace oned {
namespace {

constexpr int kWordBits = 32;

/// Fails unless the clusters have this many vectors in all.
int64_t count_rows(std::span<const int32_t> clusters, const Dim& vectors) {
  Dim rows = 0, listed = 0;
  for (size_t i = 0; i + 1 < clusters.size(); i += 2) {
    require(clusters[i] > 0 && clusters[i + 1] >= 0, "a cluster cannot have ", clusters[i + 1],
            " rows of ", clusters[i], " bits");
    rows = rows + clusters[i + 1];
    listed = listed + Dim(clusters[i]) * clusters[i + 1];
  }
  require(!listed.conflicts_with(vectors), "the clusters need ", listed, " codes, but there are ",
          vectors);
  return rows.value();
}

/// The shape of the matrix whose operands are these inputs.
Shape matrix_shape(const Inference& io, int scales, int clusters, int32_t columns) {
  require(io.type(scales + 1) == DType::kInt32 && io.type(clusters) == DType::kInt32,
          "the codes and the clusters must be int32");
  require(columns > 0, "the hidden size cannot be ", columns);
  const Shape codes = unify(io.shape(scales + 1, 2),
                            {io.shape(scales).elements(), divide_up<int64_t>(columns, kWordBits)});
  require_integers(io, clusters, {Dim::unknown(), 2});
  const std::optional<TensorView> listed = io.constant(clusters);
  return {listed ? count_rows(listed->as<int32_t>(), codes[0]) : Dim::unknown(), columns};
}

bool is_set(const uint32_t* code, int64_t column) {
  return (code[column / kWordBits] >> column % kWordBits & 1) != 0;
}

}  // namespace

BcqMatrix::BcqMatrix(const TensorView& scales, const TensorView& codes, const TensorView& clusters,
                     int64_t columns)
    : scales_(scales.as<float>()),
      codes_(codes.as<uint32_t>()),
      clusters_(clusters.as<int32_t>()),
      rows_(count_rows(clusters_, scales.elements())),
      columns_(columns),
      words_(divide_up<int64_t>(columns, kWordBits)) {
  require(scales.dtype() == DType::kFloat32 && codes.dtype() == DType::kInt32 &&
              codes.dims() == Dims{scales.elements(), words_},
          "codes ", codes.type(), " do not fit scales ", scales.type(), " and ", columns,
          " columns");
}

std::optional<BcqMatrix> BcqMatrix::constant_in(const Node& node) {
  const auto* layer = node.as<BcqFullyConnected>();
  const int first = layer != nullptr ? 1 : 0;
  const Value *scales = node.input(first), *codes = node.input(first + 1),
              *clusters = node.input(first + 3);
  if (!scales->is_constant() || !codes->is_constant() || !clusters->is_constant())
    return std::nullopt;
  return BcqMatrix(scales->view(), codes->view(), clusters->view(),
                   layer != nullptr ? layer->columns : node.as<BcqGather>()->columns);
}

BcqMatrix::Row BcqMatrix::row(int64_t index) const {
  int64_t first = 0;
  const int32_t* cluster = clusters_.data();
  for (; index >= cluster[1]; cluster += 2) {
    first += int64_t{cluster[0]} * cluster[1];
    index -= cluster[1];
  }
  return {first + index * cluster[0], first + (index + 1) * cluster[0]};
}

float BcqMatrix::at(Row row, int64_t column) const {
  float sum = 0;
  for (int64_t i = row.first; i < row.end; ++i)
    sum += is_set(code(i), column) ? scale(i) : -scale(i);
  return sum;
}

BcqBundle::BcqBundle(std::span<const Tensor> items)
    : scales(items[kScales]), codes(items[kCodes]), weights(items[kWeights]) {
  require(items[kIsAsStored].type.elements() == 1 && items[kClusterCount].type.elements() > 0,
          "do_w_x and number_of_clusters need a value");
  require(weights.type.dtype == DType::kFloat32 && weights.type.shape.rank() == 2,
          "the weights are ", weights.type, ", not a float matrix");
  is_as_stored = integer_at(items[kIsAsStored].view(), 0) != 0;
  const Dims sizes = weights.type.shape.dims();
  columns = static_cast<int32_t>(sizes[is_as_stored ? 1 : 0]);
  scales.type.shape = {scales.type.elements()};

  // The lists may go on with fillers.
  const int64_t count = integer_at(items[kClusterCount].view(), 0);
  std::vector<int32_t> pairs;
  for (int64_t i = 0; i < count; ++i) {
    for (const Item list : {kClusterBits, kClusterRows}) {
      require(i < items[list].type.elements(), "there are ", count,
              " clusters, but fewer are listed");
      pairs.push_back(static_cast<int32_t>(integer_at(items[list].view(), i)));
    }
  }
  clusters = Tensor::of({std::ssize(pairs) / 2, 2}, pairs);
  require(matrix().rows() == sizes[is_as_stored ? 0 : 1], "clusters of ", matrix().rows(),
          " rows do not fit weights ", sizes);
}

static void infer(const BcqFullyConnected& op, Inference& io) {
  const Shape &x = io.shape(0, 2), weights = matrix_shape(io, 1, 4, op.columns);
  require(!x[0].conflicts_with(op.columns), "input ", x, " does not fit weights ", weights);
  io.supports_types(1, kFloat32Only);
  if (io.has_input(3)) {
    io.require_same_type(0, 3);
    require(!io.shape(3).elements().conflicts_with(weights[0]), "bias ", io.shape(3),
            " does not fit weights ", weights);
  }
  io.set_output(0, io.type(0), {weights[0], x[1]});
}

static void eval(const BcqFullyConnected& op, Evaluation& io) {
  const BcqMatrix weights(io.input(1), io.input(2), io.input(4), op.columns);
  const std::span<const float> x = io.input(0).as<float>();
  const int64_t batch = io.input(0).dims()[1];
  float* out = io.output().as<float>().data();
  for (int64_t index = 0; index < weights.rows(); ++index) {
    const BcqMatrix::Row row = weights.row(index);
    for (int64_t sample = 0; sample < batch; ++sample) {
      float sum = io.has_input(3) ? io.input(3).as<float>()[index] : 0;
      for (int64_t i = row.first; i < row.end; ++i) {
        float signed_sum = 0;
        for (int64_t k = 0; k < op.columns; ++k)
          signed_sum += is_set(weights.code(i), k) ? x[k * batch + sample] : -x[k * batch + sample];
        sum += weights.scale(i) * signed_sum;
      }
      *out++ = activate(op.activation, sum);
    }
  }
}

constinit const OpDef BcqFullyConnected::def =
    define<BcqFullyConnected, infer, eval>({.name = "BCQ_FULLY_CONNECTED",
                                            .options = "BCQFullyConnectedOptions",
                                            .inputs = {3, 5},
                                            .types = kFloat32Only});

static void infer(const BcqGather& op, Inference& io) {
  require_integers(io, 2);
  const Shape table = matrix_shape(io, 0, 3, op.columns);
  const int axis = normalize_axis(op.axis, 2);
  io.set_output(0, io.type(0), table.first(axis) + io.shape(2) + table.from(axis + 1));
}

static void eval(const BcqGather& op, Evaluation& io) {
  const BcqMatrix table(io.input(0), io.input(1), io.input(3), op.columns);
  const TensorView indices = io.input(2);
  const bool picks_rows = normalize_axis(op.axis, 2) == 0;
  const int64_t height = picks_rows ? indices.elements() : table.rows();
  const int64_t width = picks_rows ? table.columns() : indices.elements();
  float* out = io.output().as<float>().data();
  for (int64_t y = 0; y < height; ++y) {
    const BcqMatrix::Row row = table.row(picks_rows ? index_at(indices, y, table.rows()) : y);
    for (int64_t x = 0; x < width; ++x)
      *out++ = table.at(row, picks_rows ? x : index_at(indices, x, table.columns()));
  }
}

constinit const OpDef BcqGather::def = define<BcqGather, infer, eval>(
    {.name = "BCQ_GATHER", .options = "BCQGatherOptions", .inputs = 4, .types = kFloat32Only});

}  // namespace oned
