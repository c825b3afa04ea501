#pragma once

#include <stdexcept>
#include <string>

#include "core/base/text.h"

namespace oned {

/// Who is at fault. Each value is the exit status of the command that fails so.
enum class ErrorKind {
  kBadInput = 1,
  kUsage = 2,
  kCheckFailed = 3,
  kUnavailable = 75,
  kBadConfig = 255,
};

/// A failure that the user can act on. Our own bugs are assertions.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail_as(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, concat(parts...));
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  // Decayed, so that literals of all lengths share one instantiation.
  fail_as<std::decay_t<const Parts>...>(ErrorKind::kBadInput, parts...);
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail_as<std::decay_t<const Parts>...>(ErrorKind::kBadInput, parts...);
}

/// Fails with "`what`: " and the text of errno.
[[noreturn]] void fail_with_errno(const std::string& what);

/// Runs `body`, and puts "`context`: " before the message of an Error that leaves it.
template <class Context, class Body>
decltype(auto) with_context(const Context& context, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    fail_as(error.kind(), context, ": ", error.what());
  }
}

}  // namespace oned
