#pragma once

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/hybrid.h"
#include "backends/cpu/kernels/narrow.h"
#include "backends/cpu/kernels/normalize.h"
#include "backends/cpu/kernels/reduce.h"
#include "backends/cpu/kernels/winograd.h"

namespace oned::cpu {
namespace {

template <class Isa, class Element>
constexpr ElementKernels element_kernels() {
  return {.depthwise = depthwise<Isa, Element>,
          .decode = decode<Isa, Element>,
          .reduce_window = reduce_window<Isa, Element>,
          .reduce_run = reduce_run<Isa, Element>,
          .binary = binary<Isa, Element>,
          .blend = blend<Isa, Element>,
          .to_floats = convert<Isa, Element, float>,
          .to_bytes = convert<Isa, Element, uint8_t>,
          .to_shorts = convert<Isa, Element, int16_t>};
}

/// The kernels whose results depend on whether Isa::fma() rounds once.
template <class Isa>
constexpr void set_fusing_kernels(KernelTable& table) {
  table.gemm_f32 = gemm_kernels<Isa, FloatProduct<Isa>>();
  table.float_winograd[0] = winograd_kernels<FloatPoints<Isa>, 2>();
  table.float_winograd[1] = winograd_kernels<FloatPoints<Isa>, 4>();
  table.floats.depthwise = depthwise<Isa, float>;
  table.softmax = softmax<Isa>;
  table.log_softmax = log_softmax<Isa>;
  table.unary = unary<Isa>;
  table.normalize_columns = normalize_columns<Isa>;
  table.normalize_rows = normalize_rows<Isa>;
  table.lstm_cells = lstm_cells<Isa>;
  table.dot_rows = dot_rows<Isa>;
  table.dot_int4_rows = dot_narrow_rows<Isa, 4>;
  table.dot_int8_rows = dot_narrow_rows<Isa, 8>;
  table.dot_int16_rows = dot_narrow_rows<Isa, 16>;
}

template <class Isa>
constexpr KernelTable make_table(const char* name) {
  KernelTable table{.name = name,
                    .lanes = Isa::kLanes,
                    .gemm_i16 = gemm_kernels<Isa, Int16Product<Isa>>(),
                    .gemm_wide = gemm_kernels<Isa, WideProduct<Isa>>(),
                    .widen_bytes = widen_bytes<Isa>,
                    .flip_bytes = flip_bytes<Isa>,
                    .byte_winograd = {winograd_kernels<IntegerPoints<Isa>, 2>(),
                                      winograd_kernels<IntegerPoints<Isa>, 4>()},
                    .floats = element_kernels<Isa, float>(),
                    .bytes = element_kernels<Isa, uint8_t>(),
                    .shorts = element_kernels<Isa, int16_t>(),
                    .range_of = range_of<Isa>,
                    .quantize_hybrid = quantize_hybrid<Isa>,
                    .finish_hybrid = finish_hybrid<Isa>};
  set_fusing_kernels<Isa>(table);
  if constexpr (requires { &Isa::dot_u8; }) {
    table.gemm_u8 = gemm_kernels<Isa, ByteProduct<Isa>>();
  } else {
    table.gemm_i16_lean = gemm_kernels<Isa, LeanProduct<Isa>>();
  }
  if constexpr (requires { Isa::kByteShift; }) table.byte_shift = Isa::kByteShift;
  return table;
}

}  // namespace
}  // namespace oned::cpu
