#include "core/ops/convolution_3d.h"

#include "core/ops/operands.h"
#include "core/ops/weighted_sum.h"

namespace oned {

/// `pairs(axis, index, visit)` calls `visit(input index, tap)` for the terms of an output's index.
/// The weights are counted as [depth, height, width, out, in].
template <class Pairs>
static void convolve(const Evaluation& io, SumRules rules, const Pairs& pairs) {
  const Dims in = io.input(rules.input).dims(), w = io.input(1).dims(), out = io.output().dims();
  rules.row_scheme = RowScheme::kAsymmetric;
  rules.row_length = in.from(1).product();
  WeightedSum sum(io, rules);
  for (int64_t voxel = 0, voxels = out.first(4).product(); voxel < voxels; ++voxel) {
    const int64_t line = voxel / out[3], plane = line / out[2], volume = plane / out[1];
    for (int64_t channel = 0; channel < out[4]; ++channel) {
      pairs(0, plane % out[1], [&](int64_t z, int64_t kz) {
        pairs(1, line % out[2], [&](int64_t y, int64_t ky) {
          pairs(2, voxel % out[3], [&](int64_t x, int64_t kx) {
            sum.add((((volume * in[1] + z) * in[2] + y) * in[3] + x) * in[4],
                    (((kz * w[1] + ky) * w[2] + kx) * out[4] + channel) * in[4], in[4]);
          });
        });
      });
      sum.finish(channel);
    }
  }
}

static SumRules rules_of(const Conv3D& op) { return {op.activation, 4}; }

static void infer(const Conv3D& op, Inference& io) {
  const Shape &x = io.shape(0, 5), &w = io.shape(1, 5);
  require(!w[3].conflicts_with(x[4]), "weights ", w, " do not fit an input of ", x[4], " channels");
  Shape output = {x[0]};
  for (int i = 0; i < 3; ++i) {
    output.push_back(window_output(op.padding, x[i + 1], w[i], op.strides[i], op.dilations[i]));
  }
  infer_weighted_sum(io, rules_of(op), output + Shape{w[4]});
}

static void eval(const Conv3D& op, Evaluation& io) {
  const Dims in = io.input(0).dims(), w = io.input(1).dims();
  std::array<WindowAxis, 3> axes;
  for (int i = 0; i < 3; ++i) {
    axes[i] = WindowAxis::of(op.padding, in[i + 1], w[i], op.strides[i], op.dilations[i]);
  }
  SumRules rules = rules_of(op);
  rules.weights_order = {{w.first(3).product(), w[4], w[3]}, {w[3] * w[4], 1, w[4]}};
  convolve(io, rules, [&](int i, int64_t out, const auto& visit) {
    for (int64_t tap = axes[i].first_tap(out), end = axes[i].end_tap(out); tap < end; ++tap) {
      visit(axes[i].position(out, tap), tap);
    }
  });
}

constinit const OpDef Conv3D::def = define<Conv3D, infer, eval>(
    {.name = "CONV_3D", .options = "Conv3DOptions", .inputs = {2, 3}, .types = kFloat32Only});

static SumRules rules_of(const Conv3DTranspose& op) {
  return {.activation = op.activation, .channel_axis = 3, .input = 2, .bias = 3};
}

static void infer(const Conv3DTranspose& op, Inference& io) {
  require_integers(io, 0, {5});
  const Shape &x = io.shape(2, 5), &w = io.shape(1, 5);
  Shape output = unify(listed_shape(io, 0), Shape::unknown(5));
  require(!w[4].conflicts_with(x[4]) && !w[3].conflicts_with(output[4]), "weights ", w,
          " do not lead from ", x, " to ", output);
  for (int i = 0; i < 3; ++i) {
    const Dim size = window_output(op.padding, output[i + 1], w[i], op.strides[i], op.dilations[i]);
    require(!size.conflicts_with(x[i + 1]), "shape ", output, " does not convolve to ", x);
  }
  output[0] = x[0];
  output[4] = w[3];
  infer_weighted_sum(io, rules_of(op), std::move(output));
}

static void eval(const Conv3DTranspose& op, Evaluation& io) {
  const Dims out = io.output().dims(), w = io.input(1).dims();
  std::array<WindowAxis, 3> axes;
  for (int i = 0; i < 3; ++i) {
    axes[i] = WindowAxis::of(op.padding, out[i + 1], w[i], op.strides[i], op.dilations[i]);
  }
  convolve(io, rules_of(op), [&](int i, int64_t index, const auto& visit) {
    axes[i].for_each_covering(index, visit);
  });
}

constinit const OpDef Conv3DTranspose::def =
    define<Conv3DTranspose, infer, eval>({.name = "CONV_3D_TRANSPOSE",
                                          .options = "Conv3DOptions",
                                          .inputs = {3, 4},
                                          .types = kFloat32Only,
                                          .typed_input = 2});

}  // namespace oned
