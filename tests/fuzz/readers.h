#pragma once

#include "tests/fuzz/bundle.h"

namespace oned::fuzz {

// Each does with the files what a job would, and returns false if they are not of its kind. Bad
// input throws Error. Any other exception is a finding, since its message would not help a user.

bool read_as_tensors(const Bundle& bundle);
bool read_as_settings(const Bundle& bundle);
bool read_as_request(const Bundle& bundle);
/// Takes any other.
void read_as_model(const Bundle& bundle);

/// Of the daemon that read_as_request() starts in this process.
int run_as_oned(const std::vector<std::string>& words);

/// A circle or TFLite file in the text form, with the operators' result shapes left open. Changing
/// a size or an attribute there gives a model that still fits together.
std::string loose_text_of(const std::string& model_file);

}  // namespace oned::fuzz
