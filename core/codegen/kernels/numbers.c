/* Keeps NaN. */
static float nn_clamp(float x, float min, float max) { return x < min ? min : x > max ? max : x; }

static int32_t nn_limit(int64_t x, int32_t min, int32_t max) {
  return x < min ? min : x > max ? max : (int32_t)x;
}

/* x * mantissa * 2^(exponent - 31), with the two roundings of TFLite's kernels. */
static int64_t nn_multiply(int32_t x, int32_t mantissa, int32_t exponent) {
  int64_t high, half;
  if (exponent > 0) x = nn_limit(x * ((int64_t)1 << exponent), INT32_MIN, INT32_MAX);
  high = ((int64_t)x * mantissa + ((int64_t)1 << 30)) >> 31;
  if (exponent >= 0) return high;
  half = (int64_t)1 << (-exponent - 1);
  return (high + half - (high < 0)) >> -exponent;
}

/* Halves go away from zero, and NaN gives 0. It saturates far outside a byte's range. */
static int32_t nn_round(double x) {
  int32_t whole;
  if (!(x > -65536 && x < 65536)) return x > 0 ? 65536 : x < 0 ? -65536 : 0;
  whole = (int32_t)x;
  return whole + (x - whole >= 0.5) - (x - whole <= -0.5);
}

/* The same without double precision, which small processors lack. */
static int32_t nn_round_float(float x) {
  int32_t whole;
  if (!(x > -65536 && x < 65536)) return x > 0 ? 65536 : x < 0 ? -65536 : 0;
  whole = (int32_t)x;
  return whole + (x - (float)whole >= 0.5f) - (x - (float)whole <= -0.5f);
}

/* How a tensor stores real numbers: as floats if `scale` is 0, else as bytes from `min` on. */
struct nn_grid {
  float scale;
  int32_t zero, min;
};

static int32_t nn_byte(const struct nn_grid* grid, const void* data, int32_t i) {
  return grid->min < 0 ? ((const int8_t*)data)[i] : ((const uint8_t*)data)[i];
}

static float nn_real(const struct nn_grid* grid, const void* data, int32_t i) {
  if (grid->scale == 0) return ((const float*)data)[i];
  return grid->scale * (float)(nn_byte(grid, data, i) - grid->zero);
}

static void nn_set_real(const struct nn_grid* grid, void* data, int32_t i, float x) {
  if (grid->scale == 0) {
    ((float*)data)[i] = x;
  } else {
    const int32_t level = nn_round_float(x / grid->scale) + grid->zero;
    ((uint8_t*)data)[i] = (uint8_t)nn_limit(level, grid->min, grid->min + 255);
  }
}
