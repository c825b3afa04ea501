#include "core/ops/densify.h"

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"

namespace oned {

static void infer(const Densify&, Inference& io) { io.set_output(0, io.type(0), io.shape(0)); }

static void eval(const Densify&, Evaluation& io) {
  std::ranges::copy(io.input(0).span(), io.output().bytes());
}

constinit const OpDef Densify::def = define<Densify, infer, eval>(
    {.name = "DENSIFY", .options = "DensifyOptions", .types = kFloatTypes | kIntegerTypes});

}  // namespace oned
