// A convolution in which each channel has its own filter. The weights lie by block of LANES
// channels, tap and lane. An item sums RUN neighbouring pixels, which share each weight.

kernel void depthwise(struct DepthwiseArgs args, global uchar* out, global const ELEMENT* in,
                      global const WEIGHT* weights, global const Floats* terms) {
  int item = get_global_id(0);
  if (item >= args.items) return;
  const struct SlidingAxis rows = args.window.rows, columns = args.window.columns;
  const int channels = args.window.channels;
  const int first = take_digit(&item, divide_up(channels, args.span)) * args.span;
  const int x = take_digit(&item, divide_up(columns.output, RUN)) * RUN;
  const int pixel = item * columns.output + x;
  const int y = take_digit(&item, rows.output);
  const int left = x * columns.stride - columns.pad, step = columns.stride * channels;
  const int right = left + (RUN - 1) * columns.stride + (columns.taps - 1) * columns.dilation;
  const bool is_inside = left >= 0 && right < columns.input;

  for (int channel = first; channel < min(first + args.span, channels); channel += LANES) {
    global const WEIGHT* filter = weights + channel * rows.taps * columns.taps;
    Numbers sums[RUN];
#pragma unroll
    for (int i = 0; i < RUN; ++i) sums[i] = FIRST_SUMS(terms, channel / LANES);
    for (int ky = 0; ky < rows.taps; ++ky) {
      const int in_y = y * rows.stride - rows.pad + ky * rows.dilation;
      if ((uint)in_y >= (uint)rows.input) continue;
      global const ELEMENT* row =
          in + (item * rows.input + in_y) * columns.input * channels + channel;
#pragma unroll 1
      for (int kx = 0; kx < columns.taps; ++kx) {
        const Numbers w = WEIGHTS_AT(filter, ky * columns.taps + kx);
        const int in_x = left + kx * columns.dilation;
        if (is_inside) {
#pragma unroll
          for (int i = 0; i < RUN; ++i)
            sums[i] += NUMBERS_AT(row + in_x * channels + i * step, args.source) * w;
        } else {
#pragma unroll
          for (int i = 0; i < RUN; ++i) {
            if ((uint)(in_x + i * columns.stride) < (uint)columns.input)
              sums[i] += NUMBERS_AT(row + (in_x + i * columns.stride) * channels, args.source) * w;
          }
        }
      }
    }
    Numbers results[RUN];
#pragma unroll
    for (int i = 0; i < RUN; ++i) results[i] = sums[i];
#pragma unroll 1
    for (int i = 0; i < min(RUN, columns.output - x); ++i) {
      const Floats result = FINAL_SUMS(results[i], terms, channel / LANES);
      store_result(out, (pixel + i) * channels + channel, result, channels - channel, args.target);
    }
  }
}
