#pragma once

#include <string_view>

#include "tests/support/models.h"

namespace oned {

/// For passes that change the order of float operations.
constexpr Tolerance kRounding = {.relative = 1e-5};

/// The names and types of the main graph's inputs and outputs.
std::string interface_of(const Model& model);

/// Expects `pass` to fire on the model in `text`, to leave `operators`, and to keep the interface
/// and the values. Returns the result.
Model expect_rewrite(std::string_view pass, std::string_view text, std::string_view operators,
                     Tolerance tolerance = {});

/// Expects `pass` to leave the model as it is, and to give `reason`.
void expect_decline(std::string_view pass, std::string_view text, std::string_view reason);

/// The same, with no reason given.
void expect_no_match(std::string_view pass, std::string_view text);

}  // namespace oned
