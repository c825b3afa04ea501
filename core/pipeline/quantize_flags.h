#pragma once

#include "core/pipeline/step.h"
#include "core/quantize/ampq.h"
#include "core/quantize/budget.h"

namespace oned {

/// In the order of precedence.
enum class QuantizeJob { kAmpq, kForce, kCopy, kFake, kRequantize, kBudget, kPlain };

/// Fails on flags that cannot go together, and warns of those that have no effect.
QuantizeJob quantize_job(const Step& step, Reporter& reporter);

QuantizeOptions quantize_options(const Step& step, QuantizeJob job);
Bisection bisection_options(const Step& step);
/// Without its `score`.
Budget budget_options(const Step& step, const PrecisionOptions& precisions);

/// The values of options that repeat together, as a row for each turn.
std::vector<std::vector<std::string>> repeated(const Options& options, std::string_view job,
                                               std::initializer_list<std::string_view> keys);

}  // namespace oned
