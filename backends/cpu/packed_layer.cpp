#include "backends/cpu/packed_layer.h"

#include <bit>
#include <cmath>
#include <cstring>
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

/// Rounds to nearest even.
struct Bfloat16 {
  explicit Bfloat16(float real) {
    const auto all = std::bit_cast<uint32_t>(real);
    bits = (std::isnan(real) ? all | 1 << 22 : all + 0x7fff + (all >> 16 & 1)) >> 16;
  }
  uint16_t bits;
};

/// Each panel is by plane, segment, word, column and element. What fills up words and vectors is
/// zero.
template <class Element, int64_t kPerWord = 4 / sizeof(Element)>
Buffer pack_as(const Layer& layer, const PackedLayer& packed, int lanes) {
  const int64_t words = packed.planes * packed.segments * packed.segment_words;
  const int64_t length = packed.taps_per_segment * layer.depth();
  const Panel& last = packed.panels.back();
  Buffer buffer(last.weights_offset + words * last.vectors * lanes * kPerWord * sizeof(Element));
  auto panel = packed.panels.begin();
  for_each_channel(layer, [&](int64_t channel, const std::vector<float>& weights) {
    if (channel == panel->first_column + panel->columns) ++panel;
    const int64_t word_stride = panel->vectors * lanes * kPerWord;
    Element* column = reinterpret_cast<Element*>(buffer.data() + panel->weights_offset) +
                      (channel - panel->first_column) * kPerWord;
    for (int64_t run = 0; run < packed.planes * packed.segments; ++run) {
      Element* out = column + run * packed.segment_words * word_stride;
      const float* in = &weights[run % packed.segments * length];
      const int plane = static_cast<int>(run / packed.segments);
      for (int64_t i = 0; i < length; ++i) {
        out[i / kPerWord * word_stride + i % kPerWord] =
            static_cast<Element>(std::is_same_v<Element, int16_t>
                                     ? plane_part(static_cast<int32_t>(in[i]), plane, packed.planes)
                                     : in[i]);
      }
    }
  });
  return buffer;
}

Buffer pack(const Layer& layer, const PackedLayer& packed, int lanes) {
  if (packed.format == Format::kFloat32) return pack_as<float>(layer, packed, lanes);
  if (packed.format == Format::kBfloat16) return pack_as<Bfloat16>(layer, packed, lanes);
  if (packed.kernels->word_bytes == 2) return pack_as<int8_t, 2>(layer, packed, lanes);
  if (packed.format == Format::kInt16) return pack_as<int16_t>(layer, packed, lanes);
  return pack_as<int8_t>(layer, packed, lanes);
}

Buffer sum_weights(const Layer& layer, size_t bytes) {
  Buffer sums(bytes);
  for_each_channel(layer, [&](int64_t channel, const std::vector<float>& weights) {
    sums.as<int32_t>()[channel] =
        static_cast<int32_t>(std::accumulate(weights.begin(), weights.end(), 0.0));
  });
  return sums;
}

void fill_starts(const Layer& layer, PackedLayer& packed) {
  if (layer.is_float()) std::ranges::copy(packed.factors.offset, packed.start.as<float>().begin());
  if (!packed.weight_sums) return;
  // Bytes keep their zero point, so the sums start without its share.
  const auto input_zero = static_cast<int64_t>(decoding_of(layer.input->type).zero) -
                          (packed.format == Format::kBytes ? packed.table.byte_shift : 0);
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    packed.start.as<int32_t>()[channel] =
        static_cast<int32_t>(-input_zero * packed.weight_sums->as<int32_t>()[channel]);
  }
}

bool has_signed_weights(const Layer& layer) {
  const int64_t middle = layer.input->dtype() == DType::kUInt8 ? 128 : 0;
  return std::ranges::all_of(layer.weights->type.quantization.zero_point,
                             [&](int64_t zero) { return zero == middle; });
}

const GemmKernels& kernels_of(const Layer& layer, const KernelTable& table, Format format) {
  if (format == Format::kFloat32) return table.gemm_f32;
  if (format == Format::kBfloat16) return table.bfloat->gemm;
  if (format == Format::kBytes) return table.gemm_u8;
  if (layer.kind == Numbers::kShorts) return table.gemm_wide;
  return layer.pixels() <= kMaxLeanRows && has_signed_weights(layer) ? table.gemm_i16_lean
                                                                     : table.gemm_i16;
}

/// How many of a window's pixels lie side by side in a band.
int64_t adjacent_taps(const Layer& layer) {
  const auto& [rows, columns] = layer.window;
  const bool is_one_column =
      columns.input == 1 && columns.output == 1 && columns.taps == 1 && columns.pad_before == 0;
  const WindowAxis& axis = is_one_column ? rows : columns;
  return layer.groups == 1 && axis.dilation == 1 ? axis.taps : 1;
}

}  // namespace

Format format_for(const Layer& layer, const KernelTable& table) {
  // With an odd depth, a word would reach into the next pixel, which might be infinite.
  if (layer.is_float())
    return table.bfloat && layer.depth() % 2 == 0 ? Format::kBfloat16 : Format::kFloat32;
  if (layer.kind == Numbers::kShorts) return Format::kInt16;
  return has_signed_weights(layer) && table.gemm_u8.best_vectors > 0 ? Format::kBytes
                                                                     : Format::kInt16;
}

/// Panels of the best width, but never a last one of a single vector: it has too few sums to keep
/// the multipliers busy. For the same reason, a product of few rows takes the widest panels.
static int next_panel_vectors(const GemmKernels& kernels, int64_t vectors_left, int64_t rows) {
  const bool has_few_rows = rows <= kernels.panels[kMaxPanelVectors - 1].rows;
  const int best = has_few_rows ? kMaxPanelVectors : kernels.best_vectors;
  if (vectors_left <= std::min(best + 1, kMaxPanelVectors)) return static_cast<int>(vectors_left);
  return vectors_left == best + 1 ? best - 1 : best;
}

std::vector<Panel> lay_out_panels(ProductShape shape, const GemmKernels& kernels, int lanes,
                                  int64_t words) {
  const auto [rows, columns, groups] = shape;
  std::vector<Panel> panels;
  int64_t offset = 0;
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t column = 0; column < columns;) {
      const int vectors = next_panel_vectors(kernels, divide_up(columns - column, lanes), rows);
      const int64_t count = std::min<int64_t>(vectors * lanes, columns - column);
      panels.push_back({group * columns + column, count, group, vectors, offset});
      offset += words * vectors * lanes * kernels.word_bytes;
      column += count;
    }
  }
  return panels;
}

ChannelFactors::ChannelFactors(const Layer& layer, int lanes)
    : scale(layer.out_channels + lanes), offset(scale.size()) {
  const double zero = affine_of(layer.output->type).zero_point;
  const bool has_float_bias = layer.is_float() || layer.kind == Numbers::kHybrid;
  for (int64_t channel = 0; channel < layer.out_channels; ++channel) {
    if (!layer.is_float()) scale[channel] = layer.scale_at(channel);
    // The bias joins as a float, since in 32 bits it could overflow the sum.
    const double bias = layer.bias_at(channel);
    offset[channel] = static_cast<float>(has_float_bias ? bias : bias * scale[channel] + zero);
  }
}

PackedLayer::PackedLayer(const Layer& layer, const KernelTable& table, WeightCache& cache)
    : table(table),
      format(format_for(layer, table)),
      stored_size(layer.kind == Numbers::kHybrid ? 1 : oned::element_size(layer.input->dtype())),
      planes(layer.kind == Numbers::kShorts && layer.weights->dtype() == DType::kInt16 ? 2 : 1),
      group_bytes(layer.depth() * element_size()),
      kernels(&kernels_of(layer, table, format)),
      taps_per_segment(adjacent_taps(layer)),
      segments(layer.taps() / taps_per_segment),
      segment_words(divide_up(taps_per_segment * layer.depth() * element_size(), 4)),
      panels(lay_out_panels(ProductShape::of(layer), *kernels, table.lanes,
                            planes * segments * segment_words)),
      factors(layer, table.lanes),
      start(factors.scale.size() * 4) {
  const std::string layout =
      concat("gemm ", table.name, element_size(), kernels->word_bytes, ' ', segments, ' ',
             panels.size(), ' ', panels[0].vectors, ' ', layer.weights_key());
  weights =
      cache.get(*layer.weights->data, layout, [&] { return pack(layer, *this, table.lanes); });
  if (format == Format::kBytes || layer.kind == Numbers::kHybrid) {
    weight_sums = cache.get(*layer.weights->data, "sums " + layout,
                            [&] { return sum_weights(layer, start.size()); });
  }
  fill_starts(layer, *this);
}

std::string PackedLayer::kernel_name(std::string_view family, const Layer& layer) const {
  return format == Format::kBfloat16 ? concat(family, "_f32_", table.bfloat->name)
                                     : cpu::kernel_name(family, layer.input->type, table);
}

void PackedLayer::convert(const std::byte* from, std::byte* to, int64_t count,
                          Decoding decoding) const {
  if (reads_as_stored()) {
    std::memcpy(to, from, count * stored_size);
  } else if (format == Format::kBfloat16) {
    table.bfloat->narrow(from, to, count);
  } else if (format == Format::kInt16) {
    table.widen_bytes(from, to, count, decoding);
  } else {
    table.flip_bytes(from, to, count, {decoding.flip ^ table.byte_shift});
  }
}

GemmArgs PackedLayer::arguments(const Rows& rows, const Panel& panel) const {
  const int64_t end = panel.weights_offset + planes * segments * segment_words * panel.vectors *
                                                 table.lanes * kernels->word_bytes;
  return {.a = rows.first + panel.group * group_bytes,
          .row_offsets = rows.offsets,
          .rows = rows.count,
          .segment_offsets = rows.segment_offsets,
          .segments = segments,
          .segment_words = segment_words,
          .weights = weights->data() + panel.weights_offset,
          .start = start.as<int32_t>().data() + panel.first_column,
          .columns = panel.columns,
          .planes = planes,
          .upcoming = weights->data() + end,
          .upcoming_bytes = std::min(end - panel.weights_offset, std::ssize(*weights) - end)};
}

void PackedLayer::multiply_raw(const Rows& rows, const Panel& panel, int32_t* sums,
                               int64_t stride) const {
  GemmArgs args = arguments(rows, panel);
  args.out = reinterpret_cast<std::byte*>(sums);
  args.out_stride = stride;
  kernels->panels[panel.vectors - 1].run(args);
}

void PackedLayer::multiply(const Rows& rows, Range some_panels, const Target& target) const {
  for (int64_t index = some_panels.first; index < some_panels.end; ++index) {
    const Panel& panel = panels[index];
    const int64_t column = panel.first_column - panels[some_panels.first].first_column;
    if (target.is_raw) {
      multiply_raw(rows, panel, reinterpret_cast<int32_t*>(target.first) + column, target.stride);
      continue;
    }
    GemmArgs args = arguments(rows, panel);
    args.scale = &factors.scale[panel.first_column];
    args.offset = &factors.offset[panel.first_column];
    if (const Residual& added = target.residual; added.first != nullptr)
      args.residual = {added.first + column, added.stride, added.columns - column};
    if (!rows.upcoming.empty()) {
      args.upcoming_bytes = std::ssize(rows.upcoming) / some_panels.size();
      args.upcoming = rows.upcoming.data() + (index - some_panels.first) * args.upcoming_bytes;
    }
    args.decoded_zero = target.decoded_zero;
    args.out_is_cold = target.is_cold;
    args.out = target.first + column * (target.decoded_zero ? 4 : stored_size);
    args.out_stride = target.stride;
    args.clamp = target.clamp;
    kernels->panels[panel.vectors - 1].run(args);
  }
}

bool sums_fit(const Layer& layer) {
  constexpr int64_t kMaxWeightSum = std::numeric_limits<int32_t>::max() / 255;
  if (layer.is_float() || layer.kind == Numbers::kShorts) return true;
  if (layer.taps() * layer.depth() * 255 <= kMaxWeightSum) return true;
  bool fits = true;
  for_each_channel(layer, [&](int64_t /*channel*/, const std::vector<float>& weights) {
    double total = 0;
    for (const float weight : weights) total += std::abs(weight);
    fits = fits && total <= kMaxWeightSum;
  });
  return fits;
}

}  // namespace oned::cpu
