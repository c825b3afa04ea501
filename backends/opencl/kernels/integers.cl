// Elementwise functions of indices, sizes and bools, which floats could not hold. Results wrap.

HELPER long read_integer(global const uchar* data, int at, int size) {
  if (size == 1) return data[at];
  return size == 4 ? ((global const int*)data)[at] : ((global const long*)data)[at];
}

HELPER long apply(int function, long a, long b, long c) {
  switch (function) {
    case kAdd: return as_long(as_ulong(a) + as_ulong(b));
    case kSub: return as_long(as_ulong(a) - as_ulong(b));
    case kMul: return as_long(as_ulong(a) * as_ulong(b));
    case kMaximum: return max(a, b);
    case kMinimum: return min(a, b);
    case kEqual: return a == b;
    case kNotEqual: return a != b;
    case kLess: return a < b;
    case kLessEqual: return a <= b;
    case kGreater: return a > b;
    case kGreaterEqual: return a >= b;
    case kSelect: return a != 0 ? b : c;
    default: return a;
  }
}

kernel void integers(struct IntegerArgs args, global uchar* out, global const uchar* first,
                     global const uchar* second, global const uchar* third) {
  const int item = get_global_id(0);
  if (item >= args.walk.items) return;
  const struct Patch patch = patch_of(&args.walk, item);
  for (int y = 0; y < patch.height; ++y) {
    int4 at = patch.start + y * patch.row_step;
#pragma unroll 1
    for (int x = 0; x < patch.width; ++x, at += patch.step) {
      const long result = apply(args.function, read_integer(first, at.s1, args.sizes[1]),
                                read_integer(second, at.s2, args.sizes[2]),
                                args.sizes[3] > 0 ? read_integer(third, at.s3, args.sizes[3]) : 0);
      if (args.sizes[0] == 1) {
        out[at.s0] = result;
      } else if (args.sizes[0] == 4) {
        ((global uint*)out)[at.s0] = result;
      } else {
        ((global long*)out)[at.s0] = result;
      }
    }
  }
}
