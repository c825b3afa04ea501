#pragma once

// Ties the scheduler to a step: its settings, the daemon's records, and messages.

#include "core/pipeline/run_options.h"

namespace oned {

struct Schedule {
  Backends backends;
  std::shared_ptr<const Placer> placer;
  /// Why an operator runs where it does, unless the placer says.
  std::string reason;
};

/// Measures nothing. `shapes` are the inputs'.
Schedule schedule_for(const ModelToRun& model, const std::vector<Shape>& shapes, const Step& step,
                      Reporter& reporter);

/// Measures the model on each of its working backends, races the plans that follow from the times,
/// and stores both. The step is alone.
void record_times(const ModelToRun& model, std::span<const TensorView> inputs, const Step& step,
                  Reporter& reporter);
/// Only the race, and only if there are times but no verdict for the model.
void race_unless_known(const ModelToRun& model, std::span<const TensorView> inputs,
                       const Step& step, Reporter& reporter);

/// From the times on record.
CostModel cost_model(const ModelToRun& model, const Step& step, Reporter& reporter);

std::vector<Shape> shapes_of(std::span<const TensorView> tensors);

}  // namespace oned
