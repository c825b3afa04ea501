#pragma once

#include <bitset>

#include "core/ir/operator.h"
#include "core/ir/tensor.h"

namespace oned {

/// Reduces input 0 over the axes that input 1 lists. They may be negative, and may repeat.
struct Reduction {
  bool keep_dims = false;
  void fields(Fields& f) { f("keep_dims", keep_dims); }
};

struct Mean : Reduction {
  static const OpDef def;
};

struct Sum : Reduction {
  static const OpDef def;
};

struct ReduceProd : Reduction {
  static const OpDef def;
};

struct ReduceMax : Reduction {
  static const OpDef def;
};

struct ReduceMin : Reduction {
  static const OpDef def;
};

struct ReduceAny : Reduction {
  static const OpDef def;
};

struct ReduceAll : Reduction {
  static const OpDef def;
};

/// TensorFlow's REDUCE_ALL, as a custom operator.
struct All : Reduction {
  static const OpDef def;
};

std::bitset<kMaxRank> reduced_axes(const TensorView& axes, int rank);

/// The first place of the extreme element along the axis in input 1.
struct ArgExtreme {
  DType output_type = DType::kInt32;
  void fields(Fields& f) { f("output_type", output_type); }
};

struct ArgMax : ArgExtreme {
  static const OpDef def;
};

struct ArgMin : ArgExtreme {
  static const OpDef def;
};

/// Running sums along the axis in input 1.
struct Cumsum {
  static const OpDef def;
  bool exclusive = false;
  bool reverse = false;
  void fields(Fields& f) { f("exclusive", exclusive)("reverse", reverse); }
};

enum class WindowFunction : int8_t { kUnsupported, kAdd, kMul, kMinimum, kMaximum, kAll, kAny };
std::span<const std::string_view> enumerator_names(WindowFunction);

/// Reduces unpadded windows over all axes. Inputs: the data, the value to start from, and the
/// window's sizes, strides and dilations.
struct ReduceWindow {
  static const OpDef def;
  WindowFunction reduce_function = WindowFunction::kAdd;
  void fields(Fields& f) { f("reduce_function", reduce_function); }
};

}  // namespace oned
