#pragma once

#include <grpcpp/support/status.h>

#include "server/refusal.h"

namespace oned {

inline grpc::Status status_of(const Refusal& refusal) {
  // The message travels in a header, percent-encoded, and clients take only 8 KiB of those.
  constexpr size_t kMaxBytes = 2000;
  return {static_cast<grpc::StatusCode>(refusal.code()),
          as_utf8(std::string(std::string_view(refusal.what()).substr(0, kMaxBytes)))};
}

}  // namespace oned
