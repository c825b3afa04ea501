/* A convolution of any kind, or a dense layer. Each `group` outputs read `depth` inputs of their
 * own, or, in a depthwise layer, each output the input of its number. The outputs of a group come
 * in blocks of up to 16, whose weights lie as [tap][depth][output]. */
struct nn_layer {
  struct nn_window window;
  int32_t outputs, group, depth, is_depthwise;
};

/* GCC specializes the kernels for a small layer's weights, and then warns of the branches for
 * wider blocks, which that layer never takes. */
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif
struct nn_block {
  int32_t first, width, input, weights, group_end;
};

/* Moves a block, which starts as zeros, on to the next. Returns 0 past the last. */
static int nn_next_block(const struct nn_layer* layer, struct nn_block* block) {
  const struct nn_window* window = &layer->window;
  block->first += block->width;
  block->weights += block->width * window->rows.taps * window->columns.taps * layer->depth;
  if (block->first == block->group_end) {
    block->group_end += layer->group;
    if (block->first > 0) block->input += layer->depth;
  }
  if (layer->is_depthwise) block->input = block->first;
  block->width = block->group_end - block->first < 16 ? block->group_end - block->first : 16;
  return block->first < layer->outputs;
}

/* Loops of four with a fixed count become one vector operation each, whose sum stays in a
 * register. A block's last lanes may run past its width: those sums are never used. */
#define NN_FOUR_LANES(first, statement) \
  for (int lane = (first); lane < (first) + 4; ++lane) statement

#define NN_EIGHT_LANES(first, statement) \
  NN_FOUR_LANES(first, statement);       \
  NN_FOUR_LANES((first) + 4, statement)

#define NN_SIXTEEN_LANES(statement) \
  NN_EIGHT_LANES(0, statement);     \
  NN_EIGHT_LANES(8, statement)

static void nn_add_floats(float* restrict sums, const float* restrict x, const float* restrict w,
                          int32_t depth, int32_t width) {
  if (width > 8) {
    for (; depth > 0; --depth, ++x, w += width) {
      NN_SIXTEEN_LANES(sums[lane] += *x * w[lane]);
    }
  } else {
    for (; depth > 0; --depth, ++x, w += width) {
      NN_EIGHT_LANES(0, sums[lane] += *x * w[lane]);
    }
  }
}

static void nn_add_float_lanes(float* restrict sums, const float* restrict x,
                               const float* restrict w, int32_t width) {
  if (width == 16) {
    NN_SIXTEEN_LANES(sums[lane] += x[lane] * w[lane]);
  } else if (width == 8) {
    NN_EIGHT_LANES(0, sums[lane] += x[lane] * w[lane]);
  } else {
    for (int lane = 0; lane < width; ++lane) sums[lane] += x[lane] * w[lane];
  }
}

struct nn_float_layer {
  struct nn_layer layer;
  const float *weights, *bias;
  float min, max;
};

static void nn_finish_floats(float* restrict y, const float* restrict sums,
                             const float* restrict bias, int32_t width, float min, float max) {
  if (width == 16) {
    for (int lane = 0; lane < 16; ++lane) y[lane] = nn_clamp(sums[lane] + bias[lane], min, max);
  } else {
    for (int lane = 0; lane < width; ++lane) y[lane] = nn_clamp(sums[lane] + bias[lane], min, max);
  }
}

static void nn_run_float_layer(const struct nn_float_layer* op, const float* x, float* y) {
  const struct nn_layer* layer = &op->layer;
  const struct nn_window* window = &layer->window;
  for (int32_t image = 0; image < window->images; ++image, x += nn_image_size(window)) {
    for (int32_t pixel = 0; pixel < nn_output_pixels(window); ++pixel) {
      const struct nn_spot spot = nn_spot_of(window, pixel);
      for (struct nn_block block = {0, 0, 0, 0, 0}; nn_next_block(layer, &block);) {
        float sums[16] = {0};
        for (int32_t row = 0; row < spot.rows.count; ++row) {
          for (int32_t column = 0; column < spot.columns.count; ++column) {
            const float* from = x + NN_PIXEL(window, &spot, row, column) + block.input;
            const float* w = op->weights + block.weights +
                             NN_TAP(window, &spot, row, column) * layer->depth * block.width;
            if (layer->is_depthwise) {
              nn_add_float_lanes(sums, from, w, block.width);
            } else {
              nn_add_floats(sums, from, w, layer->depth, block.width);
            }
          }
        }
        nn_finish_floats(y, sums, op->bias + block.first, block.width, op->min, op->max);
        y += block.width;
      }
    }
  }
}

/* (byte ^ flip) - offset is an int8 or a uint8 less its zero point. */
struct nn_centring {
  uint8_t flip;
  int16_t offset;
};

/* Returns the sum of the inputs. A product fits 16 bits. The sums are unsigned, since those of
 * unused lanes may overflow. */
static int32_t nn_add_bytes(uint32_t* restrict sums, const uint8_t* restrict x,
                            struct nn_centring centring, const int8_t* restrict w, int32_t depth,
                            int32_t width) {
  int32_t total = 0;
  if (width > 8) {
    for (; depth > 0; --depth, ++x, w += width) {
      const int16_t level = (int16_t)((*x ^ centring.flip) - centring.offset);
      for (int lane = 0; lane < 16; ++lane) sums[lane] += (uint32_t)(int16_t)(level * w[lane]);
      total += level;
    }
  } else {
    for (; depth > 0; --depth, ++x, w += width) {
      const int16_t level = (int16_t)((*x ^ centring.flip) - centring.offset);
      for (int lane = 0; lane < 8; ++lane) sums[lane] += (uint32_t)(int16_t)(level * w[lane]);
      total += level;
    }
  }
  return total;
}

#define NN_BYTE_PRODUCT(lane)                                                  \
  (uint32_t)((int32_t)(int16_t)((x[lane] ^ centring.flip) - centring.offset) * \
             (int16_t)(w[lane] - zeros[lane]))

static void nn_add_byte_lanes(uint32_t* restrict sums, const uint8_t* restrict x,
                              struct nn_centring centring, const int8_t* restrict w,
                              const int8_t* restrict zeros, int32_t width) {
  if (width == 16) {
    for (int lane = 0; lane < 16; ++lane) sums[lane] += NN_BYTE_PRODUCT(lane);
  } else {
    for (int lane = 0; lane < width; ++lane) sums[lane] += NN_BYTE_PRODUCT(lane);
  }
}

/* `zeros` has each output's zero point, or is null if all are 0. */
struct nn_byte_weights {
  const int8_t *values, *zeros;
};

static void nn_sum_bytes(const struct nn_layer* layer, const struct nn_byte_weights* weights,
                         const struct nn_spot* spot, const struct nn_block* block, const uint8_t* x,
                         struct nn_centring centring, int32_t* restrict result) {
  static const int8_t none[16] = {0};
  const struct nn_window* window = &layer->window;
  const int8_t* zeros = weights->zeros ? weights->zeros + block->first : none;
  uint32_t sums[16] = {0};
  int32_t total = 0;
  for (int32_t row = 0; row < spot->rows.count; ++row) {
    for (int32_t column = 0; column < spot->columns.count; ++column) {
      const uint8_t* from = x + NN_PIXEL(window, spot, row, column) + block->input;
      const int8_t* w = weights->values + block->weights +
                        NN_TAP(window, spot, row, column) * layer->depth * block->width;
      if (layer->is_depthwise) {
        nn_add_byte_lanes(sums, from, centring, w, zeros, block->width);
      } else {
        total += nn_add_bytes(sums, from, centring, w, layer->depth, block->width);
      }
    }
  }
  for (int lane = 0; lane < block->width; ++lane) {
    result[lane] = (int32_t)sums[lane] - total * zeros[lane];
  }
}

/* Sums reach the output's scale by `multipliers`, which are pairs of mantissa and exponent, or else
 * by `factors`. There is one of them, or one per channel. */
struct nn_byte_layer {
  struct nn_layer layer;
  struct nn_byte_weights weights;
  struct nn_centring centring;
  const int32_t *bias, *multipliers;
  const double* factors;
  int32_t is_per_channel, zero, min, max;
};

static void nn_finish_bytes(const struct nn_byte_layer* op, const struct nn_block* block,
                            const int32_t* restrict sums, uint8_t* restrict y) {
  for (int32_t lane = 0; lane < block->width; ++lane) {
    const int32_t channel = block->first + lane, scale = op->is_per_channel ? channel : 0;
    const int64_t sum = (int64_t)sums[lane] + op->bias[channel];
    const int64_t level =
        op->multipliers ? nn_multiply(nn_limit(sum, INT32_MIN, INT32_MAX),
                                      op->multipliers[2 * scale], op->multipliers[2 * scale + 1])
                        : nn_round((double)sum * op->factors[scale]);
    y[lane] = (uint8_t)nn_limit(level + op->zero, op->min, op->max);
  }
}

static void nn_run_byte_layer(const struct nn_byte_layer* op, const void* input, void* output) {
  const struct nn_window* window = &op->layer.window;
  const uint8_t* x = input;
  uint8_t* y = output;
  for (int32_t image = 0; image < window->images; ++image, x += nn_image_size(window)) {
    for (int32_t pixel = 0; pixel < nn_output_pixels(window); ++pixel) {
      const struct nn_spot spot = nn_spot_of(window, pixel);
      for (struct nn_block block = {0, 0, 0, 0, 0}; nn_next_block(&op->layer, &block);) {
        int32_t sums[16];
        nn_sum_bytes(&op->layer, &op->weights, &spot, &block, x, op->centring, sums);
        nn_finish_bytes(op, &block, sums, y);
        y += block.width;
      }
    }
  }
}

/* Rounds floats to int8 on a grid that covers them and 0. Returns its scale. */
static float nn_quantize_image(const float* x, int32_t count, int32_t is_symmetric, int8_t* levels,
                               struct nn_centring* centring) {
  float min = 0, max = 0, scale = 1, inverse = 1;
  int32_t zero = 0;
  for (int32_t i = 0; i < count; ++i) {
    min = x[i] < min ? x[i] : min;
    max = x[i] > max ? x[i] : max;
  }
  if (min != max && is_symmetric) {
    scale = nn_larger(-min, max) / 127;
    inverse = 127 / nn_larger(-min, max);
  } else if (min != max) {
    const double step = ((double)max - min) / 255, low = min / step, high = max / step;
    zero = nn_limit(nn_round(128 - low < 127 + high ? -128 - low : 127 - high), -128, 127);
    scale = (float)step;
    inverse = 1 / scale;
  }
  for (int32_t i = 0; i < count; ++i) {
    const int32_t level = nn_round_float((float)zero + x[i] * inverse);
    levels[i] = (int8_t)nn_limit(level, is_symmetric ? -127 : -128, 127);
  }
  centring->flip = 128;
  centring->offset = (int16_t)(128 + zero);
  return scale;
}

/* Float activations and int8 weights. */
struct nn_hybrid_layer {
  struct nn_layer layer;
  struct nn_byte_weights weights;
  const float *bias, *scales;
  int32_t is_per_channel, is_symmetric;
  float min, max;
};

static void nn_run_hybrid_layer(const struct nn_hybrid_layer* op, const float* x, int8_t* levels,
                                float* y) {
  const struct nn_window* window = &op->layer.window;
  for (int32_t image = 0; image < window->images; ++image, x += nn_image_size(window)) {
    struct nn_centring centring;
    const float scale =
        nn_quantize_image(x, nn_image_size(window), op->is_symmetric, levels, &centring);
    for (int32_t pixel = 0; pixel < nn_output_pixels(window); ++pixel) {
      const struct nn_spot spot = nn_spot_of(window, pixel);
      for (struct nn_block block = {0, 0, 0, 0, 0}; nn_next_block(&op->layer, &block);) {
        int32_t sums[16];
        nn_sum_bytes(&op->layer, &op->weights, &spot, &block, (uint8_t*)levels, centring, sums);
        for (int32_t lane = 0; lane < block.width; ++lane) {
          const int32_t channel = block.first + lane;
          const float unit = scale * op->scales[op->is_per_channel ? channel : 0];
          *y++ = nn_clamp((float)sums[lane] * unit + op->bias[channel], op->min, op->max);
        }
      }
    }
  }
}
