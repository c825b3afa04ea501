/* How a window slides along one axis. A transposed convolution's inputs lie `spread` apart. */
struct nn_axis {
  int32_t input, output, taps, stride, dilation, padding, spread;
};

/* The taps that lie on the input: `count` of them from `tap` on, the first over `input`. */
struct nn_reach {
  int32_t tap, input, count;
};

static struct nn_reach nn_reach_of(const struct nn_axis* axis, int32_t output) {
  struct nn_reach reach = {0, 0, 0};
  const int32_t spread = axis->spread;
  int32_t tap = 0, at = output * axis->stride - axis->padding;
  for (; tap < axis->taps && (at < 0 || (spread > 1 && at % spread != 0)); ++tap) {
    at += axis->dilation;
  }
  reach.tap = tap;
  reach.input = spread > 1 ? at / spread : at;
  for (at = reach.input; tap < axis->taps && at < axis->input; tap += spread) {
    at += axis->dilation;
    ++reach.count;
  }
  return reach;
}

struct nn_window {
  int32_t images, channels;
  struct nn_axis rows, columns;
};

/* Where the window lies for one pixel of the output. */
struct nn_spot {
  struct nn_reach rows, columns;
};

static struct nn_spot nn_spot_of(const struct nn_window* window, int32_t pixel) {
  struct nn_spot spot;
  spot.rows = nn_reach_of(&window->rows, pixel / window->columns.output);
  spot.columns = nn_reach_of(&window->columns, pixel % window->columns.output);
  return spot;
}

/* The offset in an image of the pixel under one of a spot's taps. */
#define NN_PIXEL(window, spot, row, column)                                            \
  ((((spot)->rows.input + (row) * (window)->rows.dilation) * (window)->columns.input + \
    (spot)->columns.input + (column) * (window)->columns.dilation) *                   \
   (window)->channels)

/* That tap's number in the whole window. */
#define NN_TAP(window, spot, row, column)                                        \
  (((spot)->rows.tap + (row) * (window)->rows.spread) * (window)->columns.taps + \
   (spot)->columns.tap + (column) * (window)->columns.spread)

static int32_t nn_image_size(const struct nn_window* window) {
  return window->rows.input * window->columns.input * window->channels;
}

static int32_t nn_output_pixels(const struct nn_window* window) {
  return window->rows.output * window->columns.output;
}
