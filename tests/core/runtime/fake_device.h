#pragma once

#include <chrono>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "core/runtime/backend.h"

namespace oned {

/// Operators go by their names in the schema.
struct FakeTraits {
  /// Whether it has memory and a queue of its own. That memory holds each byte inverted, and the
  /// queue does nothing until it is waited for, so a missing copy or wait shows.
  bool has_device = true;
  bool keeps_layout = true;
  std::set<std::string> declines;
  std::set<std::string> fails_to_build;
  int64_t largest_buffer = std::numeric_limits<int64_t>::max();
  /// How long an operator sleeps.
  std::map<std::string, std::chrono::microseconds> delays;
  /// If empty, its driver does not open.
  std::string identity = "fake 1.0";
};

/// Runs the reference kernels, as a backend with these traits would.
std::shared_ptr<const Backend> make_fake_backend(FakeTraits traits = {});

}  // namespace oned
