#include "core/quantize/layer_inputs.h"

#include <unordered_map>

#include "core/ir/builder.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

constexpr int64_t kMaxHeldFloats = 64 << 20;

/// Enough to estimate the products of a block's columns.
int64_t wanted_rows(const WeightMatrix& matrix) {
  return std::clamp<int64_t>(16 * matrix.block_width(), 2048, 8192);
}

/// Draws, from each sample, some of the vectors that a layer multiplies its weights with.
class RowCollector {
 public:
  RowCollector(const Node& layer, int64_t samples)
      : layer_(layer),
        matrix_(WeightMatrix::of(layer).value()),
        padded_columns_(matrix_.blocks() * matrix_.block_width()),
        rows_per_sample_(divide_up(wanted_rows(matrix_), samples)),
        rows_(samples) {}

  const Node& layer() const { return layer_; }
  int64_t row_length() const { return matrix_.groups * padded_columns_; }
  int64_t held_floats() const { return rows_per_sample_ * std::ssize(rows_) * row_length(); }

  /// In a loop, the first turns that fill the sample's share count.
  void add(int64_t sample, const TensorView& input) {
    std::vector<float>& rows = rows_[sample];
    const Convolution* convolution = layer_.as<Conv2D>();
    if (!convolution) convolution = layer_.as<DepthwiseConv2D>();
    const Dims weights = layer_.input(LayerOperands::kWeights)->shape().dims();
    const Window window = convolution ? convolution->window(input.dims(), weights) : Window();
    const int64_t pixels = window.rows.output * window.columns.output;
    const int64_t available =
        convolution ? input.dims()[0] * pixels : input.elements() / matrix_.columns;
    const int64_t count = std::min(available, rows_per_sample_ - std::ssize(rows) / row_length());
    Random random(sample + 1);
    for (int64_t i = 0; i < count; ++i) {
      // One from each stretch. A fixed stride could keep to one column of the image.
      const int64_t first = i * available / count, end = (i + 1) * available / count;
      const int64_t place = random.integer(first, end - 1);
      rows.resize(rows.size() + row_length());
      float* row = &rows[rows.size() - row_length()];
      if (convolution) {
        read_patch(input, window, place / pixels, place % pixels, row);
      } else {
        std::copy_n(&input.as<float>()[place * matrix_.columns], matrix_.columns, row);
      }
    }
  }

  std::optional<InputMoments> moments(const Runner& runner) {
    int64_t count = 0;
    std::vector<double> sums(row_length());
    for_each_row([&](const float* row) {
      for (int64_t i = 0; i < row_length(); ++i) sums[i] += row[i];
      ++count;
    });
    if (count == 0) return std::nullopt;
    std::vector<float> means(sums.size());
    std::ranges::transform(sums, means.begin(), [&](double sum) { return sum / count; });

    const bool centres = layer_.input(WeightedInputs::kBias) != nullptr;
    const int64_t width = matrix_.block_width(), blocks = row_length() / width;
    const auto weight = static_cast<float>(1 / std::sqrt(count));
    std::vector<float> columns(row_length() * count);
    int64_t number = 0;
    for_each_row([&](const float* row) {
      for (int64_t i = 0; i < row_length(); ++i) {
        columns[i * count + number] = (row[i] - (centres ? means[i] : 0)) * weight;
      }
      ++number;
    });
    rows_.clear();
    return InputMoments{count, means, gram(Tensor::of({blocks, width, count}, columns), runner)};
  }

 private:
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    for (const std::vector<float>& rows : rows_) {
      for (size_t start = 0; start < rows.size(); start += row_length()) visit(&rows[start]);
    }
  }

  void read_patch(const TensorView& input, const Window& window, int64_t image, int64_t pixel,
                  float* row) const {
    const Dims dims = input.dims();
    const int64_t depth = dims[3] / matrix_.groups;
    const float* pixels = &input.as<float>()[image * dims.from(1).product()];
    const int64_t y = pixel / window.columns.output, x = pixel % window.columns.output;
    window.for_each_tap(y, x, [&](int64_t tap, int64_t under) {
      for (int64_t group = 0; group < matrix_.groups; ++group) {
        std::copy_n(pixels + under * dims[3] + group * depth, depth,
                    row + group * padded_columns_ + tap * depth);
      }
    });
  }

  /// The products of all pairs of rows, on the backend's own kernels.
  static Tensor gram(const Tensor& rows, const Runner& runner) {
    Model model;
    Builder builder(model.graphs.emplace_back());
    Value* input = builder.input("rows", rows.type);
    builder.graph().add_output(builder.add(BatchMatMul{.adjoint_rhs = true}, {input, input}));
    return runner.run(model, {{rows}}).front();
  }

  const Node& layer_;
  WeightMatrix matrix_;
  int64_t padded_columns_;
  int64_t rows_per_sample_;
  /// By sample, so that their order is not the threads'.
  std::vector<std::vector<float>> rows_;
};

}  // namespace

std::optional<WeightMatrix> WeightMatrix::of(const Node& layer) {
  const auto* dense = layer.as<FullyConnected>();
  const bool is_depthwise = layer.as<DepthwiseConv2D>() != nullptr;
  if (dense ? dense->weights_format != FullyConnected::kRowMajor
            : !is_depthwise && !layer.as<Conv2D>()) {
    return std::nullopt;
  }
  const Value& weights = *layer.input(LayerOperands::kWeights);
  const Value* bias = layer.input(WeightedInputs::kBias);
  if (!holds_floats(&weights) || !weights.is_constant() || weights.type.elements() == 0 ||
      (bias && !(holds_floats(bias) && bias->is_constant()))) {
    return std::nullopt;
  }
  const Dims dims = weights.shape().dims();
  const int64_t channels = is_depthwise ? dims.back() : dims[0];
  const Shape& input = layer.input(0)->shape();
  if (!dense && !(input.rank() == 4 && input.back().is_known())) return std::nullopt;
  const int64_t groups = dense ? 1 : input.back().value() / (is_depthwise ? 1 : dims.back());
  return WeightMatrix{channels, dims.product() / channels, groups, is_depthwise};
}

void for_each_moments(const Model& model, std::span<const Node* const> layers,
                      const Samples& samples, const Bench& bench,
                      const std::function<void(const Node&, const InputMoments&)>& visit) {
  for (size_t next = 0; next < layers.size();) {
    std::vector<RowCollector> collectors;
    std::unordered_multimap<const Value*, size_t> readers;
    for (int64_t held = 0; next < layers.size() && held < kMaxHeldFloats; ++next) {
      readers.emplace(layers[next]->input(0), collectors.size());
      held += collectors.emplace_back(*layers[next], samples.count()).held_floats();
    }
    observe(model, samples, bench, {},
            [&](int64_t sample, const Value& value, const TensorView& tensor) {
              for (auto [it, end] = readers.equal_range(&value); it != end; ++it) {
                collectors[it->second].add(sample, tensor);
              }
            });
    for (RowCollector& collector : collectors) {
      if (const auto moments = collector.moments(bench.runner)) visit(collector.layer(), *moments);
    }
  }
}

}  // namespace oned
