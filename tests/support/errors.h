#pragma once

#include <gmock/gmock.h>

#include "core/base/error.h"

namespace oned {

/// Matches a callable that throws an Error whose message holds `text`.
inline auto FailsWith(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace oned
