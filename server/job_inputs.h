#pragma once

#include <filesystem>

#include "proto/oned/v1/daemon.pb.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/blob_store.h"

namespace oned {

/// Checks a client's step against the command table, and returns it with its defaults filled in.
/// Fails as bad usage.
v1::Step checked_step(v1::Step step);

/// Lays the inputs of a checked step out in `folder`, and says where they lie.
v1::Assignment stage_inputs(const v1::Step& step, const Caller& caller, BlobStore& store,
                            const std::filesystem::path& folder);

}  // namespace oned
