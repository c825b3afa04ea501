// Operators that do nothing go, and on request also those that do next to nothing.

#include "core/ops/binary.h"
#include "core/ops/comparison.h"
#include "core/ops/conversion.h"
#include "core/ops/indexing.h"
#include "core/ops/selection.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

/// x + 0, x - 0, x * 1, x / 1 => x
template <class Root, int kNeutral>
Outcome drop_neutral(Rewriter& rw, Op<Root> root) {
  constexpr bool kCommutes = std::is_same_v<Root, Add> || std::is_same_v<Root, Mul>;
  const int side = kCommutes && !is_all(root.input(1), kNeutral) ? 0 : 1;
  Value *constant = root.input(side), *x = root.input(1 - side);
  if (!is_all(constant, kNeutral)) return kNoMatch;
  if (!keeps_shape(x, constant)) return declined("the constant may widen the result");
  if (root->activation == Activation::kNone) return rw.bypass(x);
  if (!is_float32(x) || !is_clamp(root->activation)) return declined("it has an activation");
  return rw.replace_with({activated(rw, x, root->activation)});
}

Outcome drop_cast(Rewriter& rw, Op<Cast> cast) {
  return cast.input()->dtype() == cast.output()->dtype() ? rw.bypass(cast.input()) : kNoMatch;
}

template <class Slicing>
Outcome drop_whole_slice(Rewriter& rw, Op<Slicing> slice) {
  return takes_whole(slice.node(), slice.input()->shape().rank()) ? rw.bypass(slice.input())
                                                                  : kNoMatch;
}

template <class Splitting>
Outcome drop_split(Rewriter& rw, Op<Splitting> split) {
  return split->num_splits == 1 ? rw.bypass(split.input(Splitting::kInput)) : kNoMatch;
}

/// Like bypass(), but a copy serves where two ports need their own names: the user asked for other
/// values, not for fewer operators.
Outcome give(Rewriter& rw, Value* value) {
  const Outcome outcome = rw.bypass(value);
  return outcome.fired ? outcome : rw.replace(Mul{}, {value, rw.scalar(1.F)});
}

Outcome drop_fake_quant(Rewriter& rw, Op<FakeQuant> fake) {
  return is_float32(fake.input()) ? give(rw, fake.input()) : declined(kNotFloat);
}

/// dequantize(quantize(x)) => x
Outcome drop_round_trip(Rewriter& rw, Op<Dequantize> dequantize) {
  const Op<Quantize> quantize = producer<Quantize>(dequantize.input());
  if (!quantize) return kNoMatch;
  return is_float32(quantize.input()) ? give(rw, quantize.input()) : declined(kNotFloat);
}

/// The same, where x has just been through a type of another width.
Outcome drop_second_round_trip(Rewriter& rw, Op<Dequantize> dequantize) {
  const Op<Quantize> second = producer<Quantize>(dequantize.input());
  const Op<Dequantize> between = producer<Dequantize>(second ? second.input() : nullptr);
  if (!between || !producer<Quantize>(between.input())) return kNoMatch;
  if (between.input()->dtype() == second.output()->dtype()) return declined("the types are equal");
  return give(rw, between.output());
}

/// quantize(quantize(x)) => quantize(x)
Outcome merge_quantizes(Rewriter& rw, Op<Quantize> outer) {
  const Op<Quantize> inner = producer<Quantize>(outer.input());
  return inner ? rw.replace(Quantize{}, {inner.input()}) : kNoMatch;
}

/// i in (i + length) % length, or in i < 0 ? i + length : i. Null for anything else.
Value* unguarded(const Value* indices, int64_t length) {
  const auto shifted = [&](const Value* sum) -> Value* {
    const Op<Add> add = plain_producer<Add>(sum);
    if (!add) return nullptr;
    const auto [raw, constant] = computed_and_constant(add.node());
    return raw && is_all(constant, length) && keeps_shape(raw, constant) ? raw : nullptr;
  };
  const auto has = [](const auto& op, int64_t number) {
    return op && is_all(op.input(1), number) && keeps_shape(op.input(0), op.input(1));
  };
  if (const auto mod = producer<FloorMod>(indices); has(mod, length)) return shifted(mod.input(0));
  const Op<SelectV2> select = producer<SelectV2>(indices);
  if (!select) return nullptr;
  const Op<Less> is_negative = producer<Less>(select.input(0));
  Value* raw = select.input(2);
  const bool fits =
      has(is_negative, 0) && is_negative.input(0) == raw && shifted(select.input(1)) == raw;
  return fits ? raw : nullptr;
}

Outcome drop_gather_guard(Rewriter& rw, Op<Gather> gather) {
  const Shape& table = gather.input(0)->shape();
  if (!table.has_rank()) return kNoMatch;
  const Dim& length = table[normalize_axis(gather->axis, table.rank())];
  Value* raw = length.is_known() ? unguarded(gather.input(1), length.value()) : nullptr;
  return raw ? rw.replace(*gather, {gather.input(0), raw}) : kNoMatch;
}

constexpr Pass kPasses[] = {
    pass<drop_neutral<Add, 0>, drop_neutral<Sub, 0>>("remove_unnecessary_add"),
    pass<drop_neutral<Mul, 1>>("remove_unnecessary_mul"),
    pass<drop_neutral<Div, 1>>("remove_unnecessary_div"),
    pass<drop_cast>("remove_unnecessary_cast"),
    pass<drop_whole_slice<Slice>>("remove_unnecessary_slice"),
    pass<drop_whole_slice<StridedSlice>>("remove_unnecessary_strided_slice"),
    pass<drop_split<Split>, drop_split<SplitV>>("remove_unnecessary_split"),
    pass<drop_fake_quant>("remove_fakequant"),
    pass<drop_round_trip>("remove_quantdequant"),
    pass<drop_second_round_trip>("remove_qdq_for_mpo"),
    pass<merge_quantizes>("remove_redundant_quantize"),
    pass<drop_gather_guard>("remove_gather_guard"),
};

}  // namespace

std::span<const Pass> identity_passes() { return kPasses; }

}  // namespace oned
