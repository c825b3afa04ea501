// What the host tells the kernels. This file is both C++ and the start of every OpenCL program, so
// it has only ints and floats.
#ifdef __cplusplus
#pragma once
namespace oned::opencl {
#endif

// How elements are stored. Kernels compute in floats or ints, whatever the format.
#define FORMAT_FLOAT 0
#define FORMAT_HALF 1
#define FORMAT_BYTE 2

/// A byte stands for ((byte ^ flip) - zero) * scale.
struct Source {
  int format;
  int flip;
  int zero;
  float scale;
};

/// A float is clamped. For a byte, it is first scaled, and then rounded and moved by `zero`.
struct Target {
  int format;
  int zero;
  float scale;
  float min;
  float max;
};

enum { kWalkAxes = 6, kWalkOperands = 4 };

/// The positions of a box, and where each lies in the output (operand 0) and in the inputs. Axis 0
/// is the innermost. A work item takes `spans` positions of the first two axes.
struct Walk {
  int items;
  int rank;
  int spans[2];
  int sizes[kWalkAxes];
  int starts[kWalkOperands];
  int strides[kWalkAxes][kWalkOperands];
};

enum Function {
  kIdentity,
  kAbs,
  kCeil,
  kFloor,
  kHardSwish,
  kLeakyRelu,
  kNeg,
  kRound,
  kRsqrt,
  kSqrt,
  kSquare,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMaximum,
  kMinimum,
  kPrelu,
  kSquaredDifference,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kSelect,
  /// a + b * c * parameter
  kAddProduct,
  // These are slow to compile, and have a program of their own.
  kFirstTranscendental,
  kCos = kFirstTranscendental,
  kElu,
  kErf,
  kExp,
  kGelu,
  kGeluByTanh,
  kLog,
  kLogistic,
  kPow,
  kSin,
  kTanh,
};

struct MapArgs {
  struct Walk walk;
  int function;
  float parameter;
  int operands;
  /// A vector's lanes, or 1 if some operand's elements lie apart.
  int step;
  struct Source sources[kWalkOperands - 1];
  struct Target target;
};

struct IntegerArgs {
  struct Walk walk;
  int function;
  /// Of each operand's elements, in bytes, or 0 if there is no such operand.
  int sizes[kWalkOperands];
};

struct CopyArgs {
  struct Walk walk;
  int element_size;
};

struct GatherArgs {
  int items;
  /// Slices along the axis, in the input and in the output.
  int length;
  int picks;
  int slice_bytes;
  /// An item copies this much of a slice.
  int span;
  int has_long_indices;
};

struct SlidingAxis {
  int input;
  int output;
  int taps;
  int stride;
  int dilation;
  int pad;
};

struct Sliding {
  int images;
  int channels;
  struct SlidingAxis rows;
  struct SlidingAxis columns;
};

/// Where a transposed convolution puts each pixel's phases.
struct ScatteringAxis {
  int size;
  int stride;
  int pad;
};

struct ConvArgs {
  struct Sliding window;
  int pixels;
  /// A group's input channels, output channels and vectors of output channels.
  int depth;
  int filters;
  int blocks;
  int groups;
  /// Whether the groups are the phases of a transposed convolution, which all read every channel.
  int scatters;
  struct ScatteringAxis out_rows;
  struct ScatteringAxis out_columns;
  int row_tiles;
  /// Of one group.
  int column_tiles;
  /// Whether neighbouring items share their weights, instead of their pixels.
  int shares_weights;
  int has_residual;
  struct Source source;
  struct Target target;
};

struct DepthwiseArgs {
  struct Sliding window;
  int items;
  /// An item's channels.
  int span;
  struct Source source;
  struct Target target;
};

struct MatmulArgs {
  int items;
  int rows;
  int depth;
  int columns;
  /// In the left matrix.
  int row_stride;
  int depth_stride;
  int has_bias;
  struct Source left;
  struct Source right;
  struct Target target;
};

enum Reducer { kSum, kMean, kMax, kMin };

struct PoolArgs {
  struct Sliding window;
  int items;
  int span;
  int reducer;
  struct Source source;
  struct Target target;
};

/// An output row or column is input `lower` plus `weight` times the step to input `upper`.
struct Blend {
  int lower;
  int upper;
  float weight;
};

enum RowFunction { kReduce, kSoftmax, kRmsNorm, kL2Norm, kSymmetricGrid, kAsymmetricGrid };

struct RowArgs {
  int rows;
  int length;
  /// An item's or a team's rows.
  int span;
  int function;
  int reducer;
  /// Softmax's beta, or what keeps a norm from zero.
  float parameter;
  struct Source source;
  struct Target target;
};

#ifdef __cplusplus
}  // namespace oned::opencl
#endif
