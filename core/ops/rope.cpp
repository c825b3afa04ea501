#include "core/ops/rope.h"

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ops/elements.h"
#include "core/ops/strided_offset.h"

namespace oned {

std::span<const std::string_view> enumerator_names(RopeMode) {
  static constexpr std::string_view kNames[] = {"GPT_NEOX", "GPT_J"};
  return kNames;
}

static void infer(const Rope&, Inference& io) {
  const Shape& x = io.shape(0);
  require(x.rank() > 0 && x.back().value_or(0) % 2 == 0, "the last axis of ", x, " is not even");
  for (const int table : {1, 2}) {
    require(!broadcast(x, io.shape(table)).conflicts_with(x), "a table of shape ", io.shape(table),
            " does not broadcast to ", x);
    io.supports_types(table, kRealTypes);
  }
  supports_reals(io, 0);
  io.set_output(0, io.type(0), x);
}

static void eval(const Rope& op, Evaluation& io) {
  const TensorView x = io.input(0), sines = io.input(1), cosines = io.input(2);
  StridedOffset sine = StridedOffset::broadcasting(sines.dims(), x.dims());
  StridedOffset cosine = StridedOffset::broadcasting(cosines.dims(), x.dims());
  const int64_t distance = op.mode == RopeMode::kGptJ ? 1 : x.dims().back() / 2;
  for (int64_t i = 0, count = x.elements(); i < count; ++i) {
    const bool is_first = i / distance % 2 == 0;
    const float turned = is_first ? -real_at(x, i + distance) : real_at(x, i - distance);
    set_real(
        io.output(), i,
        real_at(x, i) * real_at(cosines, cosine.next()) + turned * real_at(sines, sine.next()));
  }
}

constinit const OpDef Rope::def = define<Rope, infer, eval>(
    {.name = "ROPE", .options = "RoPEOptions", .inputs = 3, .types = kRealTypes});

}  // namespace oned
