// Functions of whole rows: two statistics of a row are found first, and then each result.
// A TEAM of items shares each row.

// The grid of a hybrid layer must round exactly as on `reference`.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Precise;
#else
typedef float Precise;
#endif

#define TERMS_PER_PART (128 * TEAM * LANES)
constant int kLaneNumbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

enum Term { kPlain, kSquared, kPower };

HELPER float across_team(int reducer, float own, local float* shared) {
#if TEAM > 1
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[get_local_id(0)] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  own = shared[0];
  for (int i = 1; i < TEAM; ++i) own = REDUCE(reducer, own, shared[i]);
#endif
  return own;
}

HELPER float reduce_row(const struct RowArgs* args, global const uchar* in, int start, int first,
                        int reducer, int term, float largest, local float* shared) {
  Floats total = neutral(reducer);
  for (; first < args->length; first += TERMS_PER_PART) {
    Floats part = neutral(reducer);
#pragma unroll 1
    for (int i = first; i < min(first + TERMS_PER_PART, args->length); i += TEAM * LANES) {
      Floats x = load(in, start + i, args->source);
      if (term == kSquared) x *= x;
      if (term == kPower) x = exp((x - largest) * args->parameter);
      x = WIDE(vload)(0, kLaneNumbers) < args->length - i ? x : (Floats)neutral(reducer);
      part = REDUCE(reducer, part, x);
    }
    total = REDUCE(reducer, total, part);
  }
  float lanes[LANES];
  WIDE(vstore)(total, 0, lanes);
  float own = lanes[0];
#pragma unroll 1
  for (int i = 1; i < min(LANES, args->length); ++i) own = REDUCE(reducer, own, lanes[i]);
  return across_team(reducer, own, shared);
}

/// The int8 levels on which a hybrid layer puts a row: (level - zero) * scale.
struct Grid {
  float scale;
  float inverse;
  float zero;
  float lowest;
};

HELPER struct Grid grid_of(float least, float most, bool is_symmetric) {
  struct Grid grid = {1, 1, 0, -127};
  if (least == most) return grid;
  if (is_symmetric) {
    grid.scale = fmax(-least, most) / 127;
    grid.inverse = 127 / fmax(-least, most);
    return grid;
  }
  const Precise step = ((Precise)most - least) / 255;
  const bool from_least = 128 - least / step < 127 + most / step;
  grid.scale = step;
  grid.inverse = 1 / grid.scale;
  const float zero = round(from_least ? -128 - least / step : 127 - most / step);
  grid.zero = clamp(zero, -128.0f, 127.0f);
  grid.lowest = -128;
  return grid;
}

kernel void rows(struct RowArgs args, global uchar* out, global const uchar* in,
                 global const uchar* factors) {
  local float shared[TEAM];
  const int member = get_global_id(0) % TEAM, first_row = get_global_id(0) / TEAM * args.span;
  const int function = args.function, first = member * LANES;
  const bool is_norm = function == kRmsNorm || function == kL2Norm;
  const bool is_grid = function == kSymmetricGrid || function == kAsymmetricGrid;
#if TEAM > 1
  // No barrier lies under a condition: a team has one row, and always makes both passes.
  const int end_row = first_row + 1, passes = 2;
#else
  const int end_row = min(first_row + args.span, args.rows);
  const int passes = function == kSoftmax || is_grid ? 2 : 1;
#endif
  for (int row = first_row; row < end_row; ++row) {
    const int start = row * args.length;
    const float a = reduce_row(&args, in, start, first, args.reducer, is_norm ? kSquared : kPlain,
                               0, shared);
    const float b = passes == 1 ? 0
                                : reduce_row(&args, in, start, first, is_grid ? kMin : kSum,
                                             function == kSoftmax ? kPower : kPlain, a, shared);
    struct Grid grid = {1, 1, 0, 0};
    if (is_grid) grid = grid_of(fmin(b, 0), fmax(a, 0), function == kSymmetricGrid);
    const float factor = function == kSoftmax   ? 1 / b
                         : function == kRmsNorm ? 1 / sqrt(a / args.length + args.parameter)
                         : function == kL2Norm  ? 1 / fmax(sqrt(a), args.parameter)
                                                : 1;
    const int results = function == kReduce ? 1 : args.length;
#pragma unroll 1
    for (int i = first; i < results; i += TEAM * LANES) {
      Floats x = load(in, start + i, args.source);
      if (function == kReduce) x = args.reducer == kMean ? a / args.length : a;
      if (function == kSoftmax) x = exp((x - a) * args.parameter);
      x *= factor;
      if (function == kRmsNorm) x *= load(factors, i, args.source);
      if (is_grid) {
        const Ints levels = nearest_ints(limit(grid.zero + x * grid.inverse, grid.lowest, 127));
        x = (WIDE(convert_float)(levels) - grid.zero) * grid.scale;
      }
      store(out, row * results + i, x, results - i, args.target);
    }
  }
}
