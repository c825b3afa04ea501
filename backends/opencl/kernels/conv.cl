// Any grouped convolution or product with constant weights, as an implicit matrix product: its rows
// are the output's pixels. The weights lie by group, block of LANES filters, tap, depth and lane.
// An item sums ROWS pixels by VECTORS blocks in registers. With TEAM_SIDE, a square team of items
// shares its operands through local memory. All forms add in the same order.

struct Place {
  int image;
  int y;
  int x;
};

HELPER struct Place place_of(const struct ConvArgs* args, int pixel) {
  struct Place place = {0, 0, min(pixel, args->pixels - 1)};
  if (args->window.columns.output == args->pixels) return place;
  place.image = place.x;
  place.x = take_digit(&place.image, args->window.columns.output);
  place.y = take_digit(&place.image, args->window.rows.output);
  return place;
}

/// A group's channels under a tap. `zeros` stands in for the padding.
HELPER global const ELEMENT* under_tap(const struct ConvArgs* args, struct Place place, int ky,
                                       int kx, global const ELEMENT* in,
                                       global const ELEMENT* zeros) {
  const struct SlidingAxis rows = args->window.rows, columns = args->window.columns;
  const int y = place.y * rows.stride - rows.pad + ky * rows.dilation;
  const int x = place.x * columns.stride - columns.pad + kx * columns.dilation;
  if ((uint)y >= (uint)rows.input || (uint)x >= (uint)columns.input) return zeros;
  return in + ((place.image * rows.input + y) * columns.input + x) * args->window.channels;
}

/// Where a group's results for a pixel start, or -1 if they are cropped.
HELPER int output_offset(const struct ConvArgs* args, int pixel, int group) {
  if (!args->scatters) return (pixel * args->groups + group) * args->filters;
  const struct ScatteringAxis rows = args->out_rows, columns = args->out_columns;
  const struct Place place = place_of(args, pixel);
  const int x = place.x * columns.stride + take_digit(&group, columns.stride) - columns.pad;
  const int y = place.y * rows.stride + group - rows.pad;
  if ((uint)y >= (uint)rows.size || (uint)x >= (uint)columns.size) return -1;
  return ((place.image * rows.size + y) * columns.size + x) * args->filters;
}

HELPER void finish(const struct ConvArgs* args, Numbers sums, int offset, int group, int block,
                   global const Floats* terms, global const ELEMENT* residual, global uchar* out) {
  Floats x = FINAL_SUMS(sums, terms, group * args->blocks + block);
#if FORMAT != FORMAT_BYTE
  if (args->has_residual) x += NUMBERS_AT(residual + offset + block * LANES, args->source);
#endif
  store_result(out, offset + block * LANES, x, args->filters - block * LANES, args->target);
}

struct Tile {
  int row;
  int column;
  int group;
};

HELPER struct Tile tile_of(const struct ConvArgs* args, int number) {
  struct Tile tile;
  if (args->shares_weights) {
    tile.row = take_digit(&number, args->row_tiles);
    tile.column = take_digit(&number, args->column_tiles);
  } else {
    tile.column = take_digit(&number, args->column_tiles);
    tile.row = take_digit(&number, args->row_tiles);
  }
  tile.group = number;
  return tile;
}

/// Among all groups' blocks. A tile that passes its group's last block sums that one again.
HELPER int block_number(const struct ConvArgs* args, int group, int block) {
  return group * args->blocks + min(block, args->blocks - 1);
}

HELPER global const WEIGHT* weights_of(const struct ConvArgs* args, global const WEIGHT* weights,
                                       int group, int block) {
  const int terms = args->window.rows.taps * args->window.columns.taps * args->depth;
  return weights + block_number(args, group, block) * terms * LANES;
}

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < count; ++index)

#ifndef TEAM_SIDE

kernel void conv(struct ConvArgs args, global uchar* out, global const ELEMENT* in,
                 global const ELEMENT* zeros, global const WEIGHT* weights,
                 global const Floats* terms, global const ELEMENT* residual) {
  const struct Tile tile = tile_of(&args, get_global_id(0));
  if (tile.group >= args.groups) return;
  const int pixel = tile.row * ROWS, block = tile.column * VECTORS;
  if (!args.scatters) in += tile.group * args.depth;

  struct Place places[ROWS];
  global const WEIGHT* filters[VECTORS];
  Numbers sums[ROWS][VECTORS];
  EACH(r, ROWS) places[r] = place_of(&args, pixel + r);
  EACH(v, VECTORS) filters[v] = weights_of(&args, weights, tile.group, block + v);
  EACH(r, ROWS) {
    EACH(v, VECTORS) sums[r][v] = FIRST_SUMS(terms, block_number(&args, tile.group, block + v));
  }

  for (int ky = 0; ky < args.window.rows.taps; ++ky) {
    for (int kx = 0; kx < args.window.columns.taps; ++kx) {
      global const ELEMENT* rows[ROWS];
      EACH(r, ROWS) rows[r] = under_tap(&args, places[r], ky, kx, in, zeros);
#pragma unroll 1
      for (int k = 0; k < args.depth; ++k) {
        Numbers w[VECTORS];
        EACH(v, VECTORS) w[v] = WEIGHTS_AT(filters[v], k);
        EACH(r, ROWS) {
          const Number x = NUMBER_AT(rows[r] + k, args.source);
          EACH(v, VECTORS) sums[r][v] += x * w[v];
        }
      }
      EACH(v, VECTORS) filters[v] += args.depth * LANES;
    }
  }

  // A copy, since sums that a loop indexes could not stay in registers. Unrolling that loop would
  // triple the time to compile.
  Numbers results[ROWS][VECTORS];
  EACH(r, ROWS) EACH(v, VECTORS) results[r][v] = sums[r][v];
#pragma unroll 1
  for (int r = 0; r < min(ROWS, args.pixels - pixel); ++r) {
    const int offset = output_offset(&args, pixel + r, tile.group);
#pragma unroll 1
    for (int v = 0; offset >= 0 && v < min(VECTORS, args.blocks - block); ++v)
      finish(&args, results[r][v], offset, tile.group, block + v, terms, residual, out);
  }
}

#else

#define TEAM (TEAM_SIDE * TEAM_SIDE)
#define PIXELS (TEAM_SIDE * ROWS)
#define SLAB 16

kernel __attribute__((reqd_work_group_size(TEAM, 1, 1))) void conv(
    struct ConvArgs args, global uchar* out, global const ELEMENT* in, global const ELEMENT* zeros,
    global const WEIGHT* weights, global const Floats* terms, global const ELEMENT* residual) {
  // The extra column keeps the members that fill one pixel on different banks.
  local Number left[SLAB][PIXELS + 1];
  local Numbers right[SLAB][TEAM_SIDE];
  const struct Tile tile = tile_of(&args, get_group_id(0));
  const int member = get_local_id(0), across = member % TEAM_SIDE, down = member / TEAM_SIDE;
  const int block = tile.column * TEAM_SIDE + across;
  const int fetched = member / (TEAM / PIXELS);
  const struct Place place = place_of(&args, tile.row * PIXELS + fetched);
  global const WEIGHT* filters = weights_of(&args, weights, tile.group, block);
  if (!args.scatters) in += tile.group * args.depth;

  Numbers sums[ROWS];
  EACH(r, ROWS) sums[r] = FIRST_SUMS(terms, block_number(&args, tile.group, block));
  const int slabs = divide_up(args.depth, SLAB), width = args.window.columns.taps;
  for (int round = 0; round < args.window.rows.taps * width * slabs; ++round) {
    const int tap = round / slabs, first = round % slabs * SLAB;
    const int count = min(SLAB, args.depth - first);
    global const ELEMENT* row = under_tap(&args, place, tap / width, tap % width, in, zeros);
    for (int k = member % (TEAM / PIXELS); k < count; k += TEAM / PIXELS)
      left[k][fetched] = NUMBER_AT(row + first + k, args.source);
    for (int k = down; k < count; k += TEAM_SIDE)
      right[k][across] = WEIGHTS_AT(filters, tap * args.depth + first + k);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < count; ++k) {
      const Numbers w = right[k][across];
      EACH(r, ROWS) sums[r] += left[k][down * ROWS + r] * w;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  Numbers results[ROWS];
  EACH(r, ROWS) results[r] = sums[r];
  const int pixel = tile.row * PIXELS + down * ROWS;
#pragma unroll 1
  for (int r = 0; block < args.blocks && r < min(ROWS, args.pixels - pixel); ++r) {
    const int offset = output_offset(&args, pixel + r, tile.group);
    if (offset >= 0) finish(&args, results[r], offset, tile.group, block, terms, residual, out);
  }
}

#endif
