#pragma once

#include "core/formats/annotations.h"
#include "core/ir/graph.h"
#include "core/pipeline/step.h"

namespace oned {

/// What `model` records, if it is a package.
Annotations recorded_annotations(const InputFile& model);

/// The same, with the step's image options and its file of "labels" in place of what they override.
Annotations annotations_for(const Step& step, const InputFile& model);

/// Fails if no input of the graph can take an image with that preprocessing. Warns of labels that
/// fit no output, as is right for a detector.
void check_annotations(const Annotations& annotations, const Graph& graph, Reporter& reporter);

}  // namespace oned
