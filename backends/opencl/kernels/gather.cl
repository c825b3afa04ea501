// Picks slices by their indices. One that is out of range reads nothing: the host reports it.

kernel void gather(struct GatherArgs args, global uchar* out, global const uchar* in,
                   global const int* indices) {
  int item = get_global_id(0);
  if (item >= args.items) return;
  const int first = take_digit(&item, divide_up(args.slice_bytes, args.span)) * args.span;
  const int slice = item, pick = take_digit(&item, args.picks);
  const int index = indices[args.has_long_indices ? 2 * pick : pick];
  if (index < 0 || index >= args.length) return;
  copy_bytes(in + (item * args.length + index) * args.slice_bytes + first,
             out + slice * args.slice_bytes + first, min(args.span, args.slice_bytes - first));
}
