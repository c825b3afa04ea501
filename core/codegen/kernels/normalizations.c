/* An element as it is stored. */
static double nn_stored(const struct nn_grid* grid, const void* data, int32_t i) {
  return grid->scale == 0 ? ((const float*)data)[i] : (float)nn_byte(grid, data, i);
}

/* `factor` turns a stored element into a logit. */
static void nn_softmax(int32_t count, int32_t length, double factor, int is_log,
                       const struct nn_grid* from, const struct nn_grid* to, const void* x,
                       void* y) {
  for (int32_t first = 0; first < count; first += length) {
    int32_t best = first;
    double largest = nn_stored(from, x, first) * factor, rest;
    for (int32_t i = first + 1; i < first + length; ++i) {
      const double logit = nn_stored(from, x, i) * factor;
      if (logit > largest) {
        largest = logit;
        best = i;
      }
    }
    rest = largest - largest;
    for (int32_t i = first; i < first + length; ++i) {
      if (i != best) rest += exp(nn_stored(from, x, i) * factor - largest);
    }
    for (int32_t i = first; i < first + length; ++i) {
      const double logit = nn_stored(from, x, i) * factor - largest;
      nn_set_real(to, y, i, (float)(is_log ? logit - log1p(rest) : exp(logit) / (1 + rest)));
    }
  }
}

static double nn_sum_of_squares(const struct nn_grid* grid, const void* x, int32_t first,
                                int32_t end) {
  double sum = 0;
  for (int32_t i = first; i < end; ++i) sum += (double)nn_real(grid, x, i) * nn_real(grid, x, i);
  return sum;
}

static void nn_normalize_lengths(int32_t count, int32_t length, float least, float min, float max,
                                 const struct nn_grid* from, const struct nn_grid* to,
                                 const void* x, void* y) {
  for (int32_t first = 0; first < count; first += length) {
    const double root = sqrt(nn_sum_of_squares(from, x, first, first + length));
    for (int32_t i = first; i < first + length; ++i) {
      const double unit = nn_real(from, x, i) / (root < least ? least : root);
      nn_set_real(to, y, i, nn_clamp((float)unit, min, max));
    }
  }
}

static void nn_normalize_locally(int32_t count, int32_t length, int32_t radius, float bias,
                                 float alpha, float beta, const struct nn_grid* from,
                                 const struct nn_grid* to, const void* x, void* y) {
  for (int32_t first = 0; first < count; first += length) {
    for (int32_t i = first, end = first + length; i < end; ++i) {
      const double squares = nn_sum_of_squares(from, x, i - first > radius ? i - radius : first,
                                               end - i > radius ? i + radius + 1 : end);
      nn_set_real(to, y, i, (float)(nn_real(from, x, i) * pow(bias + alpha * squares, -beta)));
    }
  }
}

/* Gives `count` elements, which lie `step` apart, the deviation `gamma` and the mean `beta`. */
static void nn_standardize(int32_t count, int32_t step, float gamma, float beta, float epsilon,
                           float min, float max, const struct nn_grid* from,
                           const struct nn_grid* to, const void* x, void* y) {
  double mean = 0, variance = 0, factor;
  for (int32_t i = 0; i < count; ++i) mean += nn_real(from, x, i * step);
  mean /= count;
  for (int32_t i = 0; i < count; ++i) {
    const double distance = nn_real(from, x, i * step) - mean;
    variance += distance * distance / count;
  }
  factor = gamma / sqrt(variance + epsilon);
  for (int32_t i = 0; i < count; ++i) {
    const double result = (nn_real(from, x, i * step) - mean) * factor + beta;
    nn_set_real(to, y, i * step, nn_clamp((float)result, min, max));
  }
}
