#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

Values negative_log_likelihood(Call& c, Term logs) {
  const Term is_counted = c[1].as(DType::kInt64) != c.integer("ignore_index", INT32_MIN);
  const Term classes = c[1].where(is_counted, 0);
  const Term weights = (c.optional(2) ? c[2].gather(classes) : logs.like(1)).where(is_counted, 0);
  const Term losses =
      (-gather_elements(logs, classes.unsqueeze(1), 1).squeeze(1) * weights).where(is_counted, 0);
  enum Reduction { kMean, kSum, kNone };
  const int reduction = c.choice("reduction", {"mean", "sum", "none"});
  const auto total = [](Term x) { return x.reduce("SUM", axes_between(0, rank_of(x)), false); };
  return {reduction == kNone  ? losses
          : reduction == kSum ? total(losses)
                              : total(losses) / total(weights),
          logs};
}

Values from_logs(Call& c, Emitter& /*e*/) { return {negative_log_likelihood(c, c[0])[0]}; }

Values from_scores(Call& c, Emitter& /*e*/) {
  return negative_log_likelihood(c, c[0].swap_axes(1, -1).then("LOG_SOFTMAX").swap_axes(1, -1));
}

constexpr Lowering kLowerings[] = {
    {"NegativeLogLikelihoodLoss", from_logs},
    {"SoftmaxCrossEntropyLoss", from_scores},
};

}  // namespace

std::span<const Lowering> loss_lowerings() { return kLowerings; }

}  // namespace oned::onnx
