#pragma once

// Triton's model configuration, as the options of `model load`.

#include "core/base/reporter.h"
#include "core/pipeline/served_description.h"
#include "proto/oned/v1/inference.pb.h"

namespace oned {

/// These warn of each key that has no effect, and fail on a malformed text.
inference::Config parse_config_text(std::string_view text, Reporter& reporter);
inference::Config parse_config_json(const std::string& text, Reporter& reporter);
Options options_of(const inference::Config& config, Reporter& reporter);

/// Fails if the configuration lists a port that the model lacks, or has in another type or shape.
void require_ports_match(const inference::Config& config, const ServedDescription& description);

/// Those of the versions, in rising order, that its policy serves.
std::vector<int64_t> chosen_versions(const inference::Config& config, std::vector<int64_t> present);

}  // namespace oned
