#include "backends/cpu/winograd_weights.h"

#include <array>
#include <cmath>
#include <utility>

#include "backends/cpu/elements.h"

namespace oned::cpu {
namespace {

/// By point, the factors of the three taps.
using Transform = std::vector<std::array<float, 3>>;

/// The integers' are times 2 or times 24, but for the last row of 4: see IntegerPoints.
Transform transform_for(int outputs, bool is_float) {
  if (outputs == 2) {
    const float one = is_float ? 0.5F : 1;
    return {{2 * one, 0, 0}, {one, one, one}, {one, -one, one}, {0, 0, 2 * one}};
  }
  if (!is_float) return {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}};
  constexpr double kA = kNearPoint, kB = kFarPoint, kGap = 2 * (kA * kA - kB * kB);
  const auto at = [](double point, double divisor) {
    return std::array{static_cast<float>(1 / divisor), static_cast<float>(point / divisor),
                      static_cast<float>(point * point / divisor)};
  };
  return {at(0, kA * kA * kB * kB), at(kA, kA * kA * kGap),   at(-kA, kA * kA * kGap),
          at(kB, -kB * kB * kGap),  at(-kB, -kB * kB * kGap), {0, 0, 1}};
}

/// `to[i]` is the sum of `factors[k] * from[k * count + i]`.
template <class Element>
void combine(std::array<float, 3> factors, const float* __restrict from, int64_t count,
             Element* __restrict to) {
  for (int64_t i = 0; i < count; ++i) {
    to[i] = static_cast<Element>(factors[0] * from[i] + factors[1] * from[count + i] +
                                 factors[2] * from[2 * count + i]);
  }
}

template <class Element>
Buffer pack(const Layer& layer, const WinogradWeights& packed, int lanes) {
  constexpr int64_t kPerWord = 4 / sizeof(Element);
  const Transform transform = transform_for(packed.outputs, layer.is_float());
  const int64_t depth = layer.depth();
  const auto size_of = [&](const Panel& it) {
    return packed.words * it.vectors * lanes * kPerWord;
  };
  const Panel& last = packed.panels.back();
  Buffer buffer(last.weights_offset + packed.points() * size_of(last) * sizeof(Element));
  std::vector<float> filter(9 * depth), taps, row;
  for (const Panel& panel : packed.panels) {
    // First each tap's matrix in the order of a point's, so that the rest runs along whole arrays.
    const int64_t size = size_of(panel), word_stride = panel.vectors * lanes * kPerWord;
    taps.assign(9 * size, 0);
    row.resize(3 * size);
    for (int64_t column = 0; column < panel.columns; ++column) {
      layer.read_weights(panel.first_column + column, filter);
      for (int64_t tap = 0; tap < 9; ++tap) {
        float* to = &taps[tap * size + column * kPerWord];
        for (int64_t i = 0; i < depth; ++i)
          to[i / kPerWord * word_stride + i % kPerWord] = filter[tap * depth + i];
      }
    }
    auto* out = reinterpret_cast<Element*>(buffer.data() + panel.weights_offset);
    for (const auto& down : transform) {
      combine(down, taps.data(), 3 * size, row.data());
      for (const auto& across : transform)
        combine(across, row.data(), size, std::exchange(out, out + size));
    }
  }
  return buffer;
}

}  // namespace

WinogradWeights::WinogradWeights(const Layer& layer, int outputs, const KernelTable& table,
                                 WeightCache& cache)
    : outputs(outputs),
      kernels(layer.is_float() ? table.gemm_f32 : table.gemm_i16),
      words(divide_up(layer.depth(), layer.is_float() ? 1 : 2)),
      panels(lay_out_panels(ProductShape::of(layer), kernels, table.lanes, points() * words)),
      factors(layer, table.lanes) {
  const std::string layout = concat("winograd ", outputs, ' ', table.name, ' ', panels.size(), ' ',
                                    panels[0].vectors, ' ', layer.weights_key());
  weights = cache.get(*layer.weights->data, layout, [&] {
    return layer.is_float() ? pack<float>(layer, *this, table.lanes)
                            : pack<int16_t>(layer, *this, table.lanes);
  });
}

int largest_safe_square(const Layer& layer) {
  std::vector<float> filter(9 * layer.depth());
  if (layer.is_float()) {
    // Points are below 2^64, so then no sum overflows.
    int unsafe = 0;
    for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
      layer.read_weights(channel, filter);
      for (const float weight : filter) unsafe |= !(std::abs(weight) < 0x1p32F);
    }
    return unsafe != 0 ? 0 : 4;
  }
  const double below = decoding_of(layer.input->type).zero, above = UINT8_MAX - below;
  double largest_sum = 0;
  int32_t largest_weight = 0;
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    layer.read_weights(channel, filter);
    int64_t positive = 0, negative = 0;
    for (const float real : filter) {
      const auto weight = static_cast<int32_t>(real);
      positive += std::max(weight, 0);
      negative += std::max(-weight, 0);
      largest_weight = std::max(largest_weight, std::abs(weight));
    }
    largest_sum = std::max(
        {largest_sum, positive * above + negative * below, positive * below + negative * above});
  }
  // A point's weight is up to 144 or 9 times a tap's, and its sum loses 6 or 2 bits.
  if (largest_weight * 144 <= INT16_MAX && largest_sum < 1 << 25) return 4;
  return largest_weight * 9 <= INT16_MAX && largest_sum < 1 << 29 ? 2 : 0;
}

}  // namespace oned::cpu
