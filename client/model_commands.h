#pragma once

// `onecc model`, but for `load`, which is a step.

#include "client/queries.h"

namespace oned {

void list_models(const Query& query);
void unload_model(const Query& query);
void roll_model_back(const Query& query);

}  // namespace oned
