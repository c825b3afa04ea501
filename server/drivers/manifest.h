#pragma once

#include <filesystem>
#include <vector>

#include "core/base/reporter.h"
#include "proto/oned/v1/worker.pb.h"

namespace oned {

/// The drivers that the files NAME.driver in `folder` describe, by name. All their faults are
/// thrown together, with file and line.
std::vector<v1::InstalledDriver> read_manifests(const std::filesystem::path& folder);

}  // namespace oned
