#pragma once

// What the protocols tell of served models.

#include "proto/oned/v1/daemon.pb.h"
#include "proto/oned/v1/inference.pb.h"
#include "server/serving/served_version.h"

namespace oned {

inference::ModelFacts metadata_of(const ServedVersion& version, const ServedModels& models);
inference::Config config_of(const ServedVersion& version);
inference::Statistics statistics_of(const ServedVersion& version);
v1::ModelList list_of(const ServedModels& models);

inference::DataType config_type(DType type);

}  // namespace oned
