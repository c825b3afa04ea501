#pragma once

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/hybrid.h"
#include "backends/cpu/kernels/normalize.h"
#include "backends/cpu/kernels/reduce.h"

namespace oned::cpu {
namespace {

template <class Isa, class Element>
constexpr ElementKernels element_kernels() {
  return {.depthwise = depthwise<Isa, Element>,
          .reduce_window = reduce_window<Isa, Element>,
          .reduce_run = reduce_run<Isa, Element>,
          .binary = binary<Isa, Element>,
          .blend = blend<Isa, Element>,
          .to_floats = convert<Isa, Element, float>,
          .to_bytes = convert<Isa, Element, uint8_t>};
}

template <class Isa>
constexpr KernelTable make_table(const char* name) {
  KernelTable table{.name = name,
                    .lanes = Isa::kLanes,
                    .gemm_f32 = gemm_kernels<Isa, FloatProduct<Isa>>(),
                    .gemm_i16 = gemm_kernels<Isa, Int16Product<Isa>>(),
                    .widen_bytes = widen_bytes<Isa>,
                    .flip_bytes = flip_bytes<Isa>,
                    .floats = element_kernels<Isa, float>(),
                    .bytes = element_kernels<Isa, uint8_t>(),
                    .softmax = softmax<Isa>,
                    .log_softmax = log_softmax<Isa>,
                    .unary = unary<Isa>,
                    .normalize_columns = normalize_columns<Isa>,
                    .normalize_rows = normalize_rows<Isa>,
                    .lstm_cells = lstm_cells<Isa>,
                    .dot_rows = dot_rows<Isa>,
                    .range_of = range_of<Isa>,
                    .quantize_hybrid = quantize_hybrid<Isa>,
                    .finish_hybrid = finish_hybrid<Isa>};
  if constexpr (requires { &Isa::dot_u8; }) table.gemm_u8 = gemm_kernels<Isa, ByteProduct<Isa>>();
  return table;
}

}  // namespace
}  // namespace oned::cpu
