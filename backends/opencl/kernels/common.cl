// Follows arguments.h in every program. The host defines LANES, the width of a vector.
// Each buffer has a vector of slack, so a load may pass a tensor's end, but a store must not.

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define WIDE(name) PASTE(name, LANES)
#define HELPER static inline __attribute__((always_inline))

typedef WIDE(float) Floats;
typedef WIDE(int) Ints;

// PoCL's vstore writes a vector in three pieces.
#ifdef __clang__
typedef Floats __attribute__((aligned(4))) UnalignedFloats;
#define PUT_FLOATS(x, at) (*(global UnalignedFloats*)(at) = (x))
#else
#define PUT_FLOATS(x, at) WIDE(vstore)(x, 0, at)
#endif

HELPER int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }

/// Takes the lowest digit off a number in a mixed base.
HELPER int take_digit(int* number, int base) {
  const int rest = (uint)*number / (uint)base, digit = *number - rest * base;
  *number = rest;
  return digit;
}

HELPER Ints centred_bytes(global const uchar* at, struct Source source) {
  return (WIDE(convert_int)(WIDE(vload)(0, at)) ^ source.flip) - source.zero;
}

HELPER Floats load(global const uchar* data, int at, struct Source source) {
  if (source.format == FORMAT_FLOAT) return WIDE(vload)(0, (global const float*)data + at);
  if (source.format == FORMAT_HALF) return WIDE(vload_half)(0, (global const half*)data + at);
  return WIDE(convert_float)(centred_bytes(data + at, source)) * source.scale;
}

HELPER float load_one(global const uchar* data, int at, struct Source source) {
  if (source.format == FORMAT_FLOAT) return ((global const float*)data)[at];
  if (source.format == FORMAT_HALF) return vload_half(at, (global const half*)data);
  return ((data[at] ^ source.flip) - source.zero) * source.scale;
}

/// NaN stays NaN.
HELPER Floats limit(Floats x, float least, float most) {
  x = x < least ? (Floats)least : x;
  return x > most ? (Floats)most : x;
}

/// Halves go away from zero, as on `reference`.
HELPER Ints nearest_ints(Floats x) {
  return WIDE(convert_int)(x + (x < 0 ? (Floats)-0x1.fffffep-2f : (Floats)0x1.fffffep-2f));
}

/// Writes the first `count` lanes, or all if there are fewer.
HELPER void store(global uchar* data, int at, Floats x, int count, struct Target target) {
  if (target.format == FORMAT_BYTE) {
    x *= target.scale;
    x = limit(x == x ? x : (Floats)0, target.min, target.max);
    const WIDE(uchar) bytes = WIDE(convert_uchar)((nearest_ints(x) + target.zero) & 255);
    if (count >= LANES) {
      WIDE(vstore)(bytes, 0, data + at);
      return;
    }
    uchar lanes[LANES];
    WIDE(vstore)(bytes, 0, lanes);
#pragma unroll 1
    for (int i = 0; i < count; ++i) data[at + i] = lanes[i];
    return;
  }
  x = limit(x, target.min, target.max);
  if (count >= LANES) {
    if (target.format == FORMAT_FLOAT) {
      PUT_FLOATS(x, (global float*)data + at);
    } else {
      WIDE(vstore_half)(x, 0, (global half*)data + at);
    }
    return;
  }
  float lanes[LANES];
  WIDE(vstore)(x, 0, lanes);
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    if (target.format == FORMAT_FLOAT) {
      ((global float*)data)[at + i] = lanes[i];
    } else {
      vstore_half(lanes[i], at + i, (global half*)data);
    }
  }
}

HELPER void copy_bytes(global const uchar* from, global uchar* to, int count) {
  int i = 0;
  for (; i + 16 <= count; i += 16) vstore16(vload16(0, from + i), 0, to + i);
#pragma unroll 1
  for (; i < count; ++i) to[i] = from[i];
}

/// An item's part of a walk. Each int4 has a lane for each operand.
struct Patch {
  int width;
  int height;
  int4 start;
  int4 step;
  int4 row_step;
};

HELPER struct Patch patch_of(const struct Walk* walk, int item) {
  const int x = take_digit(&item, divide_up(walk->sizes[0], walk->spans[0])) * walk->spans[0];
  const int y = take_digit(&item, divide_up(walk->sizes[1], walk->spans[1])) * walk->spans[1];
  struct Patch patch;
  patch.width = min(walk->spans[0], walk->sizes[0] - x);
  patch.height = min(walk->spans[1], walk->sizes[1] - y);
  patch.step = vload4(0, walk->strides[0]);
  patch.row_step = vload4(0, walk->strides[1]);
  patch.start = vload4(0, walk->starts) + x * patch.step + y * patch.row_step;
#pragma unroll
  for (int axis = 2; axis < kWalkAxes; ++axis) {
    if (axis < walk->rank)
      patch.start += take_digit(&item, walk->sizes[axis]) * vload4(0, walk->strides[axis]);
  }
  return patch;
}

HELPER float neutral(int reducer) {
  return reducer == kMax ? -INFINITY : reducer == kMin ? INFINITY : 0;
}

/// For floats or vectors of them. An extreme passes over NaN.
#define REDUCE(reducer, so_far, x)                       \
  ((reducer) == kMax   ? ((x) > (so_far) ? (x) : (so_far)) \
   : (reducer) == kMin ? ((x) < (so_far) ? (x) : (so_far)) \
                       : (so_far) + (x))

// Kernels that sum products are built for one FORMAT, which keeps their inner loops tight.
#ifdef FORMAT

#if FORMAT == FORMAT_BYTE
typedef int Number;
typedef Ints Numbers;
#define ELEMENT uchar
#define WEIGHT short
#define NUMBER_AT(at, source) ((*(at) ^ (source).flip) - (source).zero)
#define NUMBERS_AT(at, source) centred_bytes(at, source)
#define WEIGHTS_AT(at, index) WIDE(convert_int)(((global const WIDE(short)*)(at))[index])
#elif FORMAT == FORMAT_HALF
typedef float Number;
typedef Floats Numbers;
#define ELEMENT half
#define WEIGHT half
#define NUMBER_AT(at, source) vload_half(0, at)
#define NUMBERS_AT(at, source) WIDE(vload_half)(0, at)
#define WEIGHTS_AT(at, index) WIDE(vloada_half)(index, at)
#else
typedef float Number;
typedef Floats Numbers;
#define ELEMENT float
#define WEIGHT float
#define NUMBER_AT(at, source) (*(at))
#define NUMBERS_AT(at, source) WIDE(vload)(0, at)
#define WEIGHTS_AT(at, index) (((global const Floats*)(at))[index])
#endif

// `terms` has a vector of biases and one of scales for each block of output channels. Floats start
// from the bias. Integers take it last and as a float, since it could overflow their sum.
#if FORMAT == FORMAT_BYTE
#define FIRST_SUMS(terms, block) 0
#define FINAL_SUMS(sums, terms, block) \
  (WIDE(convert_float)(sums) * (terms)[2 * (block) + 1] + (terms)[2 * (block)])
#else
#define FIRST_SUMS(terms, block) (terms)[2 * (block)]
#define FINAL_SUMS(sums, terms, block) (sums)
#endif

HELPER void store_result(global uchar* data, int at, Floats x, int count, struct Target target) {
  target.format = FORMAT;
  store(data, at, x, count, target);
}

#endif
