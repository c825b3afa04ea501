static float nn_logistic(float x) { return 1 / (1 + expf(-x)); }

static float nn_elu(float x) { return x < 0 ? expm1f(x) : x; }

static float nn_hard_swish(float x) { return x * nn_clamp(x + 3, 0, 6) / 6; }

static float nn_gelu(float x) { return x * erfcf(-x / 1.41421356f) / 2; }

static float nn_approximate_gelu(float x) {
  return x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x))) / 2;
}

static float nn_leak(float x, float slope) { return x < 0 ? x * slope : x; }

static float nn_square(float x) { return x * x; }

static float nn_sign(float x) { return (float)((x > 0) - (x < 0)); }

static float nn_larger(float a, float b) { return a > b ? a : b; }

static float nn_smaller(float a, float b) { return a < b ? a : b; }

/* Bilinear interpolation, in the order that decides how ties fall in TFLite. */
static float nn_blend(float top_left, float bottom_left, float top_right, float bottom_right,
                      float down, float right) {
  const float up = 1 - down, left = 1 - right;
  return top_left * up * left + bottom_left * down * left + top_right * up * right +
         bottom_right * down * right;
}

static double nn_blend_exactly(double top_left, double bottom_left, double top_right,
                               double bottom_right, double down, double right) {
  const double up = 1 - down, left = 1 - right;
  return top_left * up * left + bottom_left * down * left + top_right * up * right +
         bottom_right * down * right;
}
