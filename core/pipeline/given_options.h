#pragma once

// What steps ask of options that may be absent, and the rules between two of them.

#include <string>
#include <string_view>

#include "core/pipeline/step.h"

namespace oned {

/// As a setting or as a file.
bool is_given(const Step& step, std::string_view option);

std::string text_or(const Options& options, std::string_view option,
                    std::string_view otherwise = "");
int64_t integer_or(const Options& options, std::string_view option, int64_t otherwise);

/// Fails as bad usage if `option` is given without `needed`.
void require_with(const Step& step, std::string_view option, std::string_view needed);
/// Fails as bad usage if both are given.
void require_without(const Step& step, std::string_view option, std::string_view other);

}  // namespace oned
