#include "core/ops/legacy_customs.h"

#include "core/ops/batch_matmul.h"
#include "core/ops/elements.h"
#include "core/ops/operands.h"

namespace oned {

static void infer(const CustomMatMul& op, Inference& io) {
  const BatchMatMul builtin{op.transpose_a, op.transpose_b};
  BatchMatMul::def.infer(&builtin, io);
}

static void eval(const CustomMatMul& op, Evaluation& io) {
  const BatchMatMul builtin{op.transpose_a, op.transpose_b};
  BatchMatMul::def.eval(&builtin, io);
}

constinit const OpDef CustomMatMul::def = define<CustomMatMul, infer, eval>(
    {.name = "MatMul", .inputs = 2, .types = kFloat32Only, .custom = Custom::kMap});

static void infer(const CustomSplitV& op, Inference& io) {
  const SplitV builtin = op.as_builtin();
  SplitV::def.infer(&builtin, io);
}

static void eval(const CustomSplitV& op, Evaluation& io) {
  const SplitV builtin = op.as_builtin();
  SplitV::def.eval(&builtin, io);
}

constinit const OpDef CustomSplitV::def =
    define<CustomSplitV, infer, eval>({.name = "SplitV",
                                       .inputs = 3,
                                       .outputs = {1, Arity::kMany},
                                       .kind = OpKind::kMovesData,
                                       .types = kFloatOrQuantized | kIndexTypes,
                                       .custom = Custom::kMap});

MaxPool2D MaxPoolWithArgmax::as_pool() const {
  for (const std::vector<int64_t>* sizes : {&ksize, &strides}) {
    require(sizes->size() == 4 && sizes->front() == 1 && sizes->back() == 1 &&
                std::ranges::min(*sizes) > 0 && std::ranges::max(*sizes) <= INT32_MAX,
            "ksize and strides must have the form [1, height, width, 1]");
  }
  require(padding == "SAME" || padding == "VALID", "padding cannot be '", padding, "'");
  return {{padding == "SAME" ? Padding::kSame : Padding::kValid, static_cast<int32_t>(strides[2]),
           static_cast<int32_t>(strides[1]), static_cast<int32_t>(ksize[2]),
           static_cast<int32_t>(ksize[1])}};
}

static void infer(const MaxPoolWithArgmax& op, Inference& io) {
  const MaxPool2D pool = op.as_pool();
  MaxPool2D::def.infer(&pool, io);
  io.set_output(1, index_type(io, 1), io.declared(0).shape);
}

static void eval(const MaxPoolWithArgmax& op, Evaluation& io) {
  const Dims dims = io.input(0).dims();
  const Window window = op.as_pool().window(dims);
  const int64_t image_size = dims.from(1).product();
  int64_t next = 0;
  window.for_each_output(dims[0], [&](int64_t image, int64_t y, int64_t x) {
    const std::span<const float> input = io.input(0).as<float>().subspan(image * image_size);
    for (int64_t channel = 0; channel < dims[3]; ++channel, ++next) {
      int64_t best = -1;
      window.for_each_tap(y, x, [&](int64_t, int64_t pixel) {
        const int64_t index = pixel * dims[3] + channel;
        if (best < 0 || input[index] > input[best]) best = index;
      });
      io.output(0).as<float>()[next] = input[best];
      set_integer(io.output(1), next, best + (op.include_batch_in_index ? image * image_size : 0));
    }
  });
}

constinit const OpDef MaxPoolWithArgmax::def = define<MaxPoolWithArgmax, infer, eval>(
    {.name = "MaxPoolWithArgmax", .outputs = 2, .types = kFloat32Only, .custom = Custom::kMap});

}  // namespace oned
