#pragma once

// Threads take whole samples, so nothing here depends on their number. A failure names its sample,
// and is that of the earliest one.

#include <map>

#include "core/base/reporter.h"
#include "core/evaluate/probes.h"
#include "core/quantize/samples.h"

namespace oned {

/// What runs samples, and hears of the progress.
struct Bench {
  Runner runner;
  Reporter& reporter;
};

/// One thread's session of a shared program. It starts each sample afresh, unless they are a
/// stream.
class SampleSession {
 public:
  SampleSession(const std::shared_ptr<const Program>& program, const Samples& samples)
      : session_(program), keeps_state_(samples.is_stream) {}
  std::span<const TensorView> run(std::span<const Tensor> inputs, const Observer& observer = {});

 private:
  Session session_;
  bool keeps_state_;
};

std::shared_ptr<const Program> compile(const Model& model, const Bench& bench, bool observable);

using SampleVisitor = std::function<void(int64_t sample, std::span<const Tensor> inputs)>;

/// Shows each sample, which must suit `graph`, to one of the visitors that `make_visitor` gives
/// each thread. An empty `activity` shows no progress.
void for_each_sample(const Samples& samples, const Graph& graph, const Bench& bench,
                     std::string_view activity, const std::function<SampleVisitor()>& make_visitor);

/// Called from several threads at once, but for one sample from one alone.
using ValueVisitor = std::function<void(int64_t sample, const Value&, const TensorView&)>;

/// Shows every value that the model computes.
void observe(const Model& model, const Samples& samples, const Bench& bench,
             std::string_view activity, const ValueVisitor& visitor);

/// By sample, then by output.
using SampleOutputs = std::vector<std::vector<Tensor>>;
SampleOutputs outputs_of(const Model& model, const Samples& samples, const Bench& bench,
                         std::string_view activity = {});

/// Completes `steps`, which lack the inputs that `feedback` maps to an output. Those start at zero,
/// and then are what the model gave in the step before.
Samples with_feedback(const Samples& steps, const Model& model,
                      const std::map<size_t, size_t>& feedback, const Bench& bench);

}  // namespace oned
