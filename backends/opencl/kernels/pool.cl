// Reduces windows of pixels, channel by channel. Padding takes no part.

// Sums of partial sums lose less than one long sum.
#define TERMS_PER_PART 128

kernel void pool(struct PoolArgs args, global uchar* out, global const uchar* in) {
  int item = get_global_id(0);
  if (item >= args.items) return;
  const struct SlidingAxis rows = args.window.rows, columns = args.window.columns;
  const int channels = args.window.channels, reducer = args.reducer;
  const int first = take_digit(&item, divide_up(channels, args.span)) * args.span;
  const int pixel = item;
  const int x = take_digit(&item, columns.output) * columns.stride - columns.pad;
  const int y = take_digit(&item, rows.output) * rows.stride - rows.pad;
  const int left = max(x, 0), right = min(x + columns.taps, columns.input);
  const int top = max(y, 0), bottom = min(y + rows.taps, rows.input);

  for (int channel = first; channel < min(first + args.span, channels); channel += LANES) {
    Floats total = neutral(reducer);
    for (int in_y = top; in_y < bottom; ++in_y) {
      const int row = (item * rows.input + in_y) * columns.input * channels + channel;
      for (int start = left; start < right; start += TERMS_PER_PART) {
        Floats part = neutral(reducer);
#pragma unroll 1
        for (int in_x = start; in_x < min(start + TERMS_PER_PART, right); ++in_x) {
          const Floats value = load(in, row + in_x * channels, args.source);
          part = REDUCE(reducer, part, value);
        }
        total = REDUCE(reducer, total, part);
      }
    }
    if (reducer == kMean) total /= (float)((bottom - top) * (right - left));
    store(out, pixel * channels + channel, total, channels - channel, args.target);
  }
}
