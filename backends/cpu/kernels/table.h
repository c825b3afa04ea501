#pragma once

#include <cstddef>
#include <cstdint>

// The interface between operators and microkernels. Each instruction set fills one table from the
// same templates. This header holds plain data only: of an inline function, the linker could keep
// the AVX-512 copy for everyone.
//
// Elements are floats, or quantized bytes or int16. Quantized ones are computed on as floats, in
// the same order and with the same roundings on every instruction set, so all give the same
// integers. So it is with floats, except that kPortable does not fuse its multiply-adds. What is
// said below of bytes holds for int16 too.

namespace oned::cpu {

/// Reads a quantized byte as `(byte ^ flip) - zero`: the flip makes an int8 unsigned.
struct Decoding {
  int32_t flip = 0;
  float zero = 0;
};

/// The last step before a result is stored. Bytes are then rounded to nearest even.
struct Clamp {
  float min;
  float max;
};

/// Added to float sums unless `first` is null. It may be the output. Past its columns it is zero.
struct Residual {
  const float* first = nullptr;
  ptrdiff_t stride = 0;
  int64_t columns = 0;
};

/// Multiplies rows of `a` by one panel of packed weights. Depth is counted in words of 32 bits,
/// which hold one float, two int16 or four bytes. A row is scattered over `segments` runs of words.
struct GemmArgs {
  const std::byte* a;
  const ptrdiff_t* row_offsets;
  int64_t rows;
  const ptrdiff_t* segment_offsets;
  int64_t segments;
  int64_t segment_words;
  /// For each word of depth, the panel's vectors.
  const std::byte* weights;
  /// By column, readable to the end of the last vector. Sums start at `start`: floats or int32.
  /// Integer sums become the byte `sum * scale + offset`. If `scale` is null, any sums are stored
  /// as they are, in whole vectors.
  const void* start;
  const float* scale;
  const float* offset;
  Residual residual;
  std::byte* out;
  /// In elements.
  ptrdiff_t out_stride;
  int64_t columns;
  Clamp clamp;
  /// For gemm_wide, whose weights each fit a byte. With two planes, a panel has all the high parts
  /// of its weights and then all the low ones.
  int planes = 1;
  /// What a later call will read, to fetch into the second cache meanwhile.
  const std::byte* upcoming = nullptr;
  int64_t upcoming_bytes = 0;
  /// Whether float results and the residual are worth fetching ahead.
  bool out_is_cold = false;
  /// Unless null, bytes are stored as floats, less this zero point.
  const float* decoded_zero = nullptr;
};

/// A weight is `kPlaneStep * high + low`, and neither part is larger than half of that step.
constexpr int kPlaneStep = 256;

constexpr int kMaxPanelVectors = 4;
constexpr int kMaxLeanRows = 2;

struct GemmKernels {
  struct Panel {
    int rows = 0;
    void (*run)(const GemmArgs&) = nullptr;
  };
  /// By the panel's width in vectors, less one.
  Panel panels[kMaxPanelVectors];
  int best_vectors = 0;
  /// What a word of weights takes in memory.
  int word_bytes = 4;
};

/// One output row of a depthwise convolution, over the kernel rows that lie inside the image. The
/// input is floats, which for a quantized layer are its integers less their zero point. Sizes and
/// strides are in elements.
struct DepthwiseArgs {
  const float* const* in_rows;
  ptrdiff_t in_stride;
  int64_t in_width;
  int64_t kernel_rows;
  int64_t kernel_width;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t channels;
  ptrdiff_t weights_stride;
  /// All three are readable for a whole vector. Byte sums become `sum * scale + offset`.
  const float* weights;
  const float* bias;
  const float* scale;
  float offset;
  std::byte* out;
  ptrdiff_t out_stride;
  int64_t out_width;
  Clamp clamp;
};

/// Stores `rows` runs of quantized elements, less their zero point, as floats. Strides are in
/// elements. The output's runs are whole vectors.
struct DecodeArgs {
  const std::byte* in;
  ptrdiff_t in_stride;
  float* out;
  ptrdiff_t out_stride;
  int64_t rows;
  int64_t columns;
  Decoding decoding;
};

/// Turns a square of pixels into as many points, for Winograd's 3x3 convolution. Bytes become
/// int16.
struct ToPointsArgs {
  /// Row by row.
  const std::byte* const* pixels;
  int64_t channels;
  Decoding decoding;
  /// Each point is written in whole vectors.
  std::byte* points;
  ptrdiff_t point_bytes;
};

/// Turns the points' sums into the first `rows` by `width` pixels of a square, and ends as a GEMM
/// does. Strides are in elements.
struct FromPointsArgs {
  const std::byte* points;
  ptrdiff_t point_bytes;
  int64_t columns;
  int64_t rows;
  int64_t width;
  const float* scale;
  /// For floats, the bias.
  const float* offset;
  /// Null, or laid out like `out`.
  const float* residual;
  std::byte* out;
  ptrdiff_t row_stride;
  ptrdiff_t pixel_stride;
  Clamp clamp;
};

struct WinogradKernels {
  /// False if a float is so large, or NaN, that it would spoil the outputs that do not read it.
  bool (*to_points)(const ToPointsArgs&);
  void (*from_points)(const FromPointsArgs&);
};

/// Squares of 4 are evaluated at 0, at plus and minus these, and at infinity. Floats lose a third
/// as much there as at the integers' 1 and 2.
constexpr float kNearPoint = 0.625F, kFarPoint = 1.5F;

enum class Reducer { kSum, kMax, kMin };

/// Reduces a window of `rows` by `columns` pixels, for each of `count` output pixels, and stores
/// `result * scale + offset`. Strides are in elements.
struct WindowArgs {
  Reducer reducer;
  const std::byte* in;
  int64_t rows;
  ptrdiff_t row_stride;
  int64_t columns;
  ptrdiff_t column_stride;
  int64_t channels;
  int64_t count;
  ptrdiff_t in_step;
  std::byte* out;
  ptrdiff_t out_step;
  Decoding decoding;
  float scale;
  float offset;
  Clamp clamp;
};

enum class BinaryOp {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,
  kMin,
  kSquaredDifference,
  kPrelu,
  /// Its slopes are floats, whatever the other elements are.
  kPreluByFloats
};

/// `rows` runs of `columns` results. Bytes give `(a * a.scale) op (b * b.scale) +
/// offset`. The output may be an operand that is laid out like it.
struct BinaryArgs {
  struct Operand {
    const std::byte* data;
    ptrdiff_t row_stride;
    /// Whether one element serves a whole row.
    bool repeats;
    Decoding decoding;
    float scale;
  };
  BinaryOp op;
  Operand a;
  Operand b;
  std::byte* out;
  int64_t rows;
  int64_t columns;
  float offset;
  Clamp clamp;
  ptrdiff_t out_stride;
};

/// Stores `x * scale + offset` for each element. From float to float, it only clamps.
struct ConvertArgs {
  const std::byte* in;
  std::byte* out;
  int64_t count;
  Decoding decoding;
  float scale;
  float offset;
  Clamp clamp;
};

enum class UnaryOp {
  kAbs,
  kElu,
  kExp,
  kGelu,
  kGeluByTanh,
  kHardSwish,
  kLeakyRelu,
  kLogistic,
  kNeg,
  kRsqrt,
  kSqrt,
  kSquare,
  /// x times its logistic.
  kSwish,
  kTanh
};

/// Over `rows` runs of `count` elements. `out` may be `in`.
struct UnaryArgs {
  UnaryOp op;
  const float* in;
  float* out;
  int64_t count;
  /// A leaky ReLU's.
  float slope;
  int64_t rows = 1;
  ptrdiff_t stride = 0;
};

/// One output row of a bilinear resize, from the input rows above and below it.
struct BlendArgs {
  struct Column {
    /// In elements.
    ptrdiff_t left;
    ptrdiff_t right;
    float right_share;
  };
  const std::byte* top;
  const std::byte* bottom;
  float bottom_share;
  const Column* columns;
  int64_t width;
  int64_t channels;
  std::byte* out;
  Decoding decoding;
  /// Bytes become `blend * scale + offset`.
  float scale;
  float offset;
  Clamp clamp;
};

/// Normalizes each of the first `channels` columns of [rows, stride] to `beta` and `gamma` as its
/// mean and deviation. `out` may be `in`.
struct ColumnNormArgs {
  const float* in;
  float* out;
  int64_t rows;
  ptrdiff_t stride;
  int64_t channels;
  const float* gamma;
  const float* beta;
  float epsilon;
  Clamp clamp;
};

/// Scales each row to `gamma` as its root mean square. `out` may be `in`.
struct RowNormArgs {
  const float* in;
  float* out;
  int64_t rows;
  int64_t length;
  /// Whether the row's mean is taken off first.
  bool centres;
  const float* gamma;
  /// Added last, unless null.
  const float* beta;
  float epsilon;
  Clamp clamp;
};

/// One step of an LSTM's cells, from each gate's sums before its activation.
struct LstmArgs {
  /// The input, forget, cell and output gates, one after another.
  const float* gates;
  int64_t units;
  float* cell;
  float* hidden;
  Clamp cell_clip;
};

/// Rows of a hybrid layer: `(sum - grid.zero * weight_sum) * grid.scale * scale + bias`. All that
/// is by column but `out` is readable for a whole vector.
struct HybridArgs {
  struct Grid {
    float scale;
    int32_t zero;
  };
  const int32_t* sums;
  ptrdiff_t sums_stride;
  /// By row.
  const Grid* grids;
  const int32_t* weight_sums;
  const float* scale;
  const float* bias;
  float* out;
  ptrdiff_t out_stride;
  int64_t rows;
  int64_t columns;
  Clamp clamp;
};

/// KernelTable::dot_rows for rows of signed integers. For 4 bits, `x` has its even elements first.
using NarrowDot = void (*)(const float* x, const std::byte* rows, int64_t depth, int64_t count,
                           float* out);
/// Its depth is a multiple of this.
constexpr int64_t kNarrowDepthUnit = 32;

/// The kernels that exist for each element type.
struct ElementKernels {
  void (*depthwise)(const DepthwiseArgs&);
  void (*decode)(const DecodeArgs&);
  void (*reduce_window)(const WindowArgs&);
  /// For windows of one row and one channel, whose elements are consecutive.
  void (*reduce_run)(const WindowArgs&);
  void (*binary)(const BinaryArgs&);
  void (*blend)(const BlendArgs&);
  void (*to_floats)(const ConvertArgs&);
  void (*to_bytes)(const ConvertArgs&);
  void (*to_shorts)(const ConvertArgs&);
};

/// Float layers whose two factors are rounded to bfloat16. The sums are floats.
struct BfloatKernels {
  const char* name;
  GemmKernels gemm;
  /// Rounds floats to nearest even.
  void (*narrow)(const std::byte* in, std::byte* out, int64_t count);
};

struct KernelTable {
  const char* name;
  /// Words in a vector.
  int lanes;
  GemmKernels gemm_f32;
  /// Activations and weights less their zero points, as int16. It cannot saturate.
  GemmKernels gemm_i16;
  /// The same for so few rows that reading the weights takes the time: they stay signed bytes.
  /// Empty where there is a gemm_u8.
  GemmKernels gemm_i16_lean;
  /// Unsigned activations times signed weights. Empty where that could saturate.
  GemmKernels gemm_u8;
  /// 128 where gemm_u8 takes its activations less that, as signed bytes.
  int32_t byte_shift = 0;
  /// Null unless the job has asked for them.
  const BfloatKernels* bfloat = nullptr;
  /// From int16 to int16. Its sums may pass 32 bits, and start at zero.
  GemmKernels gemm_wide;
  /// These prepare activations for gemm_i16 and gemm_u8.
  void (*widen_bytes)(const std::byte* in, std::byte* out, int64_t count, Decoding decoding);
  void (*flip_bytes)(const std::byte* in, std::byte* out, int64_t count, Decoding decoding);
  /// For squares of 2 and of 4 outputs. Bytes go through gemm_i16, and their sums are exact.
  WinogradKernels float_winograd[2];
  WinogradKernels byte_winograd[2];
  ElementKernels floats;
  ElementKernels bytes;
  ElementKernels shorts;
  /// For these two, `out` may be `in`.
  void (*softmax)(const float* in, float* out, int64_t rows, int64_t length, float beta);
  void (*log_softmax)(const float* in, float* out, int64_t count);
  void (*unary)(const UnaryArgs&);
  void (*normalize_columns)(const ColumnNormArgs&);
  void (*normalize_rows)(const RowNormArgs&);
  void (*lstm_cells)(const LstmArgs&);
  /// `out[i]` is the dot product of `x` and row i of [count, depth].
  void (*dot_rows)(const float* x, const float* rows, int64_t depth, int64_t count, float* out);
  NarrowDot dot_int4_rows;
  NarrowDot dot_int8_rows;
  NarrowDot dot_int16_rows;
  /// The least and the greatest of zero and the elements, NaN aside.
  Clamp (*range_of)(const float* in, int64_t count);
  /// Floats to bytes as to_bytes() has it, but rounding halves away from zero, and then flipped.
  void (*quantize_hybrid)(const ConvertArgs&);
  void (*finish_hybrid)(const HybridArgs&);
};

extern const KernelTable kPortable;
/// Its floats are those of the tables below: it fuses multiply-adds, at whatever cost.
extern const KernelTable kPortableExact;
extern const KernelTable kAvx2;
extern const KernelTable kAvx512;
extern const KernelTable kAvx512Vnni;
extern const BfloatKernels kAvx512Bfloat;
extern const KernelTable kNeon;
extern const KernelTable kNeonDot;

}  // namespace oned::cpu
