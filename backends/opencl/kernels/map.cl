// Elementwise functions of up to three operands, in any formats and with any strides.

HELPER Floats truth(Ints mask) { return mask ? (Floats)1 : (Floats)0; }

HELPER Floats apply(int function, Floats a, Floats b, Floats c, float parameter) {
  switch (function) {
#if TRANSCENDENTAL
    case kCos: return cos(a);
    case kElu: return a < 0 ? expm1(a) : a;
    case kErf: return erf(a);
    case kExp: return exp(a);
    case kGelu: return 0.5f * a * (1 + erf(a * M_SQRT1_2_F));
    case kGeluByTanh: return a / (1 + exp(-1.5957691216f * (a + 0.044715f * a * a * a)));
    case kLog: return log(a);
    case kLogistic: return 1 / (1 + exp(-a));
    case kPow: return pow(a, b);
    case kSin: return sin(a);
    case kTanh: return tanh(a);
#else
    case kAbs: return fabs(a);
    case kCeil: return ceil(a);
    case kFloor: return floor(a);
    case kHardSwish: return a * limit(a + 3, 0, 6) * (1.0f / 6);
    case kLeakyRelu: return a >= 0 ? a : a * parameter;
    case kNeg: return -a;
    case kRound: return rint(a);
    case kRsqrt: return 1 / sqrt(a);
    case kSqrt: return sqrt(a);
    case kSquare: return a * a;
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kMaximum: return a > b ? a : b;
    case kMinimum: return a < b ? a : b;
    case kPrelu: return a >= 0 ? a : a * b;
    case kSquaredDifference: return (a - b) * (a - b);
    case kEqual: return truth(a == b);
    case kNotEqual: return truth(a != b);
    case kLess: return truth(a < b);
    case kLessEqual: return truth(a <= b);
    case kGreater: return truth(a > b);
    case kGreaterEqual: return truth(a >= b);
    case kSelect: return a != 0 ? b : c;
    case kAddProduct: return a + b * c * parameter;
#endif
    default: return a;
  }
}

HELPER Floats operand(global const uchar* data, int at, int step, struct Source source) {
  return step == 0 ? (Floats)load_one(data, at, source) : load(data, at, source);
}

kernel void map(struct MapArgs args, global uchar* out, global const uchar* first,
                global const uchar* second, global const uchar* third) {
  const int item = get_global_id(0);
  if (item >= args.walk.items) return;
  const struct Patch patch = patch_of(&args.walk, item);
  for (int y = 0; y < patch.height; ++y) {
    int4 at = patch.start + y * patch.row_step;
    for (int x = 0; x < patch.width; x += args.step, at += args.step * patch.step) {
      Floats b = 0, c = 0;
      const Floats a = operand(first, at.s1, patch.step.s1, args.sources[0]);
      if (args.operands > 1) b = operand(second, at.s2, patch.step.s2, args.sources[1]);
      if (args.operands > 2) c = operand(third, at.s3, patch.step.s3, args.sources[2]);
      store(out, at.s0, apply(args.function, a, b, c, args.parameter),
            min(args.step, patch.width - x), args.target);
    }
  }
}
