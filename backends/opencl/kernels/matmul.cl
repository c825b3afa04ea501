// Matrix products whose right side is known only when they run. `pairs` has the numbers of each
// product's two matrices. An item sums ROWS rows by a vector of columns.

kernel void matmul(struct MatmulArgs args, global uchar* out, global const ELEMENT* left,
                   global const ELEMENT* right, global const int2* pairs,
                   global const ELEMENT* bias) {
  int item = get_global_id(0);
  if (item >= args.items) return;
  const int column = take_digit(&item, divide_up(args.columns, LANES)) * LANES;
  const int row = take_digit(&item, divide_up(args.rows, ROWS)) * ROWS;
  left += pairs[item].x * args.rows * args.depth;
  right += pairs[item].y * args.depth * args.columns + column;

  global const ELEMENT* rows[ROWS];
  Numbers sums[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    rows[r] = left + min(row + r, args.rows - 1) * args.row_stride;
    sums[r] = 0;
  }
#pragma unroll 1
  for (int k = 0; k < args.depth; ++k) {
    const Numbers b = NUMBERS_AT(right + k * args.columns, args.right);
#pragma unroll
    for (int r = 0; r < ROWS; ++r)
      sums[r] += NUMBER_AT(rows[r] + k * args.depth_stride, args.left) * b;
  }

  Floats results[ROWS], start = 0;
#if FORMAT != FORMAT_BYTE
  if (args.has_bias) start = NUMBERS_AT(bias + column, args.right);
#endif
#pragma unroll
  for (int r = 0; r < ROWS; ++r) results[r] = WIDE(convert_float)(sums[r]) + start;
#pragma unroll 1
  for (int r = 0; r < min(ROWS, args.rows - row); ++r) {
    store_result(out, (item * args.rows + row + r) * args.columns + column, results[r],
                 args.columns - column, args.target);
  }
}
