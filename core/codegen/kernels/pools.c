/* `norm` is 0 for the largest element, 1 for the mean and 2 for the root of the mean square. */
static void nn_pool_floats(const struct nn_window* window, int norm, float min, float max,
                           const float* restrict x, float* restrict y) {
  const int32_t channels = window->channels;
  for (int32_t image = 0; image < window->images; ++image, x += nn_image_size(window)) {
    for (int32_t pixel = 0; pixel < nn_output_pixels(window); ++pixel, y += channels) {
      const struct nn_spot spot = nn_spot_of(window, pixel);
      const float count = (float)(spot.rows.count * spot.columns.count);
      for (int32_t c = 0; c < channels; ++c) y[c] = norm == 0 ? -INFINITY : 0;
      for (int32_t row = 0; row < spot.rows.count; ++row) {
        for (int32_t column = 0; column < spot.columns.count; ++column) {
          const float* from = x + NN_PIXEL(window, &spot, row, column);
          if (norm == 0) {
            for (int32_t c = 0; c < channels; ++c) y[c] = y[c] < from[c] ? from[c] : y[c];
          } else {
            for (int32_t c = 0; c < channels; ++c) y[c] += norm == 1 ? from[c] : from[c] * from[c];
          }
        }
      }
      for (int32_t c = 0; c < channels; ++c) {
        y[c] = nn_clamp(norm == 0   ? y[c]
                        : norm == 1 ? y[c] / count
                                    : sqrtf(y[c] / count),
                        min, max);
      }
    }
  }
}

static int32_t nn_pooled_level(int32_t sum, int32_t count, const struct nn_grid* from,
                               const struct nn_grid* to) {
  if (from->scale == to->scale && from->zero == to->zero) {
    return (sum < 0 ? sum - count / 2 : sum + count / 2) / count;
  }
  return nn_round(((double)sum / count - from->zero) * from->scale / to->scale) + to->zero;
}

/* `norm` is 0 for the largest element, and 1 for the mean. */
static void nn_pool_bytes(const struct nn_window* window, int norm, int32_t min, int32_t max,
                          const struct nn_grid* from, const struct nn_grid* to, const void* input,
                          void* output) {
  const uint8_t* x = input;
  uint8_t* y = output;
  for (int32_t image = 0; image < window->images; ++image, x += nn_image_size(window)) {
    for (int32_t pixel = 0; pixel < nn_output_pixels(window); ++pixel) {
      const struct nn_spot spot = nn_spot_of(window, pixel);
      const int32_t count = norm == 0 ? 1 : spot.rows.count * spot.columns.count;
      for (int32_t c = 0; c < window->channels; ++c) {
        int32_t result = norm == 0 ? from->min : 0;
        for (int32_t row = 0; row < spot.rows.count; ++row) {
          for (int32_t column = 0; column < spot.columns.count; ++column) {
            const int32_t level = nn_byte(from, x, NN_PIXEL(window, &spot, row, column) + c);
            result = norm != 0 ? result + level : level > result ? level : result;
          }
        }
        *y++ = (uint8_t)nn_limit(nn_pooled_level(result, count, from, to), min, max);
      }
    }
  }
}
