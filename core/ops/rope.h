#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Which elements of the last axis turn together: i and i + half, or 2i and 2i + 1.
enum class RopeMode : int8_t { kGptNeox, kGptJ };
std::span<const std::string_view> enumerator_names(RopeMode);

/// Rotary position embedding of (x, sines, cosines). The tables broadcast to x.
struct Rope {
  static const OpDef def;
  RopeMode mode = RopeMode::kGptNeox;
  void fields(Fields& f) { f("mode", mode); }
};

}  // namespace oned
