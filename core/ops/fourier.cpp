#include <complex>
#include <numbers>

#include "core/ir/evaluation.h"
#include "core/ops/extensions.h"
#include "core/ops/operands.h"

namespace oned {
namespace {

using Complex = std::complex<double>;

/// Cooley and Tukey's, by the least factor of each length.
struct Transform {
  /// Of the whole length.
  std::span<const Complex> roots;
  std::span<Complex> spare;

  void operator()(const Complex* in, int64_t stride, std::span<Complex> out) const {
    const int64_t length = std::ssize(out);
    if (length == 1) {
      out[0] = *in;
      return;
    }
    int64_t factor = 2;
    while (length % factor != 0) factor = factor * factor < length ? factor + 1 : length;
    const int64_t part = length / factor;
    for (int64_t i = 0; i < factor; ++i)
      (*this)(in + i * stride, stride * factor, out.subspan(i * part, part));
    for (int64_t k = 0; k < length; ++k) {
      spare[k] = 0;
      for (int64_t i = 0; i < factor; ++i)
        spare[k] += out[i * part + k % part] * roots[i * k % length * stride];
    }
    std::ranges::copy(spare.first(length), out.begin());
  }
};

void infer(const Fourier&, Inference& io) {
  const Shape& x = io.shape(0);
  require(x.rank() >= 2 && (x.back().value_or(1) == 1 || x.back().is(2)), "shape ", x,
          " holds neither real nor complex numbers");
  io.set_output(0, io.type(0), x.first(x.rank() - 2) + Shape{size_in(io, 1), 2});
}

void eval(const Fourier& op, Evaluation& io) {
  const TensorView input = io.input(0);
  const int64_t length = integer_at(io.input(1), 0), given = input.dims()[input.rank() - 2],
                parts = input.dims().back();
  const std::span<Complex> roots = io.scratch<Complex>(length), in = io.scratch<Complex>(length),
                           out = io.scratch<Complex>(length);
  const Transform transform{roots, io.scratch<Complex>(length)};
  const auto size = static_cast<double>(length);
  for (int64_t k = 0; k < length; ++k)
    roots[k] =
        std::polar(1.0, (op.inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(k) / size);
  for (int64_t row = 0, rows = io.output().elements() / (2 * length); row < rows; ++row) {
    for (int64_t i = 0; i < std::min(given, length); ++i) {
      const int64_t at = (row * given + i) * parts;
      in[i] = Complex(number_at(input, at), parts == 2 ? number_at(input, at + 1) : 0) /
              (op.inverse ? size : 1);
    }
    transform(in.data(), 1, out);
    for (int64_t k = 0; k < length; ++k) {
      set_number(io.output(), 2 * (row * length + k), out[k].real());
      set_number(io.output(), 2 * (row * length + k) + 1, out[k].imag());
    }
  }
}

}  // namespace

constinit const OpDef Fourier::def = define<Fourier, infer, eval>(
    {.name = "OnedFourier", .inputs = 2, .types = kFloatTypes, .custom = Custom::kMap});

}  // namespace oned
