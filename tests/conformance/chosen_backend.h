#pragma once

// With ONED_CONFORMANCE_BACKEND, the suite tests another backend than `cpu`. The variable holds a
// plug-in's path, `opencl`, or `opencl_as_gpu`.

#include <vector>

#include "core/ir/model.h"

namespace oned {

bool is_a_backend_chosen();

/// The backend may decline any operator, but must not fail to prepare one that it claims. Its
/// variants give the same bits, and agree with `reference` as `cpu` must.
void check_chosen_backend(const Model& model, const std::vector<Tensor>& inputs,
                          const Tensor& expected);

}  // namespace oned
