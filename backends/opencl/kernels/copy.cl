// Moves elements bit for bit between two strided boxes.

#define COPY_ROW(Type)                                                     \
  _Pragma("unroll 1") for (int x = 0; x < patch.width; ++x)                \
      ((global Type*)out)[at.s0 + x * patch.step.s0] =                     \
          ((global const Type*)in)[at.s1 + x * patch.step.s1]

kernel void copy(struct CopyArgs args, global uchar* out, global const uchar* in) {
  const int item = get_global_id(0), size = args.element_size;
  if (item >= args.walk.items) return;
  const struct Patch patch = patch_of(&args.walk, item);
  for (int y = 0; y < patch.height; ++y) {
    const int4 at = patch.start + y * patch.row_step;
    if (patch.step.s0 == 1 && patch.step.s1 == 1 && patch.width * size >= 16) {
      copy_bytes(in + at.s1 * size, out + at.s0 * size, patch.width * size);
    } else if (size == 1) {
      COPY_ROW(uchar);
    } else if (size == 2) {
      COPY_ROW(ushort);
    } else if (size == 4) {
      COPY_ROW(uint);
    } else {
      COPY_ROW(uint2);
    }
  }
}
