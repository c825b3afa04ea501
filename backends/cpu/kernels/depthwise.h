#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace oned::cpu {
namespace {

/// Output pixels computed together. With a row of five weights, their sums fit 16 registers.
constexpr int kDepthwisePixels = 7;

template <class Isa, class Element>
[[gnu::always_inline]] inline typename Isa::Floats finish_depthwise(const DepthwiseArgs& args,
                                                                    typename Isa::Floats sum,
                                                                    int64_t channel) {
  if constexpr (kIsQuantized<Element>) {
    return sum * load<typename Isa::Floats>(args.scale + channel) + args.offset;
  } else {
    return sum;
  }
}

/// Products of bytes are exact. Those of int16 are not, and must round alike on every CPU.
template <class Isa, class Element, class Floats>
[[gnu::always_inline]] inline Floats add_product(Floats x, Floats weight, Floats sum) {
  if constexpr (sizeof(Element) == 2) return x * weight + sum;
  return Isa::fma(x, weight, sum);
}

/// Up to kDepthwisePixels outputs from `first` on. Each input is loaded once per kernel row, and
/// feeds all the outputs whose window holds it. Without masks it needs a whole vector of channels.
template <class Isa, class Element, int kWidth, int kStride, bool kAtEdge>
[[gnu::noinline]] void depthwise_pixels(const DepthwiseArgs& shared, int64_t first) {
  using Floats = typename Isa::Floats;
  constexpr int kColumns = (kDepthwisePixels - 1) * kStride + kWidth;
  const DepthwiseArgs args = shared;  // Else each store might change it.
  const Reader<Isa, float> read;
  const ptrdiff_t step = args.in_stride;
  const int64_t left = first * kStride - args.pad_before, pixels = args.out_width - first;
  const int64_t first_column = -left, end_column = args.in_width - left;

  for (int64_t next = 0; next < args.channels; next += Isa::kLanes) {
    // Without masks, the last vector overlaps the one before.
    const int64_t channel = kHasMasks<Isa> ? next : smaller(next, args.channels - Isa::kLanes);
    const int64_t lanes = smaller<int64_t>(args.channels - channel, Isa::kLanes);
    Floats sums[kDepthwisePixels];
#pragma GCC unroll 8
    for (Floats& sum : sums) sum = load<Floats>(args.bias + channel);
    for (int64_t row = 0; row < args.kernel_rows; ++row) {
      Floats weights[kWidth];
#pragma GCC unroll 8
      for (int tap = 0; tap < kWidth; ++tap) {
        weights[tap] =
            load<Floats>(args.weights + (row * kWidth + tap) * args.weights_stride + channel);
      }
      const float* in = args.in_rows[row];
      ptrdiff_t at = left * step + channel;
#pragma GCC unroll 32
      for (int column = 0; column < kColumns; ++column, at += step) {
        if (kAtEdge && (column < first_column || column >= end_column)) continue;
        Floats x = kHasMasks<Isa> ? read.part(in + at, lanes) : read(in + at);
        Isa::keep_in_register(x);
#pragma GCC unroll 8
        for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
          const int tap = column - pixel * kStride;
          if (0 <= tap && tap < kWidth)
            sums[pixel] = add_product<Isa, Element>(x, weights[tap], sums[pixel]);
        }
      }
    }
    // What ends a sum is read anew from `shared`: held in registers, it would push out the weights.
    const Writer<Isa, Element, kIsQuantized<Element>> write(shared.clamp);
    if constexpr (!kIsQuantized<Element>)
      clamp_all<Isa, kDepthwisePixels>(shared.clamp, [&](int i) -> Floats& { return sums[i]; });
    Element* out = reinterpret_cast<Element*>(args.out) + first * args.out_stride + channel;
#pragma GCC unroll 8
    for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
      if (kAtEdge && pixel >= pixels) break;
      const Floats result = finish_depthwise<Isa, Element>(args, sums[pixel], channel);
      kHasMasks<Isa> ? write.part(out + pixel * args.out_stride, result, lanes)
                     : write(out + pixel * args.out_stride, result);
    }
  }
}

template <class Isa, class Element, int kWidth, int kStride>
void depthwise_row(const DepthwiseArgs& args) {
  for (int64_t first = 0; first < args.out_width; first += kDepthwisePixels) {
    const int64_t last = first + kDepthwisePixels - 1;
    if (first * kStride >= args.pad_before && last < args.out_width &&
        last * kStride + kWidth - args.pad_before <= args.in_width) {
      depthwise_pixels<Isa, Element, kWidth, kStride, false>(args, first);
    } else {
      depthwise_pixels<Isa, Element, kWidth, kStride, true>(args, first);
    }
  }
}

/// Any window and any number of channels. It sums in the same order as the above.
template <class Isa, class Element>
void depthwise_any(const DepthwiseArgs& args) {
  using Floats = typename Isa::Floats;
  const Reader<Isa, float> read;
  const Writer<Isa, Element> write(args.clamp);
  const ptrdiff_t step = args.in_stride;
  for (int64_t pixel = 0; pixel < args.out_width; ++pixel) {
    const int64_t left = pixel * args.stride - args.pad_before;
    for_each_vector<Isa>(args.channels, [&](int64_t channel, int64_t lanes) {
      Floats sum = load<Floats>(args.bias + channel);
      for (int64_t row = 0; row < args.kernel_rows; ++row) {
        const float* in = args.in_rows[row];
        const float* weights =
            args.weights + row * args.kernel_width * args.weights_stride + channel;
        for (int64_t tap = 0; tap < args.kernel_width; ++tap) {
          const int64_t column = left + tap * args.dilation;
          if (column < 0 || column >= args.in_width) continue;
          const Floats x = read(in + column * step + channel, lanes);
          sum =
              add_product<Isa, Element>(x, load<Floats>(weights + tap * args.weights_stride), sum);
        }
      }
      write(reinterpret_cast<Element*>(args.out) + pixel * args.out_stride + channel,
            finish_depthwise<Isa, Element>(args, sum, channel), lanes);
    });
  }
}

template <class Isa, class Element>
void depthwise(const DepthwiseArgs& args) {
  const auto is = [&](int64_t width, int64_t stride) {
    return args.kernel_width == width && args.stride == stride && args.dilation == 1 &&
           (kHasMasks<Isa> || args.channels >= Isa::kLanes);
  };
  if (is(3, 1)) return depthwise_row<Isa, Element, 3, 1>(args);
  if (is(3, 2)) return depthwise_row<Isa, Element, 3, 2>(args);
  if (is(5, 1)) return depthwise_row<Isa, Element, 5, 1>(args);
  if (is(5, 2)) return depthwise_row<Isa, Element, 5, 2>(args);
  depthwise_any<Isa, Element>(args);
}

template <class Isa, class Element>
void decode(const DecodeArgs& shared) {
  const DecodeArgs args = shared;
  const Reader<Isa, Element> read(args.decoding);
  for (int64_t row = 0; row < args.rows; ++row) {
    const Element* in = reinterpret_cast<const Element*>(args.in) + row * args.in_stride;
    float* out = args.out + row * args.out_stride;
    for_each_vector<Isa>(
        args.columns, [&](int64_t i, int64_t lanes)
                          __attribute__((always_inline)) { store(out + i, read(in + i, lanes)); });
  }
}

}  // namespace
}  // namespace oned::cpu
