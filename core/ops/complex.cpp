#include "core/ops/complex.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ops/operands.h"

namespace oned {
namespace {

using Complex = std::complex<double>;

/// In place. The length is a power of two.
void fourier_transform(std::span<Complex> x) {
  const size_t length = x.size();
  for (size_t i = 1, reversed = 0; i < length; ++i) {
    size_t bit = length / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) std::swap(x[i], x[reversed]);
  }
  for (size_t half = 1; half < length; half *= 2) {
    const Complex step = std::polar(1.0, -std::numbers::pi / static_cast<double>(half));
    Complex turn = 1;
    for (size_t k = 0; k < half; ++k, turn *= step) {
      for (size_t i = k; i < length; i += 2 * half) {
        const Complex odd = x[i + half] * turn;
        x[i + half] = x[i] - odd;
        x[i] += odd;
      }
    }
  }
}

template <class Op>
void infer_part(const Op&, Inference& io) {
  io.set_output(0, io.type(0) == DType::kComplex128 ? DType::kFloat64 : DType::kFloat32,
                io.shape(0));
}

template <class Op>
void eval_part(const Op&, Evaluation& io) {
  visit_type<float, double>(io.output().dtype(), [&]<class T>(T) {
    std::ranges::transform(io.input(0).as<std::complex<T>>(), io.output().as<T>().begin(),
                           [](std::complex<T> z) {
                             if (std::is_same_v<Op, RealPart>) return z.real();
                             return std::is_same_v<Op, ImaginaryPart> ? z.imag() : std::abs(z);
                           });
  });
}

template <class Op>
constexpr OpDef part(std::string_view name) {
  return define<Op, infer_part, eval_part>(
      {.name = name, .types = {DType::kComplex64, DType::kComplex128}});
}

}  // namespace

constinit const OpDef RealPart::def = part<RealPart>("REAL");
constinit const OpDef ImaginaryPart::def = part<ImaginaryPart>("IMAG");
constinit const OpDef ComplexAbs::def = part<ComplexAbs>("COMPLEX_ABS");

static void infer(const Rfft2D&, Inference& io) {
  const Shape& x = io.shape(0);
  require(x.rank() >= 2, "the input has shape ", x, ", but needs two axes");
  require_integers(io, 1, {2});
  const Shape lengths = unify(listed_shape(io, 1), Shape::unknown(2));
  for (const Dim& length : lengths) {
    io.supported_if(std::has_single_bit(static_cast<uint64_t>(length.value_or(1))), "length ",
                    length, " is not a power of two");
  }
  const Dim frequencies = lengths[1].is_known() ? lengths[1].value() / 2 + 1 : Dim::unknown();
  io.set_output(0, DType::kComplex64, x.first(x.rank() - 2) + Shape{lengths[0], frequencies});
}

static void eval(const Rfft2D&, Evaluation& io) {
  const Dims in = io.input(0).dims().from(io.input(0).rank() - 2), lengths = to_dims(io.input(1));
  const int64_t height = lengths[0], frequencies = lengths[1] / 2 + 1;
  const std::span<Complex> row = io.scratch<Complex>(lengths[1]);
  const std::span<Complex> columns = io.scratch<Complex>(frequencies * height);
  const std::span<std::complex<float>> out = io.output().as<std::complex<float>>();
  for (int64_t image = 0; image < std::ssize(out) / std::ssize(columns); ++image) {
    std::ranges::fill(columns, 0);
    for (int64_t y = 0; y < std::min(in[0], height); ++y) {
      std::ranges::fill(row, 0);
      std::copy_n(io.input(0).as<float>().data() + (image * in[0] + y) * in[1],
                  std::min(in[1], lengths[1]), row.begin());
      fourier_transform(row);
      for (int64_t x = 0; x < frequencies; ++x) columns[x * height + y] = row[x];
    }
    for (int64_t x = 0; x < frequencies; ++x) {
      fourier_transform(columns.subspan(x * height, height));
      for (int64_t y = 0; y < height; ++y) {
        out[(image * height + y) * frequencies + x] = columns[x * height + y];
      }
    }
  }
}

constinit const OpDef Rfft2D::def = define<Rfft2D, infer, eval>(
    {.name = "RFFT2D", .options = "Rfft2dOptions", .inputs = 2, .types = kFloat32Only});

}  // namespace oned
