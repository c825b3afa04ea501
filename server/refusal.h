#pragma once

#include <stdexcept>
#include <string>

#include "core/base/text.h"
#include "proto/oned/v1/utf8.h"

namespace oned {

/// gRPC's, by its numbers.
enum class Code {
  kOk = 0,
  kCancelled = 1,
  kInvalid = 3,
  kDeadline = 4,
  kNotFound = 5,
  kExists = 6,
  kDenied = 7,
  kExhausted = 8,
  kPrecondition = 9,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

/// Such as "NOT_FOUND".
std::string_view code_name(Code code);
int http_status(Code code);

/// A call's failure. It is no Error, so it passes the runtime's fallbacks and contexts unchanged.
class Refusal : public std::runtime_error {
 public:
  /// `detail` is one of inference_protocol.h's, for a client to act on.
  Refusal(Code code, const std::string& message, const char* detail = "")
      : std::runtime_error(message), code_(code), detail_(detail) {}

  /// For the exception that is being handled. It logs those that are our own fault.
  static Refusal current();

  Code code() const { return code_; }
  const char* detail() const { return detail_; }

 private:
  Code code_;
  const char* detail_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Code code, const Parts&... parts) {
  throw Refusal(code, concat(parts...));
}

template <class... Parts>
void require_valid(bool condition, const Parts&... parts) {
  if (!condition) refuse<std::decay_t<const Parts>...>(Code::kInvalid, parts...);
}

}  // namespace oned
