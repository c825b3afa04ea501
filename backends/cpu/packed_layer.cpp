#include "backends/cpu/packed_layer.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "backends/cpu/elements.h"

namespace oned::cpu {
namespace {

/// Calls `visit(channel, weights)` for each output channel.
template <class Visit>
void for_each_channel(const Layer& layer, const Visit& visit) {
  std::vector<float> weights(layer.taps() * layer.depth());
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    layer.read_weights(channel, weights);
    visit(channel, weights);
  }
}

Format format_for(const Layer& layer, const KernelTable& table) {
  if (layer.is_float()) return Format::kFloat32;
  const int64_t middle = layer.input->dtype() == DType::kUInt8 ? 128 : 0;
  const bool is_signed = std::ranges::all_of(layer.weights->type.quantization.zero_point,
                                             [&](int64_t zero) { return zero == middle; });
  return is_signed && table.gemm_u8.best_vectors > 0 ? Format::kBytes : Format::kInt16;
}

/// Panels of the best width, but never a last one of a single vector: it has too few sums to keep
/// the multipliers busy. For the same reason, a product of few rows takes the widest panels.
int next_panel_vectors(const GemmKernels& kernels, int64_t vectors_left, int64_t rows) {
  const bool has_few_rows = rows <= kernels.panels[kMaxPanelVectors - 1].rows;
  const int best = has_few_rows ? kMaxPanelVectors : kernels.best_vectors;
  if (vectors_left <= std::min(best + 1, kMaxPanelVectors)) return static_cast<int>(vectors_left);
  return vectors_left == best + 1 ? best - 1 : best;
}

std::vector<PackedLayer::Panel> lay_out_panels(const Layer& layer, const PackedLayer& packed,
                                               int lanes) {
  const int64_t columns = layer.out_channels / layer.groups;
  std::vector<PackedLayer::Panel> panels;
  int64_t offset = 0;
  for (int64_t group = 0; group < layer.groups; ++group) {
    for (int64_t column = 0; column < columns;) {
      const int vectors =
          next_panel_vectors(*packed.kernels, divide_up(columns - column, lanes), layer.pixels());
      const int64_t count = std::min<int64_t>(vectors * lanes, columns - column);
      panels.push_back({group * columns + column, count, group, vectors, offset});
      offset += packed.segments * packed.segment_words * vectors * lanes * 4;
      column += count;
    }
  }
  return panels;
}

/// Each panel is by segment, word, column and element. What fills up words and vectors is zero.
template <class Element>
Buffer pack_as(const Layer& layer, const PackedLayer& packed, int lanes) {
  constexpr int64_t kPerWord = 4 / sizeof(Element);
  const int64_t words = packed.segments * packed.segment_words;
  const int64_t length = packed.taps_per_segment * layer.depth();
  const PackedLayer::Panel& last = packed.panels.back();
  Buffer buffer(last.weights_offset + words * last.vectors * lanes * 4);
  auto panel = packed.panels.begin();
  for_each_channel(layer, [&](int64_t channel, const std::vector<float>& weights) {
    if (channel == panel->first_column + panel->columns) ++panel;
    const int64_t word_stride = panel->vectors * lanes * kPerWord;
    Element* column = reinterpret_cast<Element*>(buffer.data() + panel->weights_offset) +
                      (channel - panel->first_column) * kPerWord;
    for (int64_t segment = 0; segment < packed.segments; ++segment) {
      Element* out = column + segment * packed.segment_words * word_stride;
      for (int64_t i = 0; i < length; ++i) {
        out[i / kPerWord * word_stride + i % kPerWord] =
            static_cast<Element>(weights[segment * length + i]);
      }
    }
  });
  return buffer;
}

Buffer pack(const Layer& layer, const PackedLayer& packed, int lanes) {
  if (packed.format == Format::kFloat32) return pack_as<float>(layer, packed, lanes);
  if (packed.format == Format::kInt16) return pack_as<int16_t>(layer, packed, lanes);
  return pack_as<int8_t>(layer, packed, lanes);
}

void fill_epilogue(const Layer& layer, PackedLayer& packed) {
  const double zero = affine_of(layer.output->type).zero_point;
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    if (layer.is_float()) {
      packed.start.as<float>()[channel] = static_cast<float>(layer.bias_at(channel));
      continue;
    }
    // The bias joins as a float, since in 32 bits it could overflow the sum.
    const float scale = packed.scale.as<float>()[channel] = layer.scale_at(channel);
    packed.offset.as<float>()[channel] = static_cast<float>(
        layer.bias_at(channel) * (layer.kind == Numbers::kHybrid ? 1 : scale) + zero);
  }
  if (packed.format != Format::kBytes && layer.kind != Numbers::kHybrid) return;
  // Bytes keep their zero point, so the sums start without its share.
  const auto input_zero = static_cast<int64_t>(decoding_of(layer.input->type).zero);
  for_each_channel(layer, [&](int64_t channel, const std::vector<float>& weights) {
    const auto total = static_cast<int64_t>(std::accumulate(weights.begin(), weights.end(), 0.0));
    packed.weight_sums.as<int32_t>()[channel] = static_cast<int32_t>(total);
    packed.start.as<int32_t>()[channel] = static_cast<int32_t>(-input_zero * total);
  });
}

}  // namespace

PackedLayer::PackedLayer(const Layer& layer, const KernelTable& table, WeightCache& cache)
    : table(table),
      format(format_for(layer, table)),
      group_bytes(layer.depth() * element_size()),
      kernels(format == Format::kFloat32 ? &table.gemm_f32
              : format == Format::kInt16 ? &table.gemm_i16
                                         : &table.gemm_u8),
      taps_per_segment(
          layer.groups == 1 && layer.window.columns.dilation == 1 ? layer.window.columns.taps : 1),
      segments(layer.taps() / taps_per_segment),
      segment_words(divide_up(taps_per_segment * layer.depth() * element_size(), 4)),
      panels(lay_out_panels(layer, *this, table.lanes)),
      start((layer.out_channels + table.lanes) * 4),
      scale(start.size()),
      offset(start.size()),
      weight_sums(start.size()) {
  const std::string layout = concat("gemm ", table.name, ' ', segments, ' ', panels.size(), ' ',
                                    panels[0].vectors, ' ', layer.weights_key());
  weights =
      cache.get(*layer.weights->data, layout, [&] { return pack(layer, *this, table.lanes); });
  fill_epilogue(layer, *this);
}

void PackedLayer::multiply(const Rows& rows, Range some_panels, const Target& target) const {
  const int64_t out_size = format == Format::kFloat32 || target.is_raw ? 4 : 1;
  GemmArgs args{.row_offsets = rows.offsets,
                .rows = rows.count,
                .segment_offsets = rows.segment_offsets,
                .segments = segments,
                .segment_words = segment_words,
                .out_stride = target.stride,
                .clamp = target.clamp};
  for (int64_t index = some_panels.first; index < some_panels.end; ++index) {
    const Panel& panel = panels[index];
    const int64_t column = panel.first_column;
    args.a = rows.first + panel.group * group_bytes;
    args.weights = weights->data() + panel.weights_offset;
    args.start = start.as<int32_t>().data() + column;
    args.scale = target.is_raw ? nullptr : scale.as<float>().data() + column;
    args.offset = offset.as<float>().data() + column;
    args.residual = target.residual != nullptr ? target.residual + column : nullptr;
    args.out = target.first + column * out_size;
    args.columns = panel.columns;
    kernels->panels[panel.vectors - 1].run(args);
  }
}

bool sums_fit(const Layer& layer) {
  constexpr int64_t kMaxWeightSum = std::numeric_limits<int32_t>::max() / 255;
  if (layer.is_float() || layer.taps() * layer.depth() * 255 <= kMaxWeightSum) return true;
  bool fits = true;
  for_each_channel(layer, [&](int64_t /*channel*/, const std::vector<float>& weights) {
    double total = 0;
    for (const float weight : weights) total += std::abs(weight);
    fits = fits && total <= kMaxWeightSum;
  });
  return fits;
}

}  // namespace oned::cpu
