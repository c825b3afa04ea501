// Any function of a byte, from a table.

kernel void lookup(struct CopyArgs args, global uchar* out, global const uchar* in,
                   global const uchar* table) {
  const int item = get_global_id(0);
  if (item >= args.walk.items) return;
  const struct Patch patch = patch_of(&args.walk, item);
  for (int at = patch.start.s0; at < patch.start.s0 + patch.width; ++at) out[at] = table[in[at]];
}
