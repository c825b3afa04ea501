// Resizes images. `blends` has an entry for each output row, and then for each column.

kernel void bilinear(struct PoolArgs args, global uchar* out, global const uchar* in,
                     global const struct Blend* blends) {
  int item = get_global_id(0);
  if (item >= args.items) return;
  const struct SlidingAxis rows = args.window.rows, columns = args.window.columns;
  const int channels = args.window.channels;
  const int first = take_digit(&item, divide_up(channels, args.span)) * args.span;
  const int pixel = item;
  const struct Blend x = blends[rows.output + take_digit(&item, columns.output)];
  const struct Blend y = blends[take_digit(&item, rows.output)];
  const int top = (item * rows.input + y.lower) * columns.input;
  const int bottom = (item * rows.input + y.upper) * columns.input;
  const float up = 1 - y.weight, left = 1 - x.weight;

  for (int channel = first; channel < min(first + args.span, channels); channel += LANES) {
#define CORNER(row, column) load(in, (row + column) * channels + channel, args.source)
    const Floats mix =
        CORNER(top, x.lower) * (up * left) + CORNER(bottom, x.lower) * (y.weight * left) +
        CORNER(top, x.upper) * (up * x.weight) + CORNER(bottom, x.upper) * (y.weight * x.weight);
    store(out, pixel * channels + channel, mix, channels - channel, args.target);
  }
}
